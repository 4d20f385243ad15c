//! The three clocks: host time, device time between a span's events, and the *active* time in which
//! its kernels and copies ran. Active time is known only in total, and not for single calls.

use std::ops::{Index, IndexMut};

use devspan::__raw::{ActivitySums, Measures, RawActivity, RawStats, RawSummary};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    Host,
    #[value(alias = "gpu")]
    Device,
    Active,
}

#[derive(Default, Serialize)]
pub struct ByClock<T> {
    pub host: T,
    pub device: T,
    pub active: T,
}

impl Clock {
    pub const ALL: [Self; 3] = [Self::Host, Self::Device, Self::Active];

    /// As the library's table calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Device => "gpu",
            Self::Active => "active",
        }
    }

    pub fn stats(self, measures: &Measures) -> Option<&devspan::Stats> {
        match self {
            Self::Host => measures.host.as_ref(),
            Self::Device => measures.details.device.as_ref(),
            Self::Active => None,
        }
    }

    pub fn raw_stats(self, measures: &Measures) -> Option<&RawStats> {
        self.stats(measures).map(|stats| &stats.0)
    }

    /// Whether the total leaves out some of the calls.
    pub fn is_partial(self, measures: &Measures) -> bool {
        match self {
            Self::Host => measures.host_is_partial(),
            Self::Device => measures.device_is_partial(),
            Self::Active => {
                measures.details.activity.is_some() && whole_activity(measures).is_none()
            }
        }
    }

    pub fn total(self, measures: &Measures) -> Option<u128> {
        match self {
            Self::Active => Some(measures.details.activity.as_ref()?.active().as_nanos()),
            _ => Some(self.raw_stats(measures)?.total),
        }
    }

    /// The total, if it stands for all the calls and is under 584 years. Only such totals can be compared.
    pub fn whole_total(self, measures: &Measures) -> Option<u64> {
        self.total(measures).filter(|_| !self.is_partial(measures))?.try_into().ok()
    }
}

/// Their activity, if it was on for all the calls and lacks nothing.
pub fn whole_activity(measures: &Measures) -> Option<&devspan::Activity> {
    let activity = measures.details.activity.as_deref()?;
    (!activity.is_partial() && activity.0.sums.watched >= measures.calls).then_some(activity)
}

/// A window can hold several iterations, and has the moments that they share only once.
fn as_one_period(mut sums: ActivitySums, line: &RawSummary) -> ActivitySums {
    if line.is_window {
        sums.join_iterations();
    }
    sums
}

/// What a GPU ran in one line of a run file.
#[derive(Clone, Copy)]
pub struct GpuWork {
    /// In nanoseconds.
    pub active: u64,
    pub launches: u64,
}

impl GpuWork {
    /// All of it, unless some is missing.
    pub fn of_line(line: &RawSummary) -> Option<Self> {
        let whole = line.activity.as_deref().filter(|whole| !whole.is_partial())?;
        Some(Self { active: as_one_period(whole.0.sums, line).active, launches: whole.launches() })
    }

    /// That of some `parts` of `line` together, unless some of it is missing.
    pub fn of_parts<'a>(
        parts: impl Iterator<Item = &'a Measures>,
        line: &RawSummary,
    ) -> Option<Self> {
        let (mut calls, mut sums) = (0u64, None::<ActivitySums>);
        for measures in parts {
            calls = calls.saturating_add(measures.calls);
            if let Some(activity) = &measures.details.activity {
                sums.get_or_insert_default().merge(&activity.0.sums);
            }
        }
        let sums = as_one_period(sums?, line);
        let sum = devspan::Activity(RawActivity { sums, ..RawActivity::default() });
        let active = sum.active().as_nanos().try_into().ok()?;
        let is_whole = !sum.is_partial() && sums.watched >= calls;
        is_whole.then_some(Self { active, launches: sum.launches() })
    }
}

impl<T> ByClock<T> {
    pub fn new(mut of: impl FnMut(Clock) -> T) -> Self {
        Self { host: of(Clock::Host), device: of(Clock::Device), active: of(Clock::Active) }
    }
}

impl<T> Index<Clock> for ByClock<T> {
    type Output = T;

    fn index(&self, clock: Clock) -> &T {
        match clock {
            Clock::Host => &self.host,
            Clock::Device => &self.device,
            Clock::Active => &self.active,
        }
    }
}

impl<T> IndexMut<Clock> for ByClock<T> {
    fn index_mut(&mut self, clock: Clock) -> &mut T {
        match clock {
            Clock::Host => &mut self.host,
            Clock::Device => &mut self.device,
            Clock::Active => &mut self.active,
        }
    }
}
