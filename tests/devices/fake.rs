//! A device from outside the crate, which the tests steer.

use std::sync::{Arc, Barrier, Mutex, MutexGuard};
use std::time::Duration;

use devspan::device::{Device, Quirks};
use devspan::{Error, ErrorKind, Stream};
use rig::ms;

/// A queue with exact times, which gets ahead only when it is told to or waited for.
#[derive(Clone, Default)]
pub struct Fake(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    /// The time at which all work so far will end.
    queued: Duration,
    pub records: u64,
    /// The latest record that has finished.
    pub reached: u64,
    /// The one that the next poll will find finished.
    pub reached_at_poll: u64,
    pub waits: u64,
    pub calls: u64,
    /// The next record meets the test here twice: when it blocks, and to go on.
    pub gate: Option<Arc<Barrier>>,
    quirks: Quirks,
    /// The method that goes wrong, and its error. Without one, it panics.
    pub fault: Option<(&'static str, Option<ErrorKind>)>,
}

impl Fake {
    pub fn with_stream() -> (Self, Stream) {
        Self::with_quirks(|_| {})
    }

    pub fn with_quirks(set: impl FnOnce(&mut Quirks)) -> (Self, Stream) {
        let fake = Self::default();
        set(&mut fake.state().quirks);
        (fake.clone(), Stream::from_device(fake).unwrap())
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn launch(&self, millis: u64) {
        self.state().queued += ms(millis);
    }

    fn enter(&self, method: &str) -> Result<MutexGuard<'_, State>, Error> {
        self.state().calls += 1;
        let fault = self.state().fault;
        match fault.filter(|&(broken, _)| broken == method) {
            None => Ok(self.state()),
            Some((_, Some(kind))) => Err(Error::new(kind, format!("{method} is broken"))),
            Some((_, None)) => panic!("{method} is broken"),
        }
    }
}

impl Device for Fake {
    /// The number of its record, and the time.
    type Event = Mutex<(u64, Duration)>;

    fn name(&self) -> String {
        "fake:0".into()
    }

    fn quirks(&self) -> Quirks {
        self.state().quirks
    }

    fn create_event(&self) -> Result<Self::Event, Error> {
        self.enter("create_event").map(|_| Mutex::default())
    }

    fn record(&self, event: &Self::Event) -> Result<(), Error> {
        let gate = self.state().gate.take();
        gate.inspect(|gate| (0..2).for_each(|_| _ = gate.wait()));
        let mut state = self.enter("record")?;
        state.records += 1;
        *event.lock().unwrap() = (state.records, state.queued);
        Ok(())
    }

    fn is_finished(&self, event: &Self::Event) -> Result<bool, Error> {
        Ok(self.enter("is_finished")?.reached >= event.lock().unwrap().0)
    }

    fn poll(&self) -> Result<(), Error> {
        let mut state = self.enter("poll")?;
        state.reached = state.reached.max(state.reached_at_poll);
        Ok(())
    }

    fn wait(&self, event: &Self::Event) -> Result<(), Error> {
        let mut state = self.enter("wait")?;
        state.waits += 1;
        state.reached = state.reached.max(event.lock().unwrap().0);
        Ok(())
    }

    fn elapsed(&self, start: &Self::Event, end: &Self::Event) -> Result<Duration, Error> {
        let reached = self.enter("elapsed")?.reached;
        let [start, end] = [start, end].map(|event| *event.lock().unwrap());
        assert!(end.0 <= reached, "the end has not finished");
        Ok(end.1 - start.1)
    }
}
