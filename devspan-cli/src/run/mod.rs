//! One run of a program, added up from its file or from the file of each rank.
//!
//! A [`Loader`] reads the files, and gives a [`Run`] with a [`Profile`] for each profiler.

pub mod clock;
pub mod excerpt;
pub mod extremes;
pub mod gpus;
pub mod history;
pub mod inputs;
pub mod job;
mod loader;
pub mod open;
pub mod own_active;
pub mod periods;
pub mod ranks;
pub mod totals;

use devspan::{Row, Summary};

use crate::file::Source;
use extremes::Extremes;
use gpus::Gpus;
use history::History;
use job::Peers;
pub use loader::Loader;
use open::Open;
use own_active::OwnActive;
use periods::Periods;
use ranks::Ranks;

pub struct Run {
    pub sources: Vec<Source>,
    /// What each source is called among the others: `rank 3 on node7`.
    pub rank_names: Vec<String>,
    /// Fewer than the sources if a process wrote several.
    pub rank_count: usize,
    /// What to call them, since repeated runs are added up as ranks are.
    pub peers: Peers,
    /// At least one, with the global profiler first.
    pub profiles: Vec<Profile>,
    pub warnings: Vec<String>,
}

/// All that the profilers of one name recorded.
pub struct Profile {
    pub summary: Summary,
    /// `layer[*]`, for each label with several keys.
    pub key_sums: Vec<Row>,
    /// Over all ranks.
    pub periods: Periods,
    /// Of the periods' main unit.
    pub history: History,
    /// Empty unless the loader was asked for them.
    pub extremes: Extremes,
    /// Oldest first. For a single rank, the summary has them too.
    pub open: Vec<Open>,
    pub ranks: Ranks,
    pub gpus: Gpus,
    pub own_active: OwnActive,
}

impl Run {
    /// What `file` is called among the others, unless all are of one rank.
    pub fn rank_name(&self, file: usize) -> Option<&str> {
        (self.rank_count > 1).then(|| &*self.rank_names[file])
    }
}
