//! Device spans, from their two events to their time.

mod anchor;
mod backlog;
mod pair;
mod pending;
mod replay;
mod track;

pub use backlog::Backlog;
pub use pair::{OpenPair, Pair};
pub use pending::{Patience, Pending};
pub use replay::{Capture, Replay};
pub use track::{Tracks, any_span_had_a_stream};

use std::sync::atomic::Ordering::Relaxed;

use crate::backend::queue::Queue;
use crate::error::{Error, ErrorKind};
use crate::summary::untimed::Reason;
use crate::sys::{process, stderr};

/// How a call that met `error` is counted. The user hears of each queue's first failure.
#[cold]
fn reason_for(queue: &Queue, error: &Error) -> Reason {
    match error.kind() {
        ErrorKind::Capturing => return Reason::Captured,
        ErrorKind::TooManyEvents => return Reason::Dropped,
        _ if !process::may_call_drivers() => return Reason::Skipped,
        ErrorKind::DeviceLost if !queue.told_of_loss.swap(true, Relaxed) => {
            stderr::warn_once(format!(
                "{error}. Device times now count as failed; host timing goes on."
            ));
        }
        ErrorKind::DeviceLost => {}
        _ if !queue.told_of_failure.swap(true, Relaxed) => {
            stderr::warn_once(format!("a span on {} counts as failed: {error}.", queue.name));
        }
        _ => {}
    }
    Reason::Failed
}
