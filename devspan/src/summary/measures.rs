//! `Measures` has everything that is counted for a set of calls. A part, a row and a node of the
//! tree each have one.

use alloc::boxed::Box;
use core::ops::{Deref, DerefMut};

use super::activity::Activity;
use super::call::Slowest;
use super::histogram::add_each;
use super::lag::{RawLag, Verdict};
use super::stats::{Stats, narrow};
use super::threads::{CpuTime, Jobs};
use super::untimed::{Reason, Untimed};

/// The figures of a set of calls. Two sets merge without loss.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Measures {
    pub calls: u64,
    pub host: Option<Stats>,
    /// An estimate of the nanoseconds that devspan spent on these calls.
    pub overhead: u64,
    /// By host time.
    pub slowest: Slowest,
    pub details: LazyDetails,
}

/// The figures that a plain span on the host does not have.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Details {
    pub device: Option<Stats>,
    /// The time inside the polls of futures.
    pub busy: Option<Stats>,
    pub cancelled: u64,
    /// The calls that asked for device time.
    pub asked: u64,
    /// Indexed by [`Reason`]. Pending calls are not stored: they are what is left of `asked`.
    pub lost: [u64; Reason::ALL.len()],
    /// The calls whose device time was taken by making the host wait.
    pub synchronised: u64,
    pub lag: RawLag,
    /// Bytes, floating-point operations and items. A GPU fills a `u64` of operations in hours.
    pub work: [u128; 3],
    /// The part of `work` that `device` is the time of.
    pub device_work: [u128; 3],
    pub weight: Weight,
    pub earlier: Earlier,
    pub activity: Option<Box<Activity>>,
    pub cpu: CpuTime,
    pub jobs: Jobs,
}

/// Says how many calls each sampled call stands for. It is set to 0 when the estimate is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    /// The calls that their own `every` did not time.
    pub passed_over: u64,
    /// The timed calls that were recursive, and so stand only for themselves.
    pub recursive: u64,
}

/// The part of the host total that lies before the summary's start, and so has no share of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Earlier {
    pub time: u128,
    /// The calls that it comes from.
    pub calls: u64,
    /// The part of `time` that lies before the end of the warm-up.
    pub in_warmup: u128,
}

impl Earlier {
    /// Moves the summary's start back by `nanos`.
    pub fn extend_back(&mut self, nanos: u128) {
        self.time = self.time.saturating_sub(nanos.saturating_mul(self.calls.into()));
    }

    pub fn merge(&mut self, other: Self) {
        add_fields!(self, other => time, calls, in_warmup);
    }
}

/// [`Details`] that are allocated when first borrowed mutably. They would be four fifths of each
/// row, and the cost of a read-out follows the size of its rows.
#[derive(Clone, Debug, Default, Eq)]
pub struct LazyDetails(Option<Box<Details>>);

impl Measures {
    /// `mem::take`, without its two calls of `memcpy`.
    #[inline(always)]
    pub fn take(&mut self) -> Self {
        let (slowest, details) = (core::mem::take(&mut self.slowest), self.details.0.take());
        Self { host: self.host.take(), slowest, details: LazyDetails(details), ..*self }
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        add_fields!(self, other => calls, overhead);
        Stats::merge(&mut self.host, &other.host);
        self.slowest.merge(&other.slowest);
        if let Some(more) = &other.details.0 {
            self.details.merge(more);
        }
    }

    pub fn untimed(&self) -> Untimed {
        let mut untimed = Untimed(self.details.lost);
        let timed = self.details.device.as_ref().map_or(0, Stats::count);
        let resolved = untimed.total().saturating_add(timed);
        untimed.0[Reason::Pending as usize] = self.details.asked.saturating_sub(resolved);
        untimed
    }

    /// Whether the host total leaves out some of the calls, none of which was sampled.
    pub fn host_is_partial(&self) -> bool {
        // A replay of a graph is a call that takes no host time.
        let partial = self.details.device.as_ref().map_or(0, Stats::count)..self.calls;
        self.host.as_ref().is_some_and(|it| !it.is_estimate() && partial.contains(&it.count()))
    }

    /// In nanoseconds.
    pub fn cpu(&self) -> Option<u128> {
        let (Stats(host), cpu) = (self.host.as_ref()?, self.details.cpu);
        (cpu.calls > 0).then(|| cpu.time.saturating_add(cpu.passed_over).min(host.total))
    }

    /// Whether the CPU time leaves out some of the calls.
    pub fn cpu_is_partial(&self) -> bool {
        let (timed, calls) = (self.host.as_ref().map_or(0, Stats::count), self.details.cpu.calls);
        calls > 0 && (calls < timed || self.host_is_partial())
    }

    /// Whether the device total leaves out some of the calls.
    pub fn device_is_partial(&self) -> bool {
        self.details.device.as_ref().is_some_and(|device| {
            let estimated = if device.is_estimate() { self.untimed().skipped() } else { 0 };
            device.count().saturating_add(estimated) < self.calls
        })
    }

