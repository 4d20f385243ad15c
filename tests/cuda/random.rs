//! Random spans, captures, reads and injected errors from several threads.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use devspan::{GraphSpans, Stream, Summary, span};
use fastrand::Rng;
use rig::cudarc::driver::CudaStream;
use rig::{CaptureMode, Gpu, us};

use crate::support::*;

const THREADS: usize = 4;
const STEPS: usize = 150;

struct World {
    gpu: Gpu,
    /// Each thread launches on one of these and captures it. Any thread times spans on any.
    own: Vec<Arc<CudaStream>>,
    streams: Vec<Stream>,
    /// On the simulator, a context that may be ruined at any time.
    doomed: Option<Gpu>,
    calls: AtomicU64,
    delivered: Mutex<Vec<Summary>>,
}

struct Actor<'a> {
    world: &'a World,
    number: usize,
    rng: Rng,
    capture: Option<Captured>,
}

#[derive(Default)]
struct Captured {
    launches: usize,
    spans: usize,
}

#[test]
fn no_driver_call_is_illegal_and_no_span_is_unaccounted_for() {
    rig::isolated(|| {
        let mut seen = [0; 4];
        for seed in 0..12 {
            let totals = play(seed);
            let spans = row(&totals, "span");
            let untimed = spans.untimed();
            let fates = [timed(spans), untimed.captured(), untimed.dropped(), untimed.failed()];
            seen.iter_mut().zip(fates).for_each(|(seen, count)| *seen += count);
        }
        let reachable = if rig::on_hardware() { 2 } else { 4 };
        assert!(!seen[..reachable].contains(&0), "too tame a test: {seen:?}");
    });
}

fn play(seed: u64) -> Summary {
    let (gpu, profiler) = (Gpu::new(), profiler());
    let doomed = rig::sim().and_then(|_| Gpu::second());
    let own: Vec<_> = (0..THREADS).map(|_| gpu.non_blocking_stream()).collect();
    let others = [gpu.legacy_stream(), gpu.per_thread_stream()];
    let others: Vec<_> = others.into_iter().chain(doomed.iter().map(Gpu::legacy_stream)).collect();
    let streams = own.iter().chain(&others).map(stream_of).collect();
    let world = World { gpu, own, streams, doomed, calls: 0.into(), delivered: Mutex::default() };

    std::thread::scope(|scope| {
        for number in 0..THREADS {
            let rng = Rng::with_seed(seed * 100 + number as u64);
            let (mut actor, profiler) =
                (Actor { world: &world, number, rng, capture: None }, &profiler);
            scope.spawn(move || {
                let _entered = profiler.enter();
                actor.world.gpu.context().bind_to_thread().unwrap();
                let context = rig::current_context();
                for _ in 0..STEPS {
                    actor.step(0);
                    assert_eq!(rig::current_context(), context);
                    assert_eq!(rig::capture_mode(), CaptureMode::Global);
                }
            });
        }
    });
    rig::sim().inspect(|sim| sim.clear_injections());
    profiler.flush();
    let mut delivered = world.delivered.into_inner().unwrap();
    delivered.extend(profiler.end_iteration());
    delivered.sort_by_key(Summary::iteration);
    let totals = profiler.totals();
    assert!(delivered.iter().map(Summary::iteration).eq(0..totals.iteration()), "seed {seed}");

    let rows = || delivered.iter().filter_map(|summary| summary.get("span"));
    let (spans, calls) = (row(&totals, "span"), world.calls.into_inner());
    assert_eq!(spans.count(), calls, "seed {seed}");
    assert_eq!(timed(spans) + spans.untimed().total(), calls, "seed {seed}");
    assert_eq!(spans.untimed().pending(), 0, "seed {seed}");
    assert_eq!(rows().map(|row| row.count()).sum::<u64>(), calls, "seed {seed}");
    assert_eq!(rows().map(timed).sum::<u64>(), timed(spans), "seed {seed}");
    let device: Duration = rows().filter_map(|row| Some(row.device()?.total())).sum();
    assert_eq!(device, device_total(&totals, "span"), "seed {seed}");
    totals
}

impl Actor<'_> {
    fn step(&mut self, depth: u32) {
        match self.rng.u32(..20) {
            0..8 if depth < 4 => self.span(depth),
            8..10 if self.capture.is_none() => self.capture_and_replay(depth),
            10..13 => self.read(),
            13 => self.inject(),
            14 => rig::host_sleep(us(self.rng.u64(..300))),
            15 => std::thread::yield_now(),
            _ => self.launch(),
        }
    }

    fn steps(&mut self, depth: u32) {
        (0..self.rng.u32(..4)).for_each(|_| self.step(depth + 1));
    }

    fn span(&mut self, depth: u32) {
        let streams = &self.world.streams;
        let on = if self.rng.bool() { self.number } else { self.rng.usize(..streams.len()) };
        span!("span", stream = &streams[on], { self.steps(depth) });
        self.world.calls.fetch_add(1, Relaxed);
        if let Some(capture) = &mut self.capture {
            capture.spans += usize::from(on == self.number);
        }
    }

    fn launch(&mut self) {
        self.world.gpu.launch(&self.world.own[self.number], us(self.rng.u64(..200)));
        self.capture.iter_mut().for_each(|capture| capture.launches += 1);
    }

    fn capture_and_replay(&mut self, depth: u32) {
        let world = self.world;
        let mut spans = GraphSpans::new(&world.streams[self.number]);
        let with_labels = self.rng.bool();
        let mut capture = || {
            rig::begin_capture(&world.own[self.number], self.rng.choice(CaptureMode::ALL).unwrap());
            self.capture = Some(Captured::default());
            self.launch();
            self.steps(depth);
            rig::end_capture(&world.own[self.number]).expect("the capture was destroyed")
        };
        let graph = if with_labels { spans.capture(capture) } else { capture() };
        let captured = self.capture.take().unwrap();
        let added = graph.node_count() - captured.launches;
        assert!(added <= if with_labels { 2 * captured.spans } else { 0 });

        // After an injected error, it is not known here which of the spans are in the graph.
        if added == 2 * captured.spans {
            for _ in 0..self.rng.u32(..4) {
                spans.replay(|| graph.launch());
                world.calls.fetch_add(captured.spans as u64, Relaxed);
            }
        }
    }

    fn read(&mut self) {
        let mut summaries = Vec::new();
        match self.rng.u32(..6) {
            0 => summaries.push(devspan::take_summary()),
            1 => devspan::flush(),
            2 => drop(devspan::totals()),
            _ => summaries = devspan::end_iteration(),
        }
        self.world.delivered.lock().unwrap().extend(summaries);
    }

    fn inject(&mut self) {
        const FUNCTIONS: [&str; 6] = [
            "cuEventCreate",
            "cuEventRecord",
            "cuEventRecordWithFlags",
            "cuEventQuery",
            "cuEventElapsedTime",
            "cuStreamIsCapturing",
        ];
        let Some((sim, doomed)) = rig::sim().zip(self.world.doomed.as_ref()) else { return };
        match self.rng.u32(..30) {
            0 => sim.fault(doomed.context(), 700),
            1..6 => sim.forge_elapsed(1, self.rng.choice([-1.0, f32::NAN]).unwrap()),
            _ => sim.fail_next(self.rng.choice(FUNCTIONS).unwrap(), self.rng.u64(1..3), 999),
        }
    }
}
