//! The process's one file of a kind, which can be set, replaced and closed.

use std::prelude::rust_2024::*;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::destination::Destination;
use super::sink::{Item, Sink, Writer};
use crate::recorder::control;
use crate::sys::{lock, process};

pub struct Outlet<T> {
    is_open: AtomicBool,
    sink: Mutex<Option<Arc<Sink<T>>>>,
}

impl<T: Item> Outlet<T> {
    pub const fn new() -> Self {
        Self { is_open: AtomicBool::new(false), sink: Mutex::new(None) }
    }

    pub fn is_open(&self) -> bool {
        self.is_open.load(Relaxed) && !process::is_forked()
    }

    pub fn open(&self, destination: Destination, writer: impl Writer<Item = T>) {
        // First, because the old file may have the same name.
        self.close();
        self.replace(Some(Sink::start(destination, writer)));
    }

    pub fn send(&self, item: T) {
        if let Some(sink) = self.sink() {
            sink.send(item);
        }
    }

    pub fn complete(&self) {
        self.sink().inspect(|sink| sink.complete(false));
    }

    pub fn close(&self) {
        if self.is_open() {
            self.replace(None);
        }
    }

    fn sink(&self) -> Option<Arc<Sink<T>>> {
        self.is_open().then(|| lock(&self.sink).clone())?
    }

    fn replace(&self, new: Option<Arc<Sink<T>>>) {
        let mut sink = lock(&self.sink);
        self.is_open.store(new.is_some(), Relaxed);
        let old = std::mem::replace(&mut *sink, new);
        drop(sink);
        control::changed();
        old.inspect(|old| old.complete(true));
    }
}
