//! CUPTI writes its records into buffers that it borrows from devspan. This lends them, numbered in
//! order, and reads the records from those that come back.
//!
//! CUPTI reserves a record's place during the launch, and keeps a buffer until all work in it has
//! finished. So once every buffer that was lent before some moment is back, all launches before
//! that moment have their records.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};
use std::{mem, ptr};

use super::kernel_names::KernelNames;
use super::{Cupti, Record, abi};
use crate::backend::cuda::Raw;
use crate::sys::{QuickMap, inside, with_lock};

/// While launches go on, only a full buffer comes back. So buffers are sized to fill in about this
/// time,
const FILL_TIME: Duration = Duration::from_millis(20);
/// between these numbers of records.
const FEWEST_RECORDS: usize = 1;
const MOST_RECORDS: usize = 128;
const SMALLEST_BUFFER: usize = 4 << 10;
/// How many buffers of the largest size are kept for reuse. They are cleared when they come back,
/// so the launching thread need not do it.
const MOST_SPARE: usize = 16;
/// Records that nobody has taken are dropped past this many.
const MOST_DELIVERED: usize = 1 << 18;

static POOL: LazyLock<Mutex<Pool>> = LazyLock::new(Mutex::default);
static NAMES: LazyLock<Mutex<KernelNames>> = LazyLock::new(Mutex::default);
/// The thread to wake when there is something to take.
pub static READER: OnceLock<Thread> = OnceLock::new();

#[derive(Default)]
struct Pool {
    lent: BTreeMap<u64, Vec<u64>>,
    numbers: QuickMap<usize, u64>,
    spare: Vec<Vec<u64>>,
    state: State,
    /// The buffers below this number are no longer waited for.
    abandoned: u64,
    latest: Option<(Instant, usize)>,
    delivered: Vec<Record>,
    dropped: u64,
}

#[derive(Clone, Copy, Default)]
pub struct State {
    /// The number of the next buffer.
    pub next: u64,
    /// All buffers below this number are back, or abandoned.
    pub returned: u64,
    /// Whether one that was abandoned is still out.
    pub has_stragglers: bool,
    pub lent_bytes: usize,
}

pub fn state() -> State {
    with_lock(&POOL, |pool| pool.state())
}

/// Moves the delivered records into `records`. Gives the state that goes with them, and how many
/// found no room.
pub fn take(records: &mut Vec<Record>) -> (State, u64) {
    with_lock(&POOL, |pool| {
        records.append(&mut pool.delivered);
        (pool.state(), mem::take(&mut pool.dropped))
    })
}

pub fn abandon_all() {
    with_lock(&POOL, |pool| pool.abandoned = pool.state.next);
}

#[cfg(test)]
pub fn while_locked<R>(act: impl FnOnce() -> R) -> R {
    with_lock(&POOL, |_| act())
}

pub fn wake_reader() {
    if let Some(reader) = READER.get() {
        reader.unpark();
    }
}

impl Pool {
    fn state(&self) -> State {
        let oldest = self.lent.range(self.abandoned..).next();
        let has_stragglers = self.lent.range(..self.abandoned).next().is_some();
        State { returned: oldest.map_or(self.state.next, |it| *it.0), has_stragglers, ..self.state }
    }
}

/// Lends CUPTI a buffer. It never refuses, since CUPTI before 12.9 would crash. The buffer is all
/// zeros, since CUPTI 13 could otherwise deliver its old records again.
pub(super) unsafe extern "system" fn request(
    buffer: &mut *mut u8,
    size: &mut usize,
    most: &mut usize,
) {
    let is_first = with_lock(&POOL, |pool| {
        let now = Instant::now();
        *most = match pool.latest {
            Some((then, records)) if now - then < FILL_TIME / 2 => MOST_RECORDS.min(2 * records),
            Some((then, records)) if now - then < FILL_TIME * 2 => records,
            Some((_, records)) => FEWEST_RECORDS.max(records / 4),
            None => 4 * FEWEST_RECORDS,
        };
        *size = SMALLEST_BUFFER.max(*most * abi::LONGEST_RECORD);
        let spare = pool.spare.pop_if(|spare| 8 * spare.len() == *size);
        let mut words = spare.unwrap_or_else(|| vec![0; *size / 8]);
        *buffer = words.as_mut_ptr().cast();
        pool.latest = Some((now, *most));
        pool.numbers.insert(buffer.addr(), pool.state.next);
        pool.lent.insert(pool.state.next, words);
        pool.state.next += 1;
        pool.state.lent_bytes += *size;
        pool.lent.len() == 1
    });
    if is_first {
        wake_reader();
    }
}

pub(super) unsafe extern "system" fn complete(
    _: Raw,
    _: u32,
    buffer: *mut u8,
    _: usize,
    valid: usize,
) {
    let Some(cupti) = Cupti::loaded() else { return };
    inside::mark(|| {
        let (mut starts, mut at) = (Vec::with_capacity(MOST_RECORDS), ptr::null());
        // SAFETY: CUPTI has just delivered the buffer, and `at` is null or its latest answer.
        let next = |at: &mut _| unsafe { cupti.cuptiActivityGetNextRecord(buffer, valid, at) };
        while valid > 0 && next(&mut at).is_ok() {
            starts.push(at);
        }
        let records: Vec<_> = with_lock(&NAMES, |names| {
            // SAFETY: they are the records of that buffer.
            starts.iter().filter_map(|&at| unsafe { Record::read(at, names) }).collect()
        });
        let mut words = with_lock(&POOL, |pool| {
            let words = pool.numbers.remove(&buffer.addr()).and_then(|it| pool.lent.remove(&it));
            pool.state.lent_bytes -= words.as_ref().map_or(0, |words| 8 * words.len());
            if pool.delivered.len() < MOST_DELIVERED {
                pool.delivered.extend(records);
            } else {
                pool.dropped += records.len() as u64;
            }
            words.unwrap_or_default()
        });
        if 8 * words.len() == MOST_RECORDS * abi::LONGEST_RECORD {
            words.fill(0);
            with_lock(&POOL, |pool| {
                if pool.spare.len() < MOST_SPARE {
                    pool.spare.push(words);
                }
            });
        }
    });
}
