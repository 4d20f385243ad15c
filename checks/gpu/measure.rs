//! The GPU check's measurements: how right devspan's times are, and what a span costs.
//!
//! It fails if a time or a count is off. Costs are only reported.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use devspan::testing::{assert_no_cuda_sync, device_sleep};
use devspan::{Profiler, Stream, Timer, span};
use rig::cudarc::driver::{CudaEvent, CudaStream, sys};
use rig::{Gpu, ms, raw, us};

const ROUNDS: usize = 15;
/// Two events and a launch for each still fit into a launch queue.
const CALLS: u32 = 200;

fn main() -> ExitCode {
    match std::env::args().nth(1).as_deref() {
        None => return measure(),
        Some("--identify") => identify(),
        Some("--hold") => hold(),
        Some(other) => panic!("unknown argument {other:?}: there are --identify and --hold"),
    }
    ExitCode::SUCCESS
}

fn measure() -> ExitCode {
    let gpu = Gpu::new();
    let cuda = gpu.non_blocking_stream();
    let stream = Stream::from_cudarc(&cuda).expect("devspan cannot use this driver");
    let events = (0..2 * CALLS).map(|_| timed_event(&gpu)).collect();
    let bench = Bench { gpu, cuda, stream, events };

    let profiler = Profiler::new("measure");
    let _entered = profiler.enter();
    let _current = bench.stream.make_current();
    let is_right = bench.compare_times();
    bench.compare_costs();
    bench.check_anchors();
    let is_bounded = bench.flood();
    if is_right && is_bounded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Names the device and its driver, which tells a real one from the simulator.
fn identify() {
    // Unlike cudarc, this says what is wrong with a driver.
    if let Err(error) = Stream::open("cuda") {
        println!("{error}");
        std::process::exit(1);
    }
    let (gpu, mut version) = (Gpu::new(), 0);
    // SAFETY: the pointer is valid for writing.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().unwrap();
    let name = gpu.context().name().unwrap();
    println!("{name}, driver for CUDA {}.{}", version / 1_000, version % 1_000 / 10);
}

/// Keeps the GPU initialised until stdin ends. Otherwise each test can take seconds to start.
fn hold() {
    // SAFETY: it takes no handle.
    raw::check(unsafe { raw::cuInit(0) }).unwrap();
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).unwrap();
}

struct Bench {
    gpu: Gpu,
    cuda: Arc<CudaStream>,
    stream: Stream,
    /// For the hand-written pairs.
    events: Vec<CudaEvent>,
}

impl Bench {
    fn compare_times(&self) -> bool {
        println!("A kernel of known length behind a backlog, in us (median of {ROUNDS}):");
        println!(
            "{:>10}{:>12}{:>12}{:>12}{:>12}",
            "kernel", "event pair", "span", "Timer", "bench"
        );
        let mut is_right = true;
        for length in [us(10), us(100), ms(1), ms(10), ms(50)] {
            let launch = || self.launch(length);
            let behind_a_backlog = |time: &dyn Fn() -> Duration| {
                median(|| {
                    self.launch(ms(2));
                    time()
                })
            };
            let by_hand = behind_a_backlog(&|| {
                self.pair(0, launch);
                self.events[1].synchronize().unwrap();
                self.read_pair(0)
            });
            let by_span = behind_a_backlog(&|| {
                span!("kernel", { launch() });
                let summary = devspan::take_summary();
                summary.get("kernel").and_then(|row| row.device()).expect("no time").total()
            });
            let by_timer = behind_a_backlog(&|| self.on_the_device(launch));
            let by_bench = devspan::bench(&self.stream, launch).unwrap().quantile(0.5);

            // An event pair adds a few microseconds, and a quantile is good to 1.6%.
            let agrees = by_hand.abs_diff(length) <= us(15) + length / 100
                && [by_span, by_timer]
                    .iter()
                    .all(|time| time.abs_diff(by_hand) <= us(5) + length / 500)
                && by_bench.abs_diff(by_hand) <= us(10) + length / 50;
            let cells =
                [by_hand, by_span, by_timer, by_bench].map(|time| format!("{:12.1}", micros(time)));
            println!(
                "{:10.0}{}{}",
                micros(length),
                cells.concat(),
                if agrees { "" } else { "  WRONG" }
            );
            is_right &= agrees;
        }
        is_right
    }

