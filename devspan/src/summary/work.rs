//! The `bytes`, `flops` and `items` options of spans: their sum for a row, and their *rate* per
//! second of the time that those calls took.

use super::activity::Activity;
use super::lag::{NOISE_NANOS, Verdict};
use super::measures::Measures;

/// Two events with nothing between them are about this far apart.
const EMPTY_SPAN_NANOS: u128 = 3_000;

/// The sum of a row's `bytes`, `flops` or `items` option.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Work {
    total: u128,
    per_second: Option<f64>,
    share_of_peak: Option<f64>,
}

impl Work {
    /// The sum over all calls.
    pub fn total(&self) -> u128 {
        self.total
    }

    /// The rate: by active time where the calls launched work and all of it is known, else by
    /// device time where they asked for that, and by host time otherwise.
    ///
    /// It is absent while no such call has a device time: the time of a launch gives no rate. Nor
    /// does a device time that the span would also have if its work had gone to another stream.
    pub fn per_second(&self) -> Option<f64> {
        self.per_second
    }

    /// For bytes by active time, the rate as a share of what the card's memory can move.
    pub fn share_of_peak(&self) -> Option<f64> {
        self.share_of_peak
    }

    pub(super) fn of(measures: &Measures, kind: usize) -> Option<Self> {
        let details = &measures.details;
        let total = details.work[kind];
        let has_launched =
            |it: &&Activity| it.launches() > 0 || it.lost() > 0 || it.0.sums.captured > 0;
        let activity = details.activity.as_deref().filter(has_launched);
        // Otherwise the work and the time are not those of the same calls.
        let is_whole = |it: &&Activity| {
            !it.is_partial() && it.0.sums.captured == 0 && measures.earlier().is_none()
        };
        if let Some(activity) = activity.filter(is_whole).filter(|it| !it.active().is_zero()) {
            let (rate, peak) = (total as f64 / activity.active().as_secs_f64(), activity.0.peak);
            let share_of_peak = (kind == 0 && peak > 0).then(|| rate / peak as f64);
            return (total > 0).then_some(Self { total, per_second: Some(rate), share_of_peak });
        }
        let (done, time) = match details.asked {
            0 if activity.is_some() => (0, &None),
            0 if measures.host_is_partial() => (0, &None),
            0 => (total, &measures.host),
            _ if may_be_only_a_launch(measures) => (0, &None),
            _ => (details.device_work[kind], &details.device),
        };
        let seconds = time.as_ref().map_or(0.0, |time| time.total().as_secs_f64());
        let per_second = (seconds > 0.0).then(|| done as f64 / seconds);
        (total > 0).then_some(Self { total, per_second, share_of_peak: None })
    }
}

/// Whether a stream that ran none of the work would have given these device times.
fn may_be_only_a_launch(measures: &Measures) -> bool {
    let is_in_step = measures.verdict() == Some(Verdict::InStep);
    let least = if is_in_step { NOISE_NANOS.into() } else { EMPTY_SPAN_NANOS };
    let details = &measures.details;
    details.lag.calls > 0 && details.device.as_ref().is_some_and(|it| it.mean().as_nanos() < least)
}
