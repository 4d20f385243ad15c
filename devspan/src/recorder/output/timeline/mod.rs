//! The timeline: every span as a slice of a Chrome trace.
//!
//! A lane gathers slices in a `Log` and sends them a page at a time. On the writer's thread, a
//! `Canvas` draws the entries: all at once, or those that the flight recorder has kept.

mod canvas;
mod chrome;
mod entry;
mod everything;
mod flight;
mod log;
mod rows;

use std::prelude::rust_2024::*;
use std::sync::Arc;

use super::destination::Destination;
use super::outlet::Outlet;
use super::source::{Iteration, Source};
use crate::summary::OVERFLOW;
use crate::summary::event::{LONGEST_NAME, Record};
pub use entry::{Author, Execution, Launch, Placement, Shape, Slice};
use entry::{Content, Entry, Note};
pub(super) use flight::MOST_SLOWEST;
pub use log::Log;

pub(super) static TIMELINE: Outlet<Entry> = Outlet::new();

pub fn is_on() -> bool {
    TIMELINE.is_open()
}

pub(super) fn open(destination: Destination, slowest: Option<usize>) {
    match slowest {
        Some(slowest) => TIMELINE.open(destination, flight::FlightRecorder::new(slowest)),
        None => TIMELINE.open(destination, everything::Everything::default()),
    }
}

pub(super) fn iteration(source: &Arc<Source>, iteration: Iteration) {
    send(source, iteration.number, Content::Iteration(iteration));
}

/// Adds a record of `monitoring`.
pub fn note(author: &Arc<Author>, iteration: u64, tick: u64, name: &str, record: Record) {
    let name = if name.len() <= LONGEST_NAME { name } else { OVERFLOW }.into();
    let note = Note { author: Arc::clone(author), tick, name, record };
    send(&author.source, iteration, Content::Note(note));
}

/// Adds the device's side of a span.
pub fn execution(iteration: u64, execution: Execution) {
    let source = Arc::clone(&execution.launch.source);
    send(&source, iteration, Content::Execution(Box::new(execution)));
}

fn send(source: &Arc<Source>, iteration: u64, content: Content) {
    if is_on() {
        TIMELINE.send(Entry { source: Arc::clone(source), iteration, content });
    }
}
