//! An asynchronous device: another thread stamps each event some time after it was recorded.

use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use devspan::device::Device;
use devspan::{Error, ErrorKind, Stream};

type Stamp = Arc<OnceLock<Instant>>;

struct Lagging(mpsc::Sender<Stamp>);

/// The thread ends when devspan has let go of the stream.
pub fn open() -> (Stream, JoinHandle<()>) {
    let (sender, queue) = mpsc::channel::<Stamp>();
    let thread = thread::spawn(move || {
        for (number, stamp) in queue.into_iter().enumerate() {
            if number % 256 == 0 {
                thread::sleep(Duration::from_micros(200));
            }
            stamp.get_or_init(Instant::now);
        }
    });
    (Stream::from_device(Lagging(sender)).unwrap(), thread)
}

fn latest(event: &Mutex<Stamp>) -> Stamp {
    event.lock().unwrap().clone()
}

impl Device for Lagging {
    type Event = Mutex<Stamp>;

    fn name(&self) -> String {
        "lagging".into()
    }

    fn create_event(&self) -> Result<Self::Event, Error> {
        Ok(Mutex::default())
    }

    fn record(&self, event: &Self::Event) -> Result<(), Error> {
        *event.lock().unwrap() = Stamp::default();
        self.0.send(latest(event)).map_err(|_| Error::new(ErrorKind::DeviceLost, "it has ended"))
    }

    fn record_now(&self, event: &Self::Event) -> Result<(), Error> {
        *event.lock().unwrap() = Arc::new(Instant::now().into());
        Ok(())
    }

    fn is_finished(&self, event: &Self::Event) -> Result<bool, Error> {
        Ok(latest(event).get().is_some())
    }

    fn wait(&self, event: &Self::Event) -> Result<(), Error> {
        latest(event).wait();
        Ok(())
    }

    fn elapsed(&self, start: &Self::Event, end: &Self::Event) -> Result<Duration, Error> {
        let between = || latest(end).get()?.checked_duration_since(*latest(start).get()?);
        between().ok_or_else(|| Error::new(ErrorKind::Device, "the start is after the end"))
    }
}
