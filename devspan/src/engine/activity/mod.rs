//! What the GPUs really did, from CUPTI's records to figures for each node of the call tree.
//!
//! A thread appends each of its driver *calls* to its lane's `CallLog`, with the spans that are
//! open. Later, CUPTI delivers a *record* of each kernel, copy and fill, with its start and end on
//! the GPU. The process has one `Tracker`, which pairs records with calls on a thread of its own. A
//! call is *settled* once no more records can come for it. The `Accounts` then add its work, and
//! the *gap* in which the GPU was idle before that, to the call's spans. The figures wait in each
//! profiler's `Inbox` for its collector.

mod accounts;
mod call_log;
mod feed;
mod gaps;
pub mod graphs;
mod history;
pub mod service;
mod sheet;
mod tracker;

pub use self::call_log::*;
