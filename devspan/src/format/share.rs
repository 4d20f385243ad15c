//! The `share` and `gpu share` columns: a row's host or device total as a part of the time that its
//! summary covers.

use alloc::collections::{BTreeMap, BTreeSet};
use core::time::Duration;

use crate::summary::{Row, Summary, duration};
use crate::text::Name;

pub struct Shares<'a> {
    summary: &'a Summary,
    intervals: BTreeSet<&'a Name>,
    /// While the host runs ahead, an iteration takes longer on a stream than on the host.
    device_period: Duration,
}

impl<'a> Shares<'a> {
    pub fn new(summary: &'a Summary) -> Self {
        let (paths, mut covered) = (&summary.layout().paths, summary.heading.stream_time);
        let (mut streams, mut needs_sums) = (BTreeMap::<_, Duration>::new(), covered.is_zero());
        for (index, measures) in summary.parts().filter(|(it, _)| !paths[it.path].is_interval) {
            let Some(device) = &measures.details.device else { continue };
            let began_earlier = measures.earlier().is_some();
            if began_earlier {
                covered = covered.saturating_sub(device.self_time());
            } else {
                let sum = streams.entry(&index.stream).or_default();
                *sum = sum.saturating_add(device.self_time());
            }
            needs_sums |= began_earlier || device.is_estimate();
        }
        // The covered time lacks the calls that sampling passed over, and older files do not have
        // it.
        let sums = streams.into_values().filter(|_| needs_sums);
        let device_period = sums.fold(summary.wall().max(covered), Duration::max);
        let intervals = paths.iter().filter(|it| it.is_interval).map(|it| &it.name).collect();
        Self { summary, intervals, device_period }
    }

    pub fn host(&self, row: &Row) -> Option<f64> {
        let (host, threads) = (row.host()?, self.summary.heading.threads);
        let inside = duration(host.0.total.saturating_sub(row.measures.details.earlier.time));
        let share = ratio(inside, self.summary.wall())?;
        // An estimate may be too high, but threads cannot have spent more time than they had.
        let may_overlap = row.busy().is_some() || self.intervals.contains(&row.name);
        let is_bounded = host.is_estimate() && threads > 0 && !may_overlap;
        Some(if is_bounded { share.min(threads.into()) } else { share })
    }

    /// Of a call that began earlier, it is not known how much ran on the device within the period.
    pub fn device(&self, row: &Row) -> Option<f64> {
        ratio(row.device().filter(|_| row.earlier().is_none())?.total(), self.device_period)
    }
}

fn ratio(part: Duration, whole: Duration) -> Option<f64> {
    (!whole.is_zero()).then(|| part.div_duration_f64(whole))
}
