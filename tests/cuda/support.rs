//! A GPU, a stream and a profiler on the rig's clock.

use std::sync::Arc;
use std::time::Duration;

use devspan::{Profiler, Row, Stream, Summary, span};
use rig::cudarc::driver::CudaStream;
use rig::{Gpu, Output, Sim};

pub struct Scene {
    pub gpu: Gpu,
    /// A non-blocking stream,
    pub cuda: Arc<CudaStream>,
    /// and devspan's handle to it, which is current.
    pub stream: Stream,
    pub profiler: Profiler,
}

impl Scene {
    /// Runs `body` in this process, which must be one of the rig's children.
    pub fn play(body: impl FnOnce(&Self)) {
        let gpu = Gpu::new();
        let cuda = gpu.non_blocking_stream();
        let scene = Self { stream: stream_of(&cuda), gpu, cuda, profiler: profiler() };
        let _entered = scene.profiler.enter();
        let _current = scene.stream.make_current();
        body(&scene);
    }

    pub fn launch(&self, length: Duration) {
        self.gpu.launch(&self.cuda, length);
    }

    /// One span, labelled `kernel`, around one kernel.
    pub fn kernel(&self, length: Duration) {
        span!("kernel");
        self.launch(length);
    }

    pub fn synchronize(&self) {
        self.cuda.synchronize().unwrap();
    }
}

#[track_caller]
pub fn scene(body: impl FnOnce(&Scene)) -> Option<Output> {
    rig::isolated(|| Scene::play(body))
}

/// A scene that only the simulator can play, because it needs `power`.
#[track_caller]
pub fn simulated(power: &'static str, body: impl FnOnce(&Scene, &Sim)) -> Option<Output> {
    let child = rig::child().needs_simulator(power);
    child.run(|| Scene::play(|scene| body(scene, rig::sim().unwrap())))
}

pub fn profiler() -> Profiler {
    Profiler::with_clock("test", rig::now_ns)
}

pub fn stream_of(cuda: &Arc<CudaStream>) -> Stream {
    Stream::from_cudarc(cuda).unwrap()
}

#[track_caller]
pub fn row<'a>(summary: &'a Summary, label: &str) -> &'a Row {
    summary.get(label).unwrap_or_else(|| panic!("no row {label}:\n{summary}"))
}

#[track_caller]
pub fn device_total(summary: &Summary, label: &str) -> Duration {
    let stats = row(summary, label).device();
    stats.unwrap_or_else(|| panic!("{label} has no device time:\n{summary}")).total()
}

/// What became of a row's calls, such as `2 timed, 1 captured`.
#[track_caller]
pub fn fates(summary: &Summary, label: &str) -> String {
    let row = row(summary, label);
    let untimed = row.untimed();
    let fates = [
        (timed(row), "timed"),
        (untimed.pending(), "pending"),
        (untimed.dropped(), "dropped"),
        (untimed.captured(), "captured"),
        (untimed.failed(), "failed"),
        (untimed.skipped(), "skipped"),
    ];
    let met = fates.iter().filter(|(count, _)| *count > 0);
    met.map(|(count, fate)| format!("{count} {fate}")).collect::<Vec<_>>().join(", ")
}

pub fn timed(row: &Row) -> u64 {
    row.device().map_or(0, |stats| stats.count())
}

/// The messages that devspan printed.
pub fn warnings(output: &Output) -> Vec<&str> {
    output.stderr.lines().filter_map(|line| line.strip_prefix("devspan: ")).collect()
}

/// Runs `body` on a new thread, which has no current context, and waits for its destructors too.
pub fn elsewhere<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(body).join().unwrap())
}

/// Runs `body`, and on the simulator checks that the host did not wait for the device.
#[track_caller]
pub fn without_waiting<T>(body: impl FnOnce() -> T) -> T {
    let waits = || rig::sim().map(|sim| (sim.waits(), sim.stalls()));
    let before = waits();
    let value = body();
    assert_eq!(waits(), before, "waiting calls and stalls");
    value
}

pub fn has_primary_context() -> bool {
    // SAFETY: both pointers are valid for writing.
    let state = |active| unsafe { rig::raw::cuDevicePrimaryCtxGetState(0, &mut 0, active) };
    rig::raw::get(state).unwrap() != 0
}
