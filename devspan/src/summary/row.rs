//! One label's line of a summary.

use core::time::Duration;

use super::activity::Activity;
use super::call::Call;
use super::lag::{Lag, Verdict};
use super::measures::Measures;
use super::stats::{Stats, duration};
use super::threads::Balance;
use super::untimed::Untimed;
use super::work::Work;
use crate::text::{Name, debug_by_methods};

/// The calls of one label, or of one key of a label.
#[derive(Clone, PartialEq, Eq)]
pub struct Row {
    pub(crate) name: Name,
    pub(crate) measures: Measures,
}

impl Row {
    /// The label, as it was written.
    pub fn label(&self) -> &str {
        &self.name.label
    }

    /// The value of the `key` option, as text.
    pub fn key(&self) -> Option<&str> {
        self.name.key.as_deref()
    }

    /// How many calls ended, timed or not.
    pub fn count(&self) -> u64 {
        self.measures.calls
    }

    /// The time that the calling threads spent between the two ends of the calls.
    pub fn host(&self) -> Option<&Stats> {
        self.measures.host.as_ref()
    }

    /// The time in which those threads ran, and neither waited nor were preempted. For a future,
    /// during its polls. It needs the `cpu` option or `DEVSPAN_CPU=1`, and is an estimate if the
    /// host total is.
    pub fn cpu(&self) -> Option<Duration> {
        self.measures.cpu().map(duration)
    }

    /// Whether [`cpu`](Self::cpu) leaves out some of the calls, such as those of a site without the
    /// option.
    pub fn cpu_is_partial(&self) -> bool {
        self.measures.cpu_is_partial()
    }

    /// How evenly its children were spread, if [`context`](crate::context()) took them to several
    /// threads.
    pub fn balance(&self) -> Option<Balance<'_>> {
        Some(Balance(&self.measures.details.jobs)).filter(|balance| balance.threads() > 1)
    }

    /// The three calls with the longest host time, longest first. Under sampling, of the timed
    /// ones.
    pub fn slowest(&self) -> &[Call] {
        self.measures.slowest.calls()
    }

    /// The time that the stream took between the two ends of the calls, idle time included.
    ///
    /// It leaves out the calls in [`untimed`](Self::untimed).
    pub fn device(&self) -> Option<&Stats> {
        self.measures.details.device.as_ref()
    }

    /// What was launched while this label was open on the launching thread, children included.
    ///
    /// It is absent for an interval, and while [kernels](crate::set_kernels) are off.
    pub fn activity(&self) -> Option<&Activity> {
        self.measures.details.activity.as_deref()
    }

    /// Whether the [`host`](Self::host) total leaves out some of the calls, as `>=` does in a
    /// table.
    pub fn host_is_partial(&self) -> bool {
        self.measures.host_is_partial()
    }

    /// Whether the [`device`](Self::device) total leaves out some of the calls.
    pub fn device_is_partial(&self) -> bool {
        self.measures.device_is_partial()
    }

    /// For futures, the time inside their polls. Their host time includes the waits in between.
    pub fn busy(&self) -> Option<&Stats> {
        self.measures.details.busy.as_ref()
    }

    /// How many of the calls were futures that were dropped before they completed.
    pub fn cancelled(&self) -> u64 {
        self.measures.details.cancelled
    }

    /// The sum and rate of the `bytes` option.
    pub fn bytes(&self) -> Option<Work> {
        Work::of(&self.measures, 0)
    }

    /// The sum and rate of the `flops` option.
    pub fn flops(&self) -> Option<Work> {
        Work::of(&self.measures, 1)
    }

    /// The sum and rate of the `items` option.
    pub fn items(&self) -> Option<Work> {
        Work::of(&self.measures, 2)
    }

    /// How many calls got their device time by making the host wait at both ends.
    pub fn synchronised(&self) -> u64 {
        self.measures.details.synchronised
    }

    /// An estimate of the host time that devspan spent on these calls, its children's aside. It
    /// includes the time in which recording their device events stalled, and that of reading them.
    pub fn overhead(&self) -> Duration {
        Duration::from_nanos(self.measures.overhead)
    }

    /// Whether devspan's cost is over 5% of the time of the timed calls. An estimate from those is
    /// as far off as they are.
    pub(crate) fn is_distorted(&self) -> bool {
        let is_complete = self.host().is_some() && self.untimed().pending() == 0;
        let measured = |Stats(raw): &Stats| if raw.is_estimate { raw.sum } else { raw.total };
        let times = [self.host(), self.device()].into_iter().flatten().map(measured);
        let longer = times.chain(self.activity().map(|it| it.active().as_nanos())).max();
        is_complete && u128::from(self.measures.overhead) > longer.unwrap_or(0) / 20
    }

    /// The part of the host total that lies before the summary's start, if that is over 1% of it.
    pub(crate) fn earlier(&self) -> Option<Duration> {
        self.measures.earlier().map(duration)
    }

    /// The calls that asked for device time and have none.
    pub fn untimed(&self) -> Untimed {
        self.measures.untimed()
    }

    /// How far the device was behind the host, where the device can tell.
    pub fn lag(&self) -> Option<Lag> {
        (self.measures.details.lag.calls > 0).then_some(Lag(self.measures.details.lag))
    }

    /// What the lag says about these times. Mixed evidence gets no verdict.
    pub fn verdict(&self) -> Option<Verdict> {
        self.measures.verdict()
    }
}

debug_by_methods! { Row { label, key, count, host, device, untimed, .. } }