    /// The part of the host total that lies before the period, if that is over 1% of it.
    pub fn earlier(&self) -> Option<u128> {
        Some(self.details.earlier.time)
            .filter(|&time| self.host.as_ref().is_some_and(|host| time > host.0.total / 100))
    }

    /// Whether its work took longer than its stream did, and so cannot all have been on that
    /// stream.
    pub fn used_another_stream(&self) -> bool {
        let Details { device: Some(device), activity: Some(activity), .. } = &*self.details else {
            return false;
        };
        // Events and records are not exact to more than this.
        let leeway = device.0.total / 10 + 2_000 * u128::from(device.count());
        let is_whole = !self.device_is_partial() && !device.is_estimate();
        is_whole && activity.active().as_nanos() > device.0.total.saturating_add(leeway)
    }

    /// Completes its activity with what is known of its calls, once all its parts are merged.
    pub(super) fn settle_activity(&mut self) {
        let (calls, host) = (self.calls, self.host.as_ref().map_or(0, |it| narrow(it.0.total)));
        if let Some(Details { activity: Some(activity), .. }) = self.details.if_any() {
            let sums = &mut activity.0.sums;
            sums.doubts = sums.doubts.max((sums.watched < calls).into());
            sums.take_in_carried_idle(host);
        }
    }

    pub fn verdict(&self) -> Option<Verdict> {
        let Stats(device) = self.details.device.as_ref()?;
        self.details.lag.verdict(device.count, device.sum)
    }

    /// The times of the host, of polls and of the device.
    pub fn all_stats(&self) -> impl Iterator<Item = &Stats> {
        [&self.host, &self.details.busy, &self.details.device].into_iter().flatten()
    }

    /// What rows are sorted by: the largest of the host total, the device total and the active
    /// time.
    pub fn larger_total(&self) -> u128 {
        let total = |stats: &Option<Stats>| stats.as_ref().map_or(0, |stats| stats.0.total);
        let host = total(&self.host);
        let Some(details) = &self.details.0 else { return host };
        let active = details.activity.as_ref().map_or(0, |it| it.active().as_nanos());
        host.max(total(&details.device)).max(active)
    }
}

impl Details {
    const NONE: Self = Self {
        device: None,
        busy: None,
        cancelled: 0,
        asked: 0,
        lost: [0; Reason::ALL.len()],
        synchronised: 0,
        lag: RawLag { calls: 0, at_start: 0, at_end: 0, votes: [0; 3], voted_time: [0; 3] },
        work: [0; 3],
        device_work: [0; 3],
        weight: Weight { passed_over: 0, recursive: 0 },
        earlier: Earlier { time: 0, calls: 0, in_warmup: 0 },
        activity: None,
        cpu: CpuTime { calls: 0, time: 0, passed_over: 0 },
        jobs: Jobs(alloc::vec::Vec::new()),
    };

    pub fn merge(&mut self, other: &Self) {
        Stats::merge(&mut self.device, &other.device);
        Stats::merge(&mut self.busy, &other.busy);
        add_fields!(self, other => cancelled, asked, synchronised);
        add_each(&mut self.lost, &other.lost);
        self.lag.merge(&other.lag);
        add_work(&mut self.work, other.work);
        add_work(&mut self.device_work, other.device_work);
        add_fields!(self.weight, other.weight => passed_over, recursive);
        self.earlier.merge(other.earlier);
        self.cpu.merge(other.cpu);
        self.jobs.merge(&other.jobs);
        Activity::merge(&mut self.activity, other.activity.as_deref());
    }
}

impl LazyDetails {
    /// Borrows them mutably without allocating.
    pub fn if_any(&mut self) -> Option<&mut Details> {
        self.0.as_deref_mut()
    }

    /// The memory that it owns, histograms aside.
    pub fn heap_bytes(&self) -> usize {
        self.0.as_deref().map_or(0, size_of_val)
    }
}

impl From<Details> for LazyDetails {
    fn from(details: Details) -> Self {
        Self((details != Details::NONE).then(|| Box::new(details)))
    }
}

impl Deref for LazyDetails {
    type Target = Details;

    fn deref(&self) -> &Details {
        static NONE: Details = Details::NONE;
        self.0.as_deref().unwrap_or(&NONE)
    }
}

impl DerefMut for LazyDetails {
    #[inline]
    fn deref_mut(&mut self) -> &mut Details {
        self.0.get_or_insert_default()
    }
}

impl Drop for LazyDetails {
    /// Most rows have none, and are spared the call.
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn free(_: Box<Details>) {}
        if let Some(details) = self.0.take() {
            free(details);
        }
    }
}

impl PartialEq for LazyDetails {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

pub fn add_work(sums: &mut [u128; 3], more: [impl Into<u128>; 3]) {
    let more = more.map(Into::into);
    if more[0] | more[1] | more[2] != 0 {
        for (sum, more) in sums.iter_mut().zip(more) {
            *sum = sum.saturating_add(more);
        }
    }
}
