//! An *outlet* is where the process sends the items of one kind of file. It leads to the sink of
//! the file that is open now, if there is one.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::destination::Destination;
use super::sink::{Payload, Sink, Writer};
use crate::engine::model::switches;
use crate::sys::{lock, process};

pub struct Outlet<T> {
    is_open: AtomicBool,
    sink: Mutex<Option<Arc<Sink<T>>>>,
}

impl<T: Payload> Outlet<T> {
    pub const fn new() -> Self {
        Self { is_open: AtomicBool::new(false), sink: Mutex::new(None) }
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.is_open.load(Relaxed) && !process::is_forked()
    }

    /// See [`Switch::apply`](super::files::Switch::apply).
    pub fn switch(&self, to: Option<Destination>, writer: impl Writer<T>, then: impl FnOnce()) {
        let mut sink = lock(&self.sink);
        let old = sink.take();
        *sink = to.map(|to| Sink::start(to, writer, old.clone()));
        self.is_open.store(sink.is_some(), Relaxed);
        drop(sink);
        switches::changed();
        then();
        if let Some(old) = old {
            old.complete(true);
        }
    }

    pub fn send(&self, item: T) {
        if let Some(sink) = self.sink() {
            sink.send(item);
        }
    }

    pub fn complete(&self) {
        if let Some(sink) = self.sink() {
            sink.complete(false);
        }
    }

    fn sink(&self) -> Option<Arc<Sink<T>>> {
        if self.is_open() { lock(&self.sink).clone() } else { None }
    }
}
