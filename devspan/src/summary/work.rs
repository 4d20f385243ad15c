//! Amounts of work and their rates.

use super::measures::Measures;

/// The sum of a row's `bytes`, `flops` or `items` option.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Work {
    total: u128,
    per_second: Option<f64>,
}

impl Work {
    /// The sum over all calls.
    pub fn total(&self) -> u128 {
        self.total
    }

    /// The rate, by device time where the calls asked for that, and by host time otherwise.
    ///
    /// It is absent while no such call has a device time: the time of a launch gives no rate.
    pub fn per_second(&self) -> Option<f64> {
        self.per_second
    }

    pub(super) fn of(measures: &Measures, kind: usize) -> Option<Self> {
        let (done, time) = match measures.details.asked {
            0 if measures.host_is_partial() => (0, &None),
            0 => (measures.details.work[kind], &measures.host),
            _ => (measures.details.device_work[kind], &measures.details.device),
        };
        let seconds = time.as_ref().map(|time| time.total().as_secs_f64());
        let per_second =
            seconds.filter(|&seconds| seconds > 0.0).map(|seconds| done as f64 / seconds);
        (measures.details.work[kind] > 0)
            .then_some(Self { total: measures.details.work[kind], per_second })
    }
}
