//! A *profiler* is what its threads record into, together with the collector that reads it. This
//! module opens one, has the calls that read it, and closes it at its drop or at exit.
//!
//! Those calls wait, print and call listeners only outside the collector's lock.

use std::borrow::Cow;
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once, OnceLock, Weak};

use super::activity::{Awaited, service};
use super::collect::{Collector, Recipient, delivery, saving, timer, windows};
use super::model::{Clock, nvtx, switches};
use super::output::{ProfilerInfo, files};
use super::record::{IdleLanes, Lane, Recording};
use crate::backend::cuda;
use crate::error::{Error, ErrorKind};
use crate::format::table::Table;
use crate::summary::{Activity, DEFAULT_PREFIX, Summary};
use crate::sys::{
    PerProcess, QuickMap, inherit, inside, lock, process, push_weak, settings, stderr,
};

/// Keeps a profiler open. When the last one goes, what it has not delivered is printed.
pub type ProfilerRef = Arc<Profiler>;

/// Keeps the profiler of a future or an interval open. The global one is borrowed, or all threads would
/// write to its count.
pub type Held = Cow<'static, ProfilerRef>;

pub struct Profiler {
    pub recording: Arc<Recording>,
    pub collector: Arc<Mutex<Collector>>,
    idle_lanes: Arc<Mutex<IdleLanes<Lane>>>,
    pub is_closed: AtomicBool,
    /// The generation of the process that made it. A forked child has another.
    generation: u32,
}

static ALL: PerProcess<Mutex<Vec<Weak<Profiler>>>> = PerProcess::fresh();

struct Global {
    own: OnceLock<ProfilerRef>,
    /// In a forked child, the global profiler of the nearest ancestor that had one.
    inherited: Option<&'static ProfilerRef>,
}

static GLOBAL: PerProcess<Global> = PerProcess::new(|parents| Global {
    own: OnceLock::new(),
    inherited: parents.and_then(|it| it.own.get().or(it.inherited)),
});

static HAS_BEEN_ON: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn global() -> &'static ProfilerRef {
    let Global { own, inherited } = GLOBAL.get();
    own.get_or_init(|| {
        let profiler = Profiler::open(None, None, inherited.map(|it| &**it));
        // Until now it was counted as on, so that the first span would get here.
        switches::count_profiler(false);
        profiler
    })
}

/// The profiler of a lane of this process. Absent if the program has dropped it.
#[inline]
pub fn of(lane: &Lane) -> Option<Held> {
    let is_global = lane.recording.info.name.is_none();
    if is_global {
        return Some(Cow::Borrowed(global()));
    }
    Some(Cow::Owned(lane.owner.upgrade()?.downcast().ok()?))
}

/// Whether the program has ever had a profiler switched on, or will with its first span.
pub fn has_been_on() -> bool {
    set_up();
    *settings::STARTS_ON || HAS_BEEN_ON.load(Relaxed)
}

/// Fails in a process that cannot record, for a setting that would otherwise seem to be in force.
pub fn expect_recording() -> Result<(), Error> {
    let message = "this process was forked while devspan was setting up, and records nothing";
    if process::is_silent() { Err(Error::new(ErrorKind::Unsupported, message)) } else { Ok(()) }
}

pub fn new_profiler(name: &str, clock: Option<fn() -> u64>) -> Option<ProfilerRef> {
    inside::run(|| Profiler::open(Some(name), clock, None))
}

/// Gives `profiler`, or in a forked child its *heir*: an empty profiler with the same name and
/// settings.
#[inline]
pub fn in_this_process(profiler: &ProfilerRef) -> Cow<'_, ProfilerRef> {
    #[cold]
    fn heir(of: &Profiler) -> ProfilerRef {
        static HEIRS: PerProcess<Mutex<QuickMap<u64, ProfilerRef>>> = PerProcess::fresh();
        let ProfilerInfo { id, name: Some(name), own_clock, .. } = &*of.recording.info else {
            return Arc::clone(global());
        };
        let open = || Profiler::open(Some(name), *own_clock, Some(of));
        Arc::clone(lock(&HEIRS).entry(*id).or_insert_with(open))
    }
    if profiler.is_inherited() && !process::is_silent() {
        return Cow::Owned(inside::mark(|| heir(profiler)));
    }
    Cow::Borrowed(profiler)
}

