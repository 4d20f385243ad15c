//! A *foreign* span is another library's: its label is known only at run time, and it has no guard.
//! A table finds each of that library's call sites by address, and the index of the site's *bucket*
//! in the table is the site's *number*.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use super::access;
use super::span::Span;
use super::thread::Ticket;
use crate::site::{Description, Mute, Site};
use crate::sys::{PerProcess, QuickMap, SPREAD, inside, lock};
use crate::text::OVERFLOW;

/// Bounds both the call sites of one table and the labels of all. The rest share the overflow row.
const MOST_SITES: usize = 4_096;
/// A table is at most half full, so that a look-up is one probe as a rule.
const BUCKETS: usize = 2 * MOST_SITES;
const OVERFLOW_BUCKET: u16 = BUCKETS as u16;

/// The call sites of one library. Finding a known one takes no lock.
pub struct ForeignSites {
    buckets: Box<[OnceLock<Bucket>]>,
    filled: AtomicUsize,
}

struct Bucket {
    address: usize,
    /// Absent if the library does not want it recorded.
    site: Option<&'static Interned>,
}

struct Interned(Site, Mute);

static OVERFLOW_SITE: Interned = Interned(Site::new(OVERFLOW, true, 1), Mute::new());

impl ForeignSites {
    pub fn new() -> Self {
        Self { buckets: (0..BUCKETS).map(|_| OnceLock::new()).collect(), filled: 0.into() }
    }

    /// The number of the call site at `address`, which is described the first time.
    #[inline]
    pub fn find(&self, address: usize, describe: impl Fn() -> Option<Description>) -> Option<u16> {
        let mut at = ((address as u64).wrapping_mul(SPREAD) >> 32) as usize;
        loop {
            at %= BUCKETS;
            match self.buckets[at].get() {
                Some(bucket) if bucket.address == address => return Some(at as u16),
                Some(_) => at += 1,
                None if self.filled.load(Relaxed) >= MOST_SITES => return Some(OVERFLOW_BUCKET),
                None if !self.fill(at, address, &describe) => return None,
                // Another thread may have got there first, so the bucket is looked at again.
                None => {}
            }
        }
    }

    /// Returns false inside devspan, where no site can be added.
    #[cold]
    fn fill(&self, at: usize, address: usize, describe: &dyn Fn() -> Option<Description>) -> bool {
        let fill = || {
            if self.buckets[at].set(Bucket { address, site: describe().map(intern) }).is_ok() {
                self.filled.fetch_add(1, Relaxed);
            }
        };
        inside::run(fill).is_some()
    }

    /// Opens a span at the call site `number`, until this thread calls `exit` with the same `id`.
    #[inline]
    pub fn enter(&self, number: u16, id: u64) {
        let site = match self.buckets.get(usize::from(number)) {
            Some(bucket) => bucket.get().and_then(|bucket| bucket.site),
            None => Some(&OVERFLOW_SITE),
        };
        if let Some(Interned(site, mute)) = site {
            // Kept even if nothing is recorded, or its exit would close an outer span of `id`.
            let token = Span::enter(site, mute).into_token();
            access::with(|thread| thread.keep_token(self.ticket(id), token));
        }
    }

    /// Closes this thread's latest span of `id`, if it has one.
    #[inline]
    pub fn exit(&self, id: u64) {
        drop(Span::of(access::with(|thread| thread.take_token(self.ticket(id))).flatten()));
    }

    /// Two libraries may use the same IDs.
    fn ticket(&self, id: u64) -> Ticket {
        (self.buckets.as_ptr().addr(), id)
    }
}

/// Lanes keep sites for good, so they are never freed, and all tables share them.
fn intern(description: Description) -> &'static Interned {
    static ALL: PerProcess<Mutex<QuickMap<Description, &Interned>>> = PerProcess::fresh();
    let mut all = lock(&ALL);
    if all.len() >= MOST_SITES && !all.contains_key(&description) {
        return &OVERFLOW_SITE;
    }
    all.entry(description).or_insert_with_key(|Description { label, host_only }| {
        Box::leak(Box::new(Interned(Site::new(label.clone().leak(), *host_only, 1), Mute::new())))
    })
}
