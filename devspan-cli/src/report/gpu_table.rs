//! The table's GPU headline, findings and activity for each rank.
//!
//! The library's table would derive the first two from the summary that it is given. That is wrong
//! for a sum of ranks, and for one that a filter has taken labels out of.

use std::time::Duration;

use devspan::__raw::{Align, Grid, Section, Table, units};

use super::activity::{self, Activity, Rank, Whole};
use crate::console::{counted, time};
use crate::run::{Profile, Run};

/// What follows the wall time in a title.
const HEADLINE: &str = ", GPU active ";
/// Of more ranks, the least and the most active ones are listed.
const MOST_RANKS: usize = 16;

/// Replaces what the library's `table` concludes from the sum by what follows from each rank.
pub fn correct_conclusions(table: &mut Table, run: &Run, profile: &Profile) {
    if let Some(whole) = Whole::of_all_ranks(profile).filter(|_| run.rank_count > 1) {
        let title = table.spans.title.get_or_insert_default();
        let start = title.rfind(HEADLINE).unwrap_or(title.len());
        title.replace_range(start.., &headline(&whole, profile));
    }
    let findings = (1..).zip(profile.gpus.findings()).map(|(number, alike)| {
        let name = &run.rank_names[alike.file];
        let whose = match (run.rank_count, alike.ranks) {
            (1, _) => String::new(),
            (_, 1) => format!("[{name}] "),
            (_, ranks) => format!("[{name}, worst of {ranks}] "),
        };
        format!("{number}. {whose}{}", alike.worst)
    });
    table.findings.notes = findings.collect();
}

fn headline(whole: &Whole<'_>, profile: &Profile) -> String {
    let Whole { activity, devices, watched_ns, active_share } = whole;
    let (active, share) = (marked(activity, activity.active_ns), units::percent(*active_share));
    let mut text = format!("{HEADLINE}{active} ({share} of {}", counted(devices, "device"));
    if Duration::from_nanos(*watched_ns) < profile.summary.wall().mul_f64(0.99) {
        text += &format!(" in the {} that they were watched", time(*watched_ns));
    }
    text.push(')');
    text.extend((activity.lost > 0).then(|| format!(", {} lost", activity.lost)));
    text
}

/// ```text
/// Activity per rank
/// rank             devices  active  share   idle  launches  waited
/// rank 0 on node0        1  40.0ms  40.0%  20.0%        10  30.0ms
/// ```
pub fn ranks(run: &Run, profile: &Profile) -> Option<Section> {
    let mut ranks = activity::ranks(run, profile);
    let mut title = format!("Activity per {}", run.peers.one());
    if ranks.len() > MOST_RANKS {
        title += &format!(": the least and the most active of {}", ranks.len());
        ranks.sort_by_key(|rank| rank.whole.activity.active_ns);
        ranks.drain(MOST_RANKS / 2..ranks.len() - MOST_RANKS / 2);
    }
    let mut grid = Grid::with_spare(&["devices", "launches", "waited", "idle", "share"]);
    grid.column(
        run.peers.one(),
        Align::Left,
        ranks.iter().map(|Rank { name, .. }| Some((*name).into())),
    );
    let mut column = |title, cell: fn(&Whole<'_>, &Activity<'_>) -> Option<String>| {
        grid.column(
            title,
            Align::Right,
            ranks.iter().map(|it| cell(&it.whole, &it.whole.activity)),
        );
    };
    column("devices", |whole, _| Some(whole.devices.to_string()));
    column("active", |_, it| Some(marked(it, it.active_ns)));
    column("share", |whole, it| Some(mark(it).to_owned() + &units::percent(whole.active_share)));
    column("idle", |_, it| it.idle_share.map(units::percent));
    column("launches", |_, it| Some(format!("{}{}", mark(it), it.launches)));
    column("waited", |_, it| Some(marked(it, it.waited_ns)));
    column("lost", |_, it| (it.lost > 0).then(|| it.lost.to_string()));
    (!ranks.is_empty()).then(|| Section::titled(title, grid))
}

fn mark(activity: &Activity<'_>) -> &'static str {
    if activity.is_partial { ">=" } else { "" }
}

fn marked(activity: &Activity<'_>, nanos: u128) -> String {
    format!("{}{}", mark(activity), time(nanos.try_into().unwrap_or(u64::MAX)))
}
