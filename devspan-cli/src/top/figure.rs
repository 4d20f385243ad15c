//! A *figure* is a numeric column of the tree, such as p99. The tree can be sorted by one, which
//! its sparklines then show.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use devspan::__raw as raw;
use devspan::{Row, Stats};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Figure {
    Calls,
    #[default]
    Host,
    P50,
    P99,
    Max,
    #[value(alias = "device")]
    Gpu,
    Active,
}

/// Whose quantiles and maximum are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Clock {
    #[default]
    Host,
    #[value(alias = "device")]
    Gpu,
}

/// Stands for one place in the tree, in all summaries of a profiler.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place(u64);

/// Each figure of a row on each clock: rates a second, or seconds. Unknown ones are 0.
pub struct Values([[f32; 7]; 2]);

impl Figure {
    pub const ALL: [Self; 7] =
        [Self::Calls, Self::Host, Self::P50, Self::P99, Self::Max, Self::Gpu, Self::Active];

    pub fn title(self, clock: Clock) -> String {
        let title = ["calls/s", "host", "p50", "p99", "max", "gpu", "active"][self as usize];
        let is_of_gpu = clock == Clock::Gpu && matches!(self, Self::P50 | Self::P99 | Self::Max);
        format!("{}{title}", if is_of_gpu { "gpu " } else { "" })
    }

    /// It has the marks of the library's table.
    pub fn cell(self, row: &Row, clock: Clock, wall: Duration) -> Option<String> {
        let marked = |stats: &Stats, is_partial| {
            format!("{}{}", if is_partial { ">=" } else { "" }, raw::total(stats))
        };
        match self {
            Self::Calls => self.value(row, clock, wall).map(raw::units::rate),
            Self::Host => Some(marked(row.host()?, row.host_is_partial())),
            Self::Gpu => Some(marked(row.device()?, row.device_is_partial())),
            Self::Active => row.activity().map(raw::active),
            Self::P50 | Self::P99 | Self::Max => self.time(row, clock).map(raw::units::time),
        }
    }

    /// Sums are for each second of `wall`, so that periods of unlike lengths compare.
    pub fn value(self, row: &Row, clock: Clock, wall: Duration) -> Option<f64> {
        let a_second = |sum: f64| (!wall.is_zero()).then(|| sum / wall.as_secs_f64());
        let seconds = || self.time(row, clock).map(|time| time.as_secs_f64());
        match self {
            Self::Calls => a_second(Some(row.count()).filter(|&count| count > 0)? as f64),
            Self::Host | Self::Gpu | Self::Active => a_second(seconds()?),
            Self::P50 | Self::P99 | Self::Max => seconds(),
        }
    }

    fn time(self, row: &Row, clock: Clock) -> Option<Duration> {
        let stats = if clock == Clock::Gpu { row.device() } else { row.host() };
        match self {
            Self::Calls => None,
            Self::Host => row.host().map(Stats::total),
            Self::P50 => Some(stats?.quantile(0.5)),
            Self::P99 => Some(stats?.quantile(0.99)),
            Self::Max => stats.map(Stats::max),
            Self::Gpu => row.device().map(Stats::total),
            Self::Active => row.activity().map(|activity| activity.active()),
        }
    }
}

impl Place {
    pub const ABOVE_SPANS: Self = Self(0);
    pub const ABOVE_INTERVALS: Self = Self(1);

    pub fn child(self, row: &Row) -> Self {
        Self::hashed((self, row.label(), row.key()))
    }

    /// That of `label[*]`, which stands below the tree.
    pub fn of_key_sum(label: &str) -> Self {
        Self::hashed(label)
    }

    fn hashed(identity: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        identity.hash(&mut hasher);
        Self(hasher.finish())
    }
}

impl Values {
    pub fn of(row: &Row, wall: Duration) -> Self {
        let on = |clock| Figure::ALL.map(|it| it.value(row, clock, wall).unwrap_or(0.0) as f32);
        Self([Clock::Host, Clock::Gpu].map(on))
    }

    pub fn get(&self, figure: Figure, clock: Clock) -> f32 {
        self.0[clock as usize][figure as usize]
    }
}
