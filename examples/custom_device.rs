//! Adds a device from outside devspan: a worker thread that runs jobs in order, as a GPU does.
//!
//! `cargo run --example custom_device --features timers,profile`

use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use devspan::device::{self, Device};
use devspan::{Error, ErrorKind, Stream, Timer, span};

#[derive(Clone)]
struct Worker(mpsc::Sender<Box<dyn FnOnce() + Send>>);

impl Worker {
    fn submit(&self, job: impl FnOnce() + Send + 'static) -> Result<(), Error> {
        self.0
            .send(Box::new(job))
            .map_err(|_| Error::new(ErrorKind::DeviceLost, "the worker ended"))
    }
}

impl Device for Worker {
    /// Each record gets a new cell, so that an unfinished earlier one cannot fill it.
    type Event = Mutex<Arc<OnceLock<Instant>>>;

    fn name(&self) -> String {
        "worker:0".into()
    }

    fn create_event(&self) -> Result<Self::Event, Error> {
        Ok(Mutex::default())
    }

    fn record(&self, event: &Self::Event) -> Result<(), Error> {
        let cell = Arc::new(OnceLock::new());
        *event.lock().unwrap() = Arc::clone(&cell);
        self.submit(move || _ = cell.set(Instant::now()))
    }

    fn is_finished(&self, event: &Self::Event) -> Result<bool, Error> {
        Ok(event.lock().unwrap().get().is_some())
    }

    fn wait(&self, event: &Self::Event) -> Result<(), Error> {
        let cell = event.lock().unwrap().clone();
        cell.wait();
        Ok(())
    }

    fn elapsed(&self, start: &Self::Event, end: &Self::Event) -> Result<Duration, Error> {
        let time = |event: &Self::Event| event.lock().unwrap().get().copied();
        let between = || time(end)?.checked_duration_since(time(start)?);
        between().ok_or_else(|| Error::new(ErrorKind::Device, "the start is after the end"))
    }
}

fn main() -> Result<(), Error> {
    let (sender, jobs) = mpsc::channel();
    let worker = Worker(sender);
    thread::spawn(move || jobs.into_iter().for_each(|job| job()));
    let stream = Stream::from_device(worker.clone())?;
    device::register("worker", move |index| match index {
        0 => Ok(stream.clone()),
        _ => Err(Error::new(ErrorKind::NoAccelerator, "there is only worker:0")),
    })?;

    let stream = Stream::open("worker:0")?;
    let (_current, _flush) = (stream.make_current(), devspan::flush_on_drop());
    let timer = Timer::start(&stream)?;
    for millis in [10, 20, 30] {
        span!("job", { worker.submit(move || thread::sleep(Duration::from_millis(millis)))? });
        devspan::log_summary();
    }
    println!("all three took {:.1?}", timer.stop().sync_and_get_time()?);
    Ok(())
}
