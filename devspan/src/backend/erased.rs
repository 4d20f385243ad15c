//! [`Device`] without its event type.

use std::any::Any;
use std::prelude::rust_2024::*;
use std::time::Duration;

use super::device::Device;
use crate::error::{Error, ErrorKind};

pub type Native = dyn Any + Send + Sync;

/// What a finished span's events say, in nanoseconds.
pub struct Reading {
    pub length: u64,
    /// From its anchor to its start.
    pub began: Option<u64>,
}

/// Each method is one step of a span, so that a step costs one indirect call.
pub trait AnyDevice: Send + Sync {
    fn create_event(&self) -> Result<Box<Native>, Error>;
    fn record_unless_capturing(&self, event: &Native, is_shared: bool) -> Result<(), Error>;
    fn record_now(&self, event: &Native) -> Result<(), Error>;
    fn record_in_graph(&self, event: &Native) -> Result<(), Error>;
    fn refuse_capture(&self) -> Result<(), Error>;
    fn poll(&self) -> Result<(), Error>;
    fn is_finished(&self, event: &Native) -> Result<bool, Error>;
    fn wait(&self, event: &Native) -> Result<(), Error>;
    fn elapsed(&self, start: &Native, end: &Native) -> Result<Duration, Error>;
    fn read(
        &self,
        anchor: Option<&Native>,
        start: &Native,
        end: &Native,
    ) -> Result<Option<Reading>, Error>;
    fn hold(&self, gate: Box<dyn FnOnce() + Send>) -> Result<(), Error>;
}

impl<D: Device> AnyDevice for D {
    fn create_event(&self) -> Result<Box<Native>, Error> {
        Ok(Box::new(Device::create_event(self)?))
    }

    fn record_unless_capturing(&self, event: &Native, is_shared: bool) -> Result<(), Error> {
        self.refuse_capture()?;
        Device::record(self, typed(event)?)?;
        // Another thread may have begun a capture of this stream in between. The record adds nothing
        // to its graph, but asking the event whether it has finished would destroy the capture.
        if is_shared { self.refuse_capture() } else { Ok(()) }
    }

    fn record_now(&self, event: &Native) -> Result<(), Error> {
        Device::record_now(self, typed(event)?)
    }

    fn record_in_graph(&self, event: &Native) -> Result<(), Error> {
        Device::record_in_graph(self, typed(event)?)
    }

    fn refuse_capture(&self) -> Result<(), Error> {
        let message = "the stream is capturing a graph: time the graph's launch instead";
        if self.is_capturing()? { Err(Error::new(ErrorKind::Capturing, message)) } else { Ok(()) }
    }

    fn poll(&self) -> Result<(), Error> {
        Device::poll(self)
    }

    fn is_finished(&self, event: &Native) -> Result<bool, Error> {
        Device::is_finished(self, typed(event)?)
    }

    fn wait(&self, event: &Native) -> Result<(), Error> {
        Device::wait(self, typed(event)?)
    }

    fn elapsed(&self, start: &Native, end: &Native) -> Result<Duration, Error> {
        Device::elapsed(self, typed(start)?, typed(end)?)
    }

    fn read(
        &self,
        anchor: Option<&Native>,
        start: &Native,
        end: &Native,
    ) -> Result<Option<Reading>, Error> {
        let (start, end) = (typed(start)?, typed(end)?);
        if !Device::is_finished(self, end)? {
            return Ok(None);
        }
        let nanos = |from, to| Device::elapsed(self, from, to).map(|time| time.as_nanos() as u64);
        let length = nanos(start, end)?;
        let began = anchor.and_then(|anchor| nanos(typed(anchor).ok()?, start).ok());
        Ok(Some(Reading { length, began }))
    }

    fn hold(&self, gate: Box<dyn FnOnce() + Send>) -> Result<(), Error> {
        Device::hold(self, gate)
    }
}

fn typed<E: Any>(event: &Native) -> Result<&E, Error> {
    event.downcast_ref().ok_or_else(|| Error::new(ErrorKind::Device, "an event of another device"))
}
