//! `--sort` and `--top`: the order of the rows in a list, and how many there are.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use devspan::__raw::{self as raw, ALL_KEYS, Name};
use devspan::{Activity, Row, Stats};

use crate::run::Profile;
use crate::run::clock::Clock;

#[derive(clap::Args)]
pub struct Order {
    /// List the labels by this, largest first, instead of as a tree
    #[arg(short, long, value_name = "BY")]
    sort: Option<SortKey>,

    /// List only the first N labels
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SortKey {
    Total,
    Host,
    Cpu,
    #[value(alias = "gpu")]
    Device,
    Active,
    Launches,
    Waited,
    #[value(name = "self")]
    SelfTime,
    Mean,
    P99,
    Max,
    #[value(alias = "calls")]
    Count,
    Label,
}

impl Order {
    pub fn is_chosen(&self) -> bool {
        self.sort.is_some() || self.top.is_some()
    }

    pub fn is_by_single_calls(&self) -> bool {
        matches!(self.sort, Some(SortKey::Mean | SortKey::P99 | SortKey::Max))
    }

    pub fn rows<'a>(&self, profile: &'a Profile, clock: Clock) -> Vec<&'a Row> {
        self.sorted(profile.summary.rows().iter().collect(), profile, clock)
    }

    /// With `layer[*]` among them. CSV and JSON lack those, so that their rows can be added up.
    pub fn rows_and_sums<'a>(&self, profile: &'a Profile, clock: Clock) -> Vec<&'a Row> {
        let mut rows = Vec::from_iter(profile.key_sums.iter().chain(profile.summary.rows()));
        rows.sort_by_key(|row| Reverse(raw::parts_of_row(row).1.larger_total()));
        self.sorted(rows, profile, clock)
    }

    fn sorted<'a>(&self, mut rows: Vec<&'a Row>, profile: &Profile, clock: Clock) -> Vec<&'a Row> {
        let mut by_time = |clock, figure| sort_by_time(&mut rows, clock, figure);
        match self.sort.unwrap_or(SortKey::Total) {
            SortKey::Total => {}
            SortKey::Host => sort_by_total(&mut rows, Clock::Host),
            SortKey::Cpu => rows.sort_by_key(|row| Reverse(row.cpu())),
            SortKey::Device => sort_by_total(&mut rows, Clock::Device),
            SortKey::Active => sort_by_total(&mut rows, Clock::Active),
            SortKey::Launches => {
                rows.sort_by_key(|row| Reverse(row.activity().map(Activity::launches)))
            }
            SortKey::Waited => {
                rows.sort_by_cached_key(|row| Reverse(row.activity().map(Activity::waited)))
            }
            SortKey::SelfTime => sort_by_self_time(&mut rows, clock, profile),
            SortKey::Mean => by_time(clock, Stats::mean),
            SortKey::P99 => by_time(clock, |stats| stats.quantile(0.99)),
            SortKey::Max => by_time(clock, Stats::max),
            SortKey::Count => rows.sort_by_key(|row| Reverse(row.count())),
            SortKey::Label => rows.sort_by_key(|row| {
                (row.label(), row.key().and_then(|key| key.parse::<i128>().ok()), row.key())
            }),
        }
        rows.truncate(self.top.map_or(usize::MAX, NonZeroUsize::get));
        rows
    }
}

/// Largest first. Rows without the figure come last.
pub fn sort_by_total(rows: &mut [&Row], clock: Clock) {
    rows.sort_by_key(|row| Reverse(clock.total(raw::parts_of_row(row).1)));
}

pub fn sort_by_self_time(rows: &mut [&Row], clock: Clock, profile: &Profile) {
    if clock != Clock::Active {
        return sort_by_time(rows, clock, Stats::self_time);
    }
    let own = profile.own_active.by_name();
    rows.sort_by_cached_key(|row| Reverse(row.activity().and(of_row(&own, row))));
}

/// The figure of its name, or for `layer[*]` the sum over its keys.
pub fn of_row(by_name: &HashMap<&Name, u128>, row: &Row) -> Option<u128> {
    if row.key() != Some(ALL_KEYS) {
        return by_name.get(raw::parts_of_row(row).0).copied();
    }
    let keys = by_name.iter().filter(|(name, _)| name.key.is_some() && name.label == row.label());
    keys.map(|(_, &nanos)| nanos).reduce(u128::saturating_add)
}

fn sort_by_time(rows: &mut [&Row], clock: Clock, figure: fn(&Stats) -> Duration) {
    rows.sort_by_cached_key(|row| Reverse(clock.stats(raw::parts_of_row(row).1).map(figure)));
}
