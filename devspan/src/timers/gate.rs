//! A *gate* is work on a stream that holds back all later work until the host opens the gate, or
//! its time is up.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::backend::Handle;
use crate::error::Error;
use crate::sys::OnDrop;

#[derive(Clone, Debug)]
pub struct Gate {
    was_opened_in_time: Arc<OnceLock<bool>>,
    wake: SyncSender<()>,
}

impl Gate {
    /// Queues a gate. `time_left` is asked when the stream reaches it.
    pub fn close(
        stream: &Handle,
        time_left: impl FnOnce() -> Duration + Send + 'static,
    ) -> Result<Self, Error> {
        let (wake, woken) = sync_channel(1);
        let gate = Self { was_opened_in_time: Arc::default(), wake };
        let held = gate.clone();
        stream.queue().refuse_capture()?;
        stream.queue().device.hold(Box::new(move || {
            let _ = woken.recv_timeout(time_left());
            // `held` has a sender, so dropping the program's gate does not end the wait above.
            let _ = { held }.was_opened_in_time.set(false);
        }))?;
        Ok(gate)
    }

    /// Runs `code` behind a gate that holds until `timeout` from now at the latest. Says too
    /// whether `code` returned in time.
    pub fn around<R>(
        stream: &Handle,
        timeout: Duration,
        code: impl FnOnce() -> R,
    ) -> Result<(R, bool), Error> {
        let queued = Instant::now();
        let gate = Self::close(stream, move || timeout.saturating_sub(queued.elapsed()))?;
        let _even_after_a_panic = OnDrop(|| _ = gate.open());
        Ok((code(), gate.open()))
    }

    /// Returns false if the gate had timed out.
    pub fn open(&self) -> bool {
        let was_in_time = *self.was_opened_in_time.get_or_init(|| true);
        let _ = self.wake.try_send(());
        was_in_time
    }
}
