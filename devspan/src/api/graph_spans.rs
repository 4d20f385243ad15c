//! Spans inside graph replays.

use super::stream::Stream;
use crate::engine;

/// Times the spans inside one CUDA graph, at each of its replays.
///
/// The host runs a span's code only once, during the capture, so replays otherwise get no times.
/// This adds two event nodes per span to the graph, which is why you have to ask for it.
///
/// ```no_run
/// # fn demo(stream: devspan::Stream, begin_capture: fn(), layers: fn(), end_capture: fn() -> fn()) {
/// let mut spans = devspan::GraphSpans::new(&stream);
/// let launch_graph = spans.capture(|| {
///     begin_capture();
///     layers(); // annotated as usual
///     end_capture()
/// });
/// loop {
///     spans.replay(|| launch_graph());
///     devspan::log_summary();
/// }
/// # }
/// ```
///
/// Each replay adds a call with a device time and no host time to the rows of the captured spans.
pub struct GraphSpans(engine::GraphSpans, Stream);

impl GraphSpans {
    /// For a graph that is captured and launched on `stream`.
    #[must_use]
    pub fn new(stream: &Stream) -> Self {
        Self(engine::GraphSpans::new(&stream.0), stream.clone())
    }

    /// Runs `capture`, which captures one graph, with the stream current. This thread's spans on
    /// that stream that begin and end during the capture become part of the graph. A second call
    /// replaces the first.
    pub fn capture<R>(&mut self, capture: impl FnOnce() -> R) -> R {
        let _current = self.1.make_current();
        self.0.capture(capture)
    }

    /// Runs `launch`, which launches the graph once on the stream. It never waits.
    ///
    /// A replay overwrites the events of the one before. That one's times are read first if it has
    /// finished, and count as dropped if not.
    pub fn replay<R>(&mut self, launch: impl FnOnce() -> R) -> R {
        self.0.replay(launch)
    }

    /// Like [`replay`](Self::replay), but first **waits** for the replay before, so none is
    /// dropped.
    pub fn wait_and_replay<R>(&mut self, launch: impl FnOnce() -> R) -> R {
        self.0.wait();
        self.0.replay(launch)
    }

    /// Frees the events for other spans. Call it once the graph has been destroyed.
    ///
    /// A plain drop leaves them to the graph for good, since it may still be launched.
    pub fn release(mut self) {
        self.0.release();
    }
}

same_in_both_modes!(GraphSpans);
