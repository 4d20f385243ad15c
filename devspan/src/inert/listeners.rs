//! The twin of `listeners` for targets without an operating system. None is ever called.

use crate::summary::Summary;
use crate::summary::event::Record;

#[derive(Clone, Copy)]
pub enum Topic {
    Events,
    Durations,
    Scalars,
    Summaries,
}

#[derive(Clone, Copy)]
pub enum Message<'a> {
    Record(&'a str, Record),
    Summary(&'a Summary),
}

pub fn add(_: Topic, _: impl Fn(Message<'_>) + Send + Sync + 'static) -> u64 {
    0
}

pub fn remove(_: Option<u64>) -> bool {
    false
}

#[inline]
pub fn any(_: Topic) -> bool {
    false
}

pub fn tell(_: Topic, _: Message<'_>) {}
