//! A device whose calls cost nothing, which leaves devspan's own work to be measured.

use std::time::Duration;

use devspan::{Error, Stream, device::Device};

pub fn stream() -> Stream {
    Stream::from_device(Free).unwrap()
}

struct Free;

impl Device for Free {
    type Event = ();
    fn name(&self) -> String {
        "free".into()
    }
    fn create_event(&self) -> Result<(), Error> {
        Ok(())
    }
    fn record(&self, (): &()) -> Result<(), Error> {
        Ok(())
    }
    fn record_now(&self, (): &()) -> Result<(), Error> {
        Ok(())
    }
    fn is_finished(&self, (): &()) -> Result<bool, Error> {
        Ok(true)
    }
    fn wait(&self, (): &()) -> Result<(), Error> {
        Ok(())
    }
    fn elapsed(&self, (): &(), (): &()) -> Result<Duration, Error> {
        Ok(Duration::from_micros(5))
    }
}
