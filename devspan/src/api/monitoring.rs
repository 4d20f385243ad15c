//! Named events, durations and scalars, and listeners for them and for summaries.
//!
//! ```
//! use devspan::monitoring;
//!
//! let id = monitoring::register_scalar_listener(|name, value| println!("{name} = {value}"));
//! monitoring::record_scalar("loss", 0.25);
//! monitoring::unregister(id);
//! ```
//!
//! This works with and without `profile`. With it, records also appear in
//! [`Summary::events`] and as NVTX marks. Without it and without a listener, a record costs one
//! atomic load.
//!
//! Listeners run on the thread that records, in order of registration, outside all of devspan's
//! locks. They may record, register, unregister and open spans. A listener is not called again for
//! a name that it is handling, and records nested more than 8 deep reach no listener. A panic in
//! one goes no further than the panic hook.

use core::time::Duration;

use crate::message::{Message, Topic};
use crate::summary::{Record, Summary};
use crate::{engine, listeners};

/// Identifies a listener for [`unregister`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ListenerId(u64);

/// Records that `name` happened.
#[inline]
pub fn record_event(name: &str) {
    record(Topic::Events, name, Record::Event);
}

/// Records that `name` took `duration`.
#[inline]
pub fn record_event_duration(name: &str, duration: Duration) {
    record(Topic::Durations, name, Record::Duration(duration));
}

/// Records that `name` has `value`.
#[inline]
pub fn record_scalar(name: &str, value: f64) {
    record(Topic::Scalars, name, Record::Scalar(value));
}

#[inline]
fn record(topic: Topic, name: &str, record: Record) {
    engine::record_event(name, record);
    if listeners::any(topic) {
        listeners::tell(topic, Message::Record(name, record));
    }
}

/// Calls `listener` for each [`record_event`].
pub fn register_event_listener(listener: impl Fn(&str) + Send + Sync + 'static) -> ListenerId {
    ListenerId(listeners::add(Topic::Events, move |message| {
        if let Message::Record(name, Record::Event) = message {
            listener(name);
        }
    }))
}

/// Calls `listener` for each [`record_event_duration`].
pub fn register_event_duration_listener(
    listener: impl Fn(&str, Duration) + Send + Sync + 'static,
) -> ListenerId {
    ListenerId(listeners::add(Topic::Durations, move |message| {
        if let Message::Record(name, Record::Duration(duration)) = message {
            listener(name, duration);
        }
    }))
}

/// Calls `listener` for each [`record_scalar`].
pub fn register_scalar_listener(
    listener: impl Fn(&str, f64) + Send + Sync + 'static,
) -> ListenerId {
    ListenerId(listeners::add(Topic::Scalars, move |message| {
        if let Message::Record(name, Record::Scalar(value)) = message {
            listener(name, value);
        }
    }))
}

/// Calls `listener` once for each iteration of any profiler, when a reading call or a flush finds
/// it finished. That never happens without `profile`, nor at exit.
///
/// While there are [windows](crate::set_window) it gets those instead, as a rule on a thread of
/// devspan's.
pub fn register_summary_listener(
    listener: impl Fn(&Summary) + Send + Sync + 'static,
) -> ListenerId {
    ListenerId(listeners::add(Topic::Summaries, move |message| {
        if let Message::Summary(summary) = message {
            listener(summary);
        }
    }))
}

/// Removes a listener, and says whether it was still registered.
pub fn unregister(id: ListenerId) -> bool {
    listeners::remove(Some(id.0))
}

/// Removes all listeners, of all four kinds.
pub fn clear_listeners() {
    listeners::remove(None);
    engine::set_exporting(false);
}
