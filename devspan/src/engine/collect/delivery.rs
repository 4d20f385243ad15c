//! Holds finished summaries until they are handed out.
//!
//! A summary's *recipient* is the call that ended its iteration, and its *takers* are the listeners
//! and the metrics export. `end_iteration` and `log_summary` have a list each, so a program that
//! calls both loses no summary to the other.

use crate::listeners;
use crate::message::{Message, Topic};
use crate::summary::{DEFAULT_PREFIX, Summary};
use crate::sys::{process, stderr};

/// Who ended an iteration, and so gets its summary. Listeners and files get all.
#[derive(PartialEq, Eq)]
pub enum Recipient {
    /// `end_iteration`, which returns it then or later.
    Caller,
    /// `log_summary`, with this prefix.
    Log(String),
    /// `take_summary`, which is waiting for it.
    Waiter,
}

/// Who else gets a summary.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Takers {
    pub listeners: bool,
    pub export: bool,
    pub log: bool,
}

/// Each list is oldest first.
#[derive(Default)]
pub struct Delivery {
    pub to_caller: Vec<Summary>,
    pub to_log: Vec<(String, Summary)>,
    /// Iterations. Their listeners are called only from the program's own reading calls.
    pub to_takers: Vec<(Summary, Takers)>,
    /// The timer's thread delivers these too.
    pub windows: Vec<(Summary, Takers)>,
}

impl Takers {
    pub const NONE: Self = Self { listeners: false, export: false, log: false };

    pub fn listening() -> Self {
        let [listeners, export] = [Topic::Summaries, Topic::Exports].map(listeners::any);
        Self { listeners, export, log: false }
    }
}

/// To be called outside all locks.
pub fn deliver(summaries: Vec<(Summary, Takers)>) {
    for (summary, takers) in &summaries {
        for (topic, is_told) in
            [(Topic::Summaries, takers.listeners), (Topic::Exports, takers.export)]
        {
            // At exit, what a listener needs may be gone.
            if is_told && process::may_call_listeners() {
                listeners::tell(topic, Message::Summary(summary));
            }
        }
        if takers.log && (!summary.is_empty() || summary.heading.notably_open().next().is_some()) {
            stderr::print(summary.line(DEFAULT_PREFIX));
        }
    }
}

impl Delivery {
    /// Gives `summary` back if its recipient is waiting for it.
    pub fn add(
        &mut self,
        summary: Summary,
        recipient: Recipient,
        takers: Takers,
    ) -> Option<Summary> {
        if takers != Takers::NONE {
            self.to_takers.push((summary.clone(), takers));
        }
        match recipient {
            Recipient::Caller => self.to_caller.push(summary),
            Recipient::Log(_) if summary.is_empty() => {}
            Recipient::Log(prefix) => self.to_log.push((prefix, summary)),
            Recipient::Waiter => return Some(summary),
        }
        None
    }
}
