//! Following work onto other threads.

use crate::backend::current::MadeCurrent;
use crate::engine;

/// The current profiler, parent span and stream, to take to another thread.
///
/// ```
/// devspan::span!("batch");
/// let context = devspan::context();
/// std::thread::scope(|threads| {
///     threads.spawn(|| context.run(|| devspan::span!("shard", { /* a child of "batch" */ })));
/// });
/// ```
#[inline]
#[must_use]
pub fn context() -> Context {
    Context(engine::Context::current(), MadeCurrent::here())
}

/// What [`context()`] returns. It is `Send`, `Sync` and cheap to clone.
///
/// Children on other threads run beside their parent, so they can add up to more than it, and
/// take nothing from its self time.
#[derive(Clone)]
pub struct Context(engine::Context, MadeCurrent);

impl Context {
    /// Runs `work` with this profiler, parent and stream in place of the thread's own.
    #[inline]
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let _current = self.1.enter();
        self.0.run(work)
    }
}

same_in_both_modes!(Context);
