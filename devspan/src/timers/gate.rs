//! A *gate* is work on a stream that holds back all later work until the host opens the gate, or
//! its time is up.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::backend::Handle;
use crate::error::Error;
use crate::sys::lock;

#[derive(Clone, Debug, Default)]
pub struct Gate(Arc<(Mutex<State>, Condvar)>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Closed,
    Opened,
    TimedOut,
}

/// Opens its gate when dropped, so that a panic does not leave the stream held.
pub struct OpenOnDrop(pub Gate);

impl Gate {
    /// Queues a gate. `time_left` is asked when the stream reaches it.
    pub fn close(
        stream: &Handle,
        time_left: impl FnOnce() -> Duration + Send + 'static,
    ) -> Result<Self, Error> {
        let gate = Self::default();
        let held = gate.clone();
        stream.queue().hold(Box::new(move || held.wait(time_left())))?;
        Ok(gate)
    }

    /// Queues a gate that holds until `timeout` from now at the latest.
    pub fn guard(stream: &Handle, timeout: Duration) -> Result<OpenOnDrop, Error> {
        let queued = Instant::now();
        Self::close(stream, move || timeout.saturating_sub(queued.elapsed())).map(OpenOnDrop)
    }

    /// Returns false if the gate had timed out.
    pub fn open(&self) -> bool {
        let (state, changed) = &*self.0;
        let mut state = lock(state);
        if *state == State::Closed {
            *state = State::Opened;
            changed.notify_all();
        }
        *state == State::Opened
    }

    fn wait(&self, longest: Duration) {
        let (state, changed) = &*self.0;
        let waited =
            changed.wait_timeout_while(lock(state), longest, |state| *state == State::Closed);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if *state == State::Closed {
            *state = State::TimedOut;
        }
    }
}

impl Drop for OpenOnDrop {
    fn drop(&mut self) {
        self.0.open();
    }
}
