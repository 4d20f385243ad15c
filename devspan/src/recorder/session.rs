//! One profiler: what its lanes and readers share, and how long that lives.

use std::prelude::rust_2024::*;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, Once, Weak};

use super::clock::Clock;
use super::lane::Lane;
use super::mailbox::Mailbox;
use super::output::{self, Source};
use super::reading::Ledger;
use super::tree::Tree;
use super::{control, thread};
use crate::summary::event::Events;
use crate::sys::{environment, lock, process};

/// Keeps a profiler open. When the last clone goes, what it still owes is printed.
#[derive(Clone)]
pub struct Recorder(Arc<Open>);

struct Open(Arc<Shared>);

/// Locks are taken in the order of the fields, with a mailbox's books after `roster`.
pub struct Shared {
    pub name: Option<Arc<str>>,
    pub clock: Clock,
    pub source: Arc<Source>,
    is_on: AtomicBool,
    is_closed: AtomicBool,
    pub ledger: Mutex<Ledger>,
    pub roster: Mutex<Roster>,
    pub tree: Arc<Mutex<Tree>>,
    /// What `monitoring` has recorded since the last read.
    pub events: Mutex<Events>,
    /// Lanes of threads that have ended. Reusing them bounds memory by the threads alive at once.
    #[allow(clippy::vec_box)] // They are handed out as boxes.
    idle_lanes: Mutex<Vec<Box<Lane>>>,
}

#[derive(Default)]
pub struct Roster {
    pub mailboxes: Vec<Arc<Mailbox>>,
    /// The open iteration, where a new lane can see it without waiting for the ledger.
    pub iteration: u64,
}

static ALL: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

impl Recorder {
    pub(super) fn global() -> &'static Self {
        static GLOBAL: LazyLock<Recorder> = LazyLock::new(|| {
            let recorder = Recorder::open(None, Clock::system());
            // Until now it was counted as on, so that the first span would get here.
            control::count_profiler(false);
            recorder
        });
        &GLOBAL
    }

    /// The profiler of this thread's spans. Absent in a forked child and inside the recorder.
    pub fn current() -> Option<Self> {
        thread::with_locks(|thread| thread.recorder().clone())
    }

    pub fn new(name: &str, clock: Option<fn() -> u64>) -> Option<Self> {
        thread::with_locks(|_| {
            Self::open(Some(name.into()), clock.map_or_else(Clock::system, Clock::of_nanos))
        })
    }

    fn open(name: Option<Arc<str>>, clock: Clock) -> Self {
        static STARTS_ON: LazyLock<bool> = LazyLock::new(|| {
            environment::read("DEVSPAN", environment::SWITCH, environment::switch) != Some(false)
        });
        static HOOKS: Once = Once::new();
        HOOKS.call_once(|| {
            process::watch();
            process::after_fork(control::switch_all_off);
            process::at_exit(close_all);
        });
        if *STARTS_ON {
            output::start();
        }
        let (ledger, tree) = (Ledger::new(clock), Arc::new(Mutex::new(Tree::new())));
        let shared = Arc::new(Shared {
            source: Arc::new(Source::new(name.clone(), Arc::clone(&tree), clock, ledger.opened_at)),
            name,
            clock,
            is_on: AtomicBool::new(false),
            is_closed: AtomicBool::new(false),
            ledger: Mutex::new(ledger),
            roster: Mutex::default(),
            tree,
            events: Mutex::default(),
            idle_lanes: Mutex::default(),
        });
        shared.switch(*STARTS_ON);
        let mut all = lock(&ALL);
        if all.len() == all.capacity() {
            all.retain(|shared| shared.strong_count() > 0);
        }
        all.push(Arc::downgrade(&shared));
        Self(Arc::new(Open(shared)))
    }

    pub(super) fn shared(&self) -> &Arc<Shared> {
        &self.0.0
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn set_enabled(&self, is_on: bool) {
        if is_on {
            thread::with_locks(|_| output::start());
        }
        self.shared().switch(is_on);
    }
}

impl Shared {
    pub fn is_on(&self) -> bool {
        self.is_on.load(Relaxed)
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    fn switch(&self, is_on: bool) {
        if !process::is_forked() && self.is_on.swap(is_on, Relaxed) != is_on {
            control::count_profiler(is_on);
        }
    }

    pub fn add_mailbox(&self) -> Arc<Mailbox> {
        let mut roster = lock(&self.roster);
        let mailbox = Arc::new(Mailbox::new(roster.iteration));
        roster.mailboxes.push(Arc::clone(&mailbox));
        mailbox
    }

    pub fn take_lane(self: &Arc<Self>) -> Box<Lane> {
        let idle = lock(&self.idle_lanes).pop();
        idle.unwrap_or_else(|| Box::new(Lane::new(Arc::clone(self))))
    }

    pub fn put_lane(&self, lane: Box<Lane>) {
        let mut idle = lock(&self.idle_lanes);
        if !self.is_closed() {
            idle.push(lane);
        }
    }

    fn close(&self) {
        if !self.is_closed.swap(true, Relaxed) {
            self.switch(false);
            self.print_last_words();
            // Lanes point back here, so these would never be freed.
            thread::with_locks(|_| lock(&self.idle_lanes).clear());
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.0.close();
    }
}

pub fn all() -> Vec<Arc<Shared>> {
    thread::with_locks(|_| lock(&ALL).iter().filter_map(Weak::upgrade).collect())
        .unwrap_or_default()
}

extern "C" fn close_all() {
    process::note_exiting();
    all().iter().for_each(|shared| shared.close());
    thread::with_locks(|_| output::close());
}