impl Profiler {
    fn open(name: Option<&str>, clock: Option<fn() -> u64>, parents: Option<&Self>) -> ProfilerRef {
        set_up();
        let info = ProfilerInfo::new(name, clock);
        let recording = Arc::new(Recording::new(info));
        let mut collector = Collector::new(Arc::clone(&recording));
        let warmup = inherit(parents.map(|it| &*it.collector), |it| it.iterations.warmup);
        collector.iterations.set_warmup(warmup.unwrap_or(*settings::WARMUP));
        let collector = Arc::new(Mutex::new(collector));
        let is_on = parents.map_or(*settings::STARTS_ON, |it| it.recording.is_wanted());
        if is_on {
            start_files();
        }
        recording.set_wanted(is_on);
        timer::add(&collector);
        let ((idle_lanes, is_closed), generation) = (Default::default(), process::generation());
        let profiler = Arc::new(Self { recording, collector, idle_lanes, is_closed, generation });
        push_weak(&mut lock(&ALL), &profiler);
        profiler
    }

    /// Whether it belongs to the parent of this forked process, whose threads may hold its locks.
    #[inline]
    pub fn is_inherited(&self) -> bool {
        self.generation != process::generation()
    }

    #[inline(always)]
    pub fn owns(&self, lane: &Lane) -> bool {
        std::ptr::addr_eq(self, lane.owner.as_ptr())
    }

    pub fn take_lane(self: &Arc<Self>) -> Box<Lane> {
        let idle = lock(&self.idle_lanes).take();
        let new = || {
            Lane::new(
                Arc::clone(&self.recording),
                Arc::<Self>::downgrade(self),
                Arc::downgrade(&self.idle_lanes),
            )
        };
        idle.unwrap_or_else(|| Box::new(new()))
    }

    pub fn set_enabled(&self, is_on: bool) {
        if self.is_inherited() {
            return;
        }
        if is_on {
            HAS_BEEN_ON.store(true, Relaxed);
            inside::run(start_files);
        }
        if !self.recording.was_watched() || self.recording.is_wanted() == is_on {
            return self.recording.set_wanted(is_on);
        }
        self.with_collector(|collector| {
            collector.collect(None);
            self.recording.set_wanted(is_on);
            collector.note_who_records();
        });
    }

    /// Takes what the sources have. The thread must be inside devspan.
    pub fn collect_inside(&self) {
        lock(&self.collector).collect_unattended();
    }

    pub fn set_warmup(&self, iterations: u64) {
        self.with_collector(|collector| collector.iterations.set_warmup(iterations));
    }

    pub fn end_iteration(&self) -> Vec<Summary> {
        let caller = Some(Recipient::Caller);
        self.with_collector(|it| mem::take(&mut it.read(caller).publish(false).to_caller))
    }

    pub fn log_summary(&self, prefix: &str) {
        let log = Some(Recipient::Log(prefix.into()));
        print_lines(self.with_collector(|it| mem::take(&mut it.read(log).publish(false).to_log)));
    }

    pub fn take_summary(&self) -> Summary {
        let ended = self.with_collector(|collector| {
            let (ended, _) = collector.read(Some(Recipient::Waiter)).iterations.ended.back()?;
            let (number, is_pending, awaited) =
                (ended.number, ended.is_pending, ended.awaited.clone());
            Some((number, awaited, if is_pending { None } else { collector.take(number) }))
        });
        let Some((number, awaited, summary)) = ended else { return Summary::default() };
        summary.unwrap_or_else(|| {
            self.wait(Some(number), || awaited);
            self.with_collector(|collector| collector.take_after_wait(number).unwrap_or_default())
        })
    }

    pub fn totals(&self) -> Summary {
        self.with_collector(|collector| collector.read(None).totals())
    }