    fn compare_costs(&self) {
        println!(
            "\nAdded to a launch of a 5 us kernel, in us (best of {ROUNDS} rounds of {CALLS}):"
        );
        println!("{:<28}{:>8}{:>8}{:>10}", "", "host", "device", "read-out");
        let launch = || self.launch(us(5));
        let pause = || {
            let began = Instant::now();
            while began.elapsed() < us(2) {}
        };
        let read_pairs = || (0..CALLS as usize).for_each(|at| _ = self.read_pair(at));
        let read_spans = || drop(devspan::take_summary());

        let bare = self.cost(|_| launch(), || {});
        let with_pauses = self.cost(|_| (launch(), pause()).0, || {});
        let span = || span!("span", { launch() });
        for (name, cost, base) in [
            ("hand-written event pair", self.cost(|at| self.pair(at, launch), read_pairs), bare),
            ("span", self.cost(|_| (span(), pause()).0, read_spans), with_pauses),
            ("span, back to back", self.cost(|_| span(), read_spans), bare),
            (
                "span with `host`",
                self.cost(|_| span!("host", host, { launch() }), read_spans),
                bare,
            ),
        ] {
            let [host, device, read] = [0, 1, 2].map(|at| micros(cost[at]) - micros(base[at]));
            println!("{name:<28}{host:8.2}{device:8.2}{read:10.2}");
        }
    }

    /// The time of one `call` on the host and on the device, and its share of `read`.
    fn cost(&self, call: impl Fn(usize), read: impl Fn()) -> [Duration; 3] {
        let round = |_| {
            // With the stream held, neither side ever waits for the other.
            let gate = device_sleep(&self.stream, ms(2_000)).unwrap();
            let timer = Timer::start(&self.stream).unwrap();
            let host = on_the_host(|| (0..CALLS as usize).for_each(&call));
            let stopped = timer.stop();
            gate.cancel();
            let device = stopped.sync_and_get_time().unwrap();
            [host, device, on_the_host(&read)]
        };
        let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
        // Whatever else the machine does can only add time.
        [0, 1, 2].map(|at| rounds.iter().map(|round| round[at] / CALLS).min().unwrap())
    }

    /// With a backlog of known length, the lag shows how well the two clocks are tied.
    fn check_anchors(&self) {
        let lag = |_| {
            std::thread::sleep(ms(70));
            let launched = on_the_host(|| self.launch(ms(5)));
            span!("lag", {});
            let lag = devspan::take_summary().get("lag")?.lag()?.at_start();
            Some(micros(lag) + micros(launched) - micros(ms(5)))
        };
        let mut errors: Vec<_> = (0..ROUNDS).filter_map(lag).collect();
        errors.sort_by(f64::total_cmp);
        println!("\nLag behind a 5 ms kernel: {} of {ROUNDS} spans had one.", errors.len());
        if let Some(error) = errors.get(errors.len() / 2) {
            println!("Its median error, launch latency included, is {error:.1} us.");
        }
    }

    /// Nobody reads, and the stream does not move.
    fn flood(&self) -> bool {
        const SPANS: u64 = 10_000_000;
        let flood = || (0..SPANS).for_each(|_| span!("flood", {}));
        let took = on_the_host(|| assert_no_cuda_sync(&self.stream, ms(200_000), flood));
        let summary = devspan::take_summary();
        let row = summary.get("flood").unwrap();
        let (timed, dropped) = (row.device().map_or(0, |it| it.count()), row.untimed().dropped());
        println!(
            "\n{SPANS} spans on a held stream took {took:.1?}: {timed} timed, {dropped} dropped."
        );
        timed + dropped == SPANS && (1..1_024).contains(&timed)
    }

    fn launch(&self, length: Duration) {
        self.gpu.launch(&self.cuda, length);
    }

    /// Records the hand-written pair number `at` around `work`, with no call but the two records.
    fn pair(&self, at: usize, work: impl FnOnce()) {
        let record = |event: &CudaEvent| {
            // SAFETY: the event and the stream are alive.
            let status =
                unsafe { raw::cuEventRecord(event.cu_event() as _, self.cuda.cu_stream() as _) };
            raw::check(status).unwrap();
        };
        record(&self.events[2 * at]);
        work();
        record(&self.events[2 * at + 1]);
    }

    fn read_pair(&self, at: usize) -> Duration {
        let [start, end] = [2 * at, 2 * at + 1].map(|at| self.events[at].cu_event() as raw::Handle);
        // SAFETY: the events are alive, and the pointer is valid for writing.
        let millis = raw::get(|millis| unsafe { raw::cuEventElapsedTime(millis, start, end) });
        Duration::from_secs_f64(f64::from(millis.unwrap()) / 1e3)
    }

    fn on_the_device(&self, work: impl FnOnce()) -> Duration {
        let timer = Timer::start(&self.stream).unwrap();
        work();
        timer.stop().sync_and_get_time().unwrap()
    }
}

fn timed_event(gpu: &Gpu) -> CudaEvent {
    gpu.context().new_event(Some(sys::CUevent_flags::CU_EVENT_DEFAULT)).unwrap()
}

fn on_the_host(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

fn median(sample: impl FnMut() -> Duration) -> Duration {
    let mut samples: Vec<_> = std::iter::repeat_with(sample).take(ROUNDS).collect();
    samples.sort();
    samples[ROUNDS / 2]
}

fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}
