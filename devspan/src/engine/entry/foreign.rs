//! A *foreign* span is another library's: its label is known only at run time, and it has no guard.
//! A table finds each of that library's call sites by address, and gives it a *number*.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU16, AtomicUsize};
use std::sync::{Mutex, OnceLock};

use super::access;
use super::span::Span;
use super::thread::Thread;
use super::tickets::{self, Ticket};
use crate::engine::model::Token;
use crate::site::{Description, Mute, Site};
use crate::sys::{PerProcess, QuickMap, SPREAD, inside, lock};
use crate::text::OVERFLOW;

/// Bounds both the call sites of one table and the labels of all. The rest share the overflow row.
const MOST_SITES: usize = 4_096;
/// A table is at most half full, so that a look-up is one probe as a rule.
const BUCKETS: usize = 2 * MOST_SITES;
const OVERFLOW_NUMBER: u16 = MOST_SITES as u16;
const FREE: u16 = u16::MAX;

/// The call sites of one library. Finding a known one takes no lock.
pub struct ForeignSites {
    /// Each is `FREE`, or the number of a call site.
    buckets: Box<[AtomicU16]>,
    /// By number. Only one thread sets each, so none ever waits, as a forked child would for good.
    known: Box<[OnceLock<CallSite>]>,
    next_number: AtomicUsize,
}

struct CallSite {
    address: usize,
    /// Absent if the library does not want it recorded.
    site: Option<&'static Interned>,
}

struct Interned(Site, Mute);

static OVERFLOW_SITE: Interned = Interned(Site::new(OVERFLOW, true, 1), Mute::new());

impl ForeignSites {
    pub fn new() -> Self {
        Self {
            buckets: (0..BUCKETS).map(|_| FREE.into()).collect(),
            known: (0..MOST_SITES).map(|_| OnceLock::new()).collect(),
            next_number: 0.into(),
        }
    }

    /// The number of the call site at `address`, which is described the first time.
    #[inline]
    pub fn find(&self, address: usize, describe: impl Fn() -> Option<Description>) -> Option<u16> {
        let mut at = ((address as u64).wrapping_mul(SPREAD) >> 32) as usize;
        loop {
            at %= BUCKETS;
            let number = self.buckets[at].load(Acquire);
            match self.call_site(number) {
                Some(known) if known.address == address => return Some(number),
                Some(_) => at += 1,
                None if self.next_number.load(Relaxed) >= MOST_SITES => {
                    return inside::run(&describe)?.map(|_| OVERFLOW_NUMBER);
                }
                // Another thread may have got there first, so the bucket is looked at again.
                None => inside::run(|| self.fill(at, address, &describe))?,
            }
        }
    }

    #[cold]
    fn fill(&self, at: usize, address: usize, describe: &dyn Fn() -> Option<Description>) {
        let (site, number) = (describe().map(intern), self.next_number.fetch_add(1, Relaxed));
        if let Some(known) = self.known.get(number) {
            known.get_or_init(|| CallSite { address, site });
            let _ = self.buckets[at].compare_exchange(FREE, number as u16, AcqRel, Relaxed);
        }
    }

    /// Opens a span at the call site `number`, until `exit` is called with the same `id`.
    #[inline]
    pub fn enter(&self, number: u16, id: u64) {
        if let Some(Interned(site, mute)) = self.site(number) {
            if tickets::any_has_strayed()
                && access::with_tickets(|it| it.may_have_strays()) != Some(false)
            {
                access::with_locks(Thread::abandon_strays);
            }
            // Kept even if nothing is recorded, or its exit would close an outer span of `id`.
            let (ticket, token) = (self.ticket(id), Span::enter(site, mute).into_token());
            if access::with_tickets(|it| it.keep_if_there_is_room(ticket, token)) != Some(true) {
                keep_slowly(ticket, token);
            }
        }
    }

    /// Closes this thread's latest span of `id`. If it has none, another thread may have one.
    #[inline]
    pub fn exit(&self, id: u64, number: impl FnOnce() -> Option<u16>) {
        match access::with_tickets(|it| it.take_if_latest(self.ticket(id))).flatten() {
            Some(token) => drop(Span::of(token)),
            None => self.exit_slowly(id, number),
        }
    }

    #[inline(never)]
    fn exit_slowly(&self, id: u64, number: impl FnOnce() -> Option<u16>) {
        match access::with(|thread| thread.tickets.take(self.ticket(id))) {
            Some(Some(token)) => drop(Span::of(token)),
            Some(None) if number().and_then(|number| self.site(number)).is_some() => {
                inside::run(|| tickets::report_stray(self.ticket(id)));
            }
            _ => {}
        }
    }

    #[inline]
    fn call_site(&self, number: u16) -> Option<&CallSite> {
        self.known.get(usize::from(number))?.get()
    }

    #[inline]
    fn site(&self, number: u16) -> Option<&'static Interned> {
        self.call_site(number).map_or(Some(&OVERFLOW_SITE), |known| known.site)
    }

    /// Two libraries may use the same IDs.
    fn ticket(&self, id: u64) -> Ticket {
        (self.buckets.as_ptr().addr(), id)
    }
}

#[inline(never)]
fn keep_slowly(ticket: Ticket, token: Option<Token>) {
    access::with(|thread| thread.keep_token(ticket, token));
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
