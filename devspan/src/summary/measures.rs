//! Everything that is counted for a set of calls.

use super::lag::RawLag;
use super::stats::Stats;
use super::untimed::{Reason, Untimed};

/// The figures of a set of calls. Two sets merge without loss.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Measures {
    pub calls: u64,
    pub host: Option<Stats>,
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
    /// An estimate of the nanoseconds that devspan spent on these calls.
    pub overhead: u64,
}

impl Measures {
    pub fn merge(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        Stats::merge(&mut self.host, &other.host);
        Stats::merge(&mut self.busy, &other.busy);
        self.cancelled = self.cancelled.saturating_add(other.cancelled);
        self.overhead = self.overhead.saturating_add(other.overhead);
        add_work(&mut self.work, other.work);
        Stats::merge(&mut self.device, &other.device);
        self.asked = self.asked.saturating_add(other.asked);
        super::add_each(&mut self.lost, &other.lost);
        self.synchronised = self.synchronised.saturating_add(other.synchronised);
        self.lag.merge(&other.lag);
        add_work(&mut self.device_work, other.device_work);
    }

    pub fn untimed(&self) -> Untimed {
        let mut untimed = Untimed(self.lost);
        let settled = untimed.total().saturating_add(self.device.as_ref().map_or(0, Stats::count));
        untimed.0[Reason::Pending as usize] = self.asked.saturating_sub(settled);
        untimed
    }

    /// Whether the host total leaves out some of the calls, none of which was sampled.
    pub fn host_is_partial(&self) -> bool {
        // A replay of a graph is a call that takes no host time.
        let timed_on_device = self.device.as_ref().map_or(0, Stats::count);
        self.host.as_ref().is_some_and(|host| {
            !host.is_estimate() && (timed_on_device..self.calls).contains(&host.count())
        })
    }

    /// Whether the device total leaves out some of the calls.
    pub fn device_is_partial(&self) -> bool {
        self.device.as_ref().is_some_and(|device| {
            let estimated = if device.is_estimate() { self.untimed().skipped() } else { 0 };
            device.count().saturating_add(estimated) < self.calls
        })
    }

    /// What rows are sorted by: the larger of the host and the device total.
    pub fn weight(&self) -> u64 {
        Self::weight_of([self])
    }

    /// The weight that `all` would have if merged.
    pub fn weight_of<'a>(all: impl IntoIterator<Item = &'a Self>) -> u64 {
        let total = |stats: &Option<Stats>| stats.as_ref().map_or(0, |stats| stats.0.total);
        let mut sums = [0; 2];
        all.into_iter()
            .for_each(|one| super::add_each(&mut sums, &[total(&one.host), total(&one.device)]));
        sums[0].max(sums[1])
    }
}

pub fn add_work(sums: &mut [u128; 3], more: [impl Into<u128>; 3]) {
    sums.iter_mut().zip(more).for_each(|(sum, more)| *sum = sum.saturating_add(more.into()));
}