    pub fn flush(&self) {
        self.wait(None, || self.recording.inbox.awaited());
        inside::run(|| {
            cuda::ambient::release();
            cuda::drop_orphans();
        });
        print_lines(self.with_collector(|collector| {
            saving::write_all(collector);
            mem::take(&mut collector.delivery.to_log)
        }));
        inside::run(|| files::complete(false));
    }

    /// **Waits** for the device spans of `iteration`, or for all that have ended, and for the
    /// records of these driver `calls`.
    fn wait(&self, iteration: Option<u64>, calls: impl FnOnce() -> Awaited) {
        inside::run(|| {
            let calls = calls();
            for log in self.recording.logs.all() {
                log.wait(iteration);
            }
            service::wait(&self.recording.inbox, calls);
        });
    }

    /// Runs `act` under the collector's lock, and then calls the listeners. It gives the default
    /// instead if the thread is inside devspan already, or the process cannot record.
    fn with_collector<R: Default>(&self, act: impl FnOnce(&mut Collector) -> R) -> R {
        let done = inside::run(|| {
            let unused = lock(&self.idle_lanes).age();
            drop(unused);
            let mut collector = lock(&self.collector);
            let result = act(&mut collector);
            windows::publish(&mut collector, false);
            let delivery = &mut collector.delivery;
            delivery.windows.append(&mut delivery.to_takers);
            (result, mem::take(&mut delivery.windows))
        });
        let (result, summaries) = done.unwrap_or_default();
        delivery::deliver(summaries);
        result
    }

    /// Prints the lines not yet delivered, or the totals if nothing was ever read.
    fn close(&self) {
        if self.is_inherited() || self.is_closed.swap(true, Relaxed) {
            return;
        }
        inside::run(|| service::close(&self.recording.inbox));
        let (totals, lines) = self.with_collector(|collector| {
            let totals = saving::close(collector);
            self.recording.set_watched(false);
            (totals, mem::take(&mut collector.delivery.to_log))
        });
        let mut shown = lines.iter().map(|(_, summary)| summary).flat_map(Summary::rows);
        let needs_a_flush = shown.any(|row| row.untimed().pending() > 0);
        print_lines(lines);
        self.recording.set_wanted(false);
        if needs_a_flush {
            stderr::warn_once(
                "some gpu times were pending at the end. devspan::flush() waits for them.".into(),
            );
        }
        if let Some(totals) = totals.filter(is_worth_printing) {
            let mut table = Table::tree(&totals);
            table.spans.title = table.spans.title.map(|title| format!("{DEFAULT_PREFIX} {title}"));
            stderr::print(table.text(stderr::columns()));
        }
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        self.close();
    }
}

/// A row with nothing but waits does not count: a program's clean-up makes one, outside every span.
fn is_worth_printing(summary: &Summary) -> bool {
    let has_run = |it: &Activity| it.launches() > 0 || it.lost() > 0;
    summary.rows().iter().any(|row| row.count() > 0 || row.activity().is_none_or(has_run))
        || summary.events().next().is_some()
        || !summary.open().is_empty()
}

fn print_lines(lines: Vec<(String, Summary)>) {
    for (prefix, summary) in lines {
        stderr::print(summary.line(&prefix));
    }
}

fn start_files() {
    if files::start() {
        timer::note_files();
    }
}

/// Does what a process does once, so that a forked child finds none of it half done.
pub fn set_up() {
    static DONE: Once = Once::new();
    if !DONE.is_completed() {
        process::setting_up(|| {
            DONE.call_once(|| {
                process::after_fork(switches::start_again);
                process::after_fork(service::forget);
                process::at_exit(close_all);
                let _ = (
                    *settings::STARTS_ON,
                    *settings::WARMUP,
                    *settings::TAKES_CPU,
                    settings::rank(),
                );
                let _ = (Clock::system(), nvtx::is_attached(), cuda::ambient::is_set());
            });
        });
    }
}

pub fn all() -> Vec<ProfilerRef> {
    inside::run(|| lock(&ALL).iter().filter_map(Weak::upgrade).collect()).unwrap_or_default()
}

extern "C" fn close_all() {
    process::note_exiting();
    for profiler in &all() {
        profiler.close();
    }
    inside::run(|| files::complete(true));
}
