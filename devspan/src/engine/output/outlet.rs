//! An *outlet* is where the process sends the items of one kind of file. It leads to the sink of
//! the program's file, if there is one, and to those of its *guests*, which are attached commands.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::sink::{Payload, Sink, Target, Writer};
use crate::engine::model::switches;
use crate::sys::{PerProcess, lock, process};

pub struct Outlet<T: 'static> {
    /// The generation of the process while there is any sink, and otherwise 0.
    open_in: AtomicU32,
    sinks: PerProcess<Mutex<Sinks<T>>>,
}

struct Sinks<T> {
    own: Option<Arc<Sink<T>>>,
    guests: Vec<Arc<Sink<T>>>,
}

impl<T: Payload> Outlet<T> {
    pub const fn new() -> Self {
        let sinks = PerProcess::new(|_| Mutex::new(Sinks { own: None, guests: Vec::new() }));
        Self { open_in: AtomicU32::new(0), sinks }
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        let generation = self.open_in.load(Relaxed);
        generation != 0 && generation == process::generation()
    }

    /// Whether the program itself has a file.
    pub fn has_a_file(&self) -> bool {
        self.own().is_some()
    }

    /// Goes on with another file or with none, calls `then`, and waits until the old one is
    /// complete.
    pub fn switch(&self, to: Option<Target>, writer: Box<dyn Writer<T>>, then: impl FnOnce()) {
        let old = self.change(|sinks| {
            let old = sinks.own.take();
            sinks.own = to.map(|to| Sink::start(to, writer, old.clone()));
            old
        });
        then();
        if let Some(old) = old {
            old.complete(true);
        }
    }

    pub fn add_guest(&self, guest: &Arc<Sink<T>>) {
        self.change(|sinks| sinks.guests.push(Arc::clone(guest)));
    }

    pub fn remove_guest(&self, guest: &Arc<Sink<T>>) {
        self.change(|sinks| sinks.guests.retain(|known| !Arc::ptr_eq(known, guest)));
    }

    pub fn send(&self, item: T) {
        self.send_to(item, true);
    }

    /// To the guests, and if it `is_own` to the program's file too.
    pub fn send_to(&self, item: T, is_own: bool) {
        if self.is_open() {
            let Sinks { own, guests } = &*lock(&self.sinks);
            let mut sinks = guests.iter().chain(own.iter().filter(|_| is_own));
            let last = sinks.next_back();
            for sink in sinks {
                sink.send(item.clone());
            }
            if let Some(sink) = last {
                sink.send(item);
            }
        }
    }

    /// Guests are not waited for.
    pub fn complete(&self, and_close: bool) {
        if let Some(sink) = self.own() {
            sink.complete(and_close);
        }
    }

    pub fn own(&self) -> Option<Arc<Sink<T>>> {
        if self.is_open() { lock(&self.sinks).own.clone() } else { None }
    }

    fn change<R>(&self, change: impl FnOnce(&mut Sinks<T>) -> R) -> R {
        let mut sinks = lock(&self.sinks);
        let result = change(&mut sinks);
        let is_open = sinks.own.is_some() || !sinks.guests.is_empty();
        self.open_in.store(if is_open { process::generation() } else { 0 }, Relaxed);
        switches::changed();
        result
    }
}
