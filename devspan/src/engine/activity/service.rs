//! Switches activity on and off, and runs the tracker's thread.
//!
//! In each *round*, that thread asks CUPTI for the buffers that are ready and lets the tracker
//! settle what it can. Asking can block, so no other thread does it: one that needs records waits
//! for a round instead. The thread sleeps while nothing is launched.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};
use std::sync::{Condvar, LazyLock, Mutex, Once, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::call_log::{Awaited, IS_ASLEEP, Inbox};
use super::tracker::{GiveUp, Reports, Tracker};
use crate::backend::cupti::{Cupti, Observer, Subscriber, buffers};
use crate::engine::model::switches;
use crate::error::{Error, ErrorKind};
use crate::sys::{background, inside, lock, process, stderr};

const REST: Duration = Duration::from_millis(5);
/// A reader gives up when no buffer that it waits for has come back for this long.
const PATIENCE: Duration = Duration::from_secs(10);
/// A round takes far less, unless CUPTI hangs.
const LONGEST_ROUND: Duration = Duration::from_secs(1);
/// While CUPTI has borrowed more than this, it is told to keep no records.
const MOST_LENT_BYTES: usize = 64 << 20;

static IS_ON: AtomicBool = AtomicBool::new(false);
static WAS_ASKED_FOR: AtomicBool = AtomicBool::new(false);
static IS_KEEPING_RECORDS: AtomicBool = AtomicBool::new(true);
/// After a switch to off, it is kept until all calls are settled. A new subscriber would use their
/// correlation IDs again.
static SUBSCRIBER: Mutex<Option<Subscriber>> = Mutex::new(None);
static IS_SUBSCRIBED: AtomicBool = AtomicBool::new(false);
static TRACKER: LazyLock<Mutex<Tracker>> = LazyLock::new(Mutex::default);
/// How many rounds have begun, and how many have ended.
static BEGUN: AtomicU64 = AtomicU64::new(0);
static ENDED: Mutex<u64> = Mutex::new(0);
static ROUND_HAS_ENDED: Condvar = Condvar::new();
static HAS_STOPPED: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

pub fn was_asked_for() -> bool {
    WAS_ASKED_FOR.load(Relaxed)
}

/// For a forked child, which must leave CUPTI and the tracker alone.
pub extern "C" fn forget() {
    for flag in [&IS_ON, &WAS_ASKED_FOR, &IS_SUBSCRIBED] {
        flag.store(false, SeqCst);
    }
    HAS_STOPPED.fetch_or(process::has_inherited_drivers(), SeqCst);
}

/// Calls `before` once nothing can fail any more.
pub fn switch_on<O: Observer>(before: impl FnOnce()) -> Result<(), Error> {
    if process::has_inherited_drivers() {
        let message = "a forked child cannot use the driver that its parent has used: fork first";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    process::note_drivers();
    WAS_ASKED_FOR.store(true, Relaxed);
    let mut kept = lock(&SUBSCRIBER);
    if is_on() {
        return Ok(());
    }
    let is_new = kept.is_none();
    let subscriber = kept.take().map_or_else(Subscriber::new::<O>, Ok)?;
    start_thread()?;
    lock(&TRACKER).start_again(is_new);
    let switched = subscriber.switch_on();
    IS_SUBSCRIBED.store(switched.is_ok(), SeqCst);
    *kept = Some(switched.map(|()| subscriber)?);
    before();
    IS_KEEPING_RECORDS.store(true, Relaxed);
    IS_ON.store(true, Relaxed);
    switches::changed();
    Ok(())
}

/// Calls `before` if it was on. Work that has been launched is still counted.
pub fn switch_off(before: impl FnOnce()) {
    if !is_on() {
        return;
    }
    let kept = lock(&SUBSCRIBER);
    if let Some(subscriber) = &*kept
        && is_on()
    {
        before();
        IS_ON.store(false, Relaxed);
        switches::changed();
        subscriber.switch_off();
        drop(kept);
        run_a_round();
    }
}

/// **Waits** until the `awaited` calls are settled, or gives up on them.
pub fn wait(inbox: &Inbox, mut awaited: Awaited) {
    // A forked child awaits nothing, and the buffers' lock may have been held at the fork.
    if awaited.is_over() {
        return;
    }
    let (mut returned, mut since) = (buffers::state().returned, Instant::now());
    while !awaited.is_over() {
        run_a_round();
        if returned != buffers::state().returned {
            (returned, since) = (buffers::state().returned, Instant::now());
        } else if HAS_STOPPED.load(Relaxed) {
            return lock(&TRACKER).advance(0, reports(), GiveUp::Of(inbox));
        } else if since.elapsed() >= PATIENCE {
            stderr::warn_once(format!(
                "no record of GPU work has come for {PATIENCE:?}, so some count as lost."
            ));
            buffers::abandon_all();
            return lock(&TRACKER).advance(0, reports(), GiveUp::Of(inbox));
        } else if !awaited.is_over() {
            thread::sleep(REST.min(since.elapsed() / 8));
        }
    }
}

/// Takes the records of the work that has finished, without waiting for a device.
pub fn catch_up() {
    if IS_SUBSCRIBED.load(SeqCst) {
        run_a_round();
    }
}

/// Settles all calls of `inbox` with the records of the work that has finished.
pub fn close(inbox: &Inbox) {
    if !inbox.awaited().is_over() {
        run_a_round();
        lock(&TRACKER).advance(0, reports(), GiveUp::Of(inbox));
    }
}

/// To be called after a driver call. Exit handlers run newest first, so the one that this registers
/// runs before those of the driver and of CUPTI.
#[inline]
pub fn stop_at_exit() {
    extern "C" fn stop() {
        inside::run(run_a_round);
        HAS_STOPPED.store(true, SeqCst);
        // Another round may have begun meanwhile.
        if !process::has_inherited_drivers() {
            inside::run(|| wait_for_round(BEGUN.load(SeqCst)));
        }
    }
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| process::at_exit(stop));
}

fn reports() -> Reports {
    match IS_KEEPING_RECORDS.load(Relaxed) {
        false => Reports::CallsOnly,
        true if is_on() => Reports::All,
        true => Reports::Nothing,
    }
}

fn run_a_round() {
    if !HAS_STOPPED.load(SeqCst) {
        let next = BEGUN.load(SeqCst) + 1;
        buffers::wake_reader();
        wait_for_round(next);
    }
}

fn wait_for_round(round: u64) {
    let waited =
        ROUND_HAS_ENDED.wait_timeout_while(lock(&ENDED), LONGEST_ROUND, |ended| *ended < round);
    drop(waited.unwrap_or_else(PoisonError::into_inner));
}

fn start_thread() -> Result<(), Error> {
    if buffers::READER.get().is_none() {
        let spawned = background::spawn("devspan-kernels", serve);
        let failed =
            |error| Error::new(ErrorKind::Unsupported, format!("cannot start a thread: {error}"));
        let _ = buffers::READER.set(spawned.map_err(failed)?);
    }
    Ok(())
}

fn serve() {
    background::yield_to_the_program();
    loop {
        // Whoever appends to a log after this round has looked at it finds the flag set.
        let may_sleep = is_idle();
        IS_ASLEEP.store(may_sleep, SeqCst);
        let round = BEGUN.fetch_add(1, SeqCst) + 1;
        if let Some(cupti) = Cupti::loaded()
            && !HAS_STOPPED.load(SeqCst)
        {
            do_round(cupti);
        }
        *lock(&ENDED) = round;
        ROUND_HAS_ENDED.notify_all();
        if may_sleep && is_idle() {
            thread::park();
        } else {
            IS_ASLEEP.store(false, Relaxed);
            thread::park_timeout(REST);
        }
    }
}

fn is_idle() -> bool {
    let is_subscribed = IS_SUBSCRIBED.load(SeqCst);
    let awaits_buffers = is_subscribed && (!is_on() || buffers::state().lent_bytes > 0);
    HAS_STOPPED.load(SeqCst) || (!awaits_buffers && lock(&TRACKER).is_idle())
}

fn do_round(cupti: &Cupti) {
    // Once another tool has subscribed, the records are its own.
    let dropped = if IS_SUBSCRIBED.load(SeqCst) { cupti.flush() } else { 0 };
    let has_failed = cupti.has_failed.load(Relaxed);
    if has_failed && IS_ON.swap(false, Relaxed) {
        stderr::warn_once(
            "CUPTI has failed, so kernels are off. Host and event timing go on.".into(),
        );
    }
    lock(&TRACKER).advance(dropped, reports(), if has_failed { GiveUp::All } else { GiveUp::None });

    let Ok(mut kept) = SUBSCRIBER.try_lock() else { return };
    if !is_on() {
        kept.take_if(|_| lock(&TRACKER).is_idle());
        return IS_SUBSCRIBED.store(kept.is_some(), SeqCst);
    }
    let (is_keeping, lent) = (IS_KEEPING_RECORDS.load(Relaxed), buffers::state().lent_bytes);
    let wants_records = lent < if is_keeping { MOST_LENT_BYTES } else { MOST_LENT_BYTES / 2 };
    if let Some(subscriber) = &*kept
        && wants_records != is_keeping
    {
        IS_KEEPING_RECORDS.store(false, Relaxed);
        let _ = subscriber.keep_records(wants_records);
        if wants_records {
            // Some of the calls so far have no records, and must be settled in that knowledge.
            lock(&TRACKER).advance(0, Reports::CallsOnly, GiveUp::All);
            IS_KEEPING_RECORDS.store(true, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, mpsc};

    use super::*;
    use crate::engine::output::ProfilerInfo;

    #[test]
    fn waiting_for_nothing_takes_no_lock_that_a_fork_may_have_left_held() {
        let inbox = Inbox::new(Arc::new(ProfilerInfo::new(None, Some(|| 0))));
        let (done, returned) = mpsc::channel();
        buffers::while_locked(|| {
            thread::spawn(move || {
                wait(&inbox, inbox.awaited());
                done.send(())
            });
            assert_eq!(returned.recv_timeout(PATIENCE), Ok(()));
        });
    }
}
