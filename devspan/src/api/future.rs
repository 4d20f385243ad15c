//! The future behind `future!`.
#![allow(unsafe_code)]

use core::fmt;
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::pin::Pin;
use core::task::{Context, Poll};

use crate::engine::Task;

/// A future that [`future!`](crate::future) has wrapped.
#[must_use = "futures do nothing unless you `.await` or poll them"]
pub struct Profiled<F> {
    /// First, so that a cancelled future's children end before it does.
    pub(super) future: F,
    pub(super) task: Task,
}

impl<F: Future> Future for Profiled<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: `future` is never moved: nothing else reaches it, and `Self` has no `Drop` and is
        // `Unpin` only if `F` is.
        let (future, task) = unsafe {
            let Self { future, task } = self.get_unchecked_mut();
            (Pin::new_unchecked(future), task)
        };
        task.poll(|| future.poll(context))
    }
}

impl<F: UnwindSafe> UnwindSafe for Profiled<F> {}
impl<F: RefUnwindSafe> RefUnwindSafe for Profiled<F> {}

impl<F> fmt::Debug for Profiled<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiled").finish_non_exhaustive()
    }
}
