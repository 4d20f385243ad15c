//! The recent past of one profiler.
//!
//! Its lines are added up into *steps*, each about one `--interval` long or longer. A step gives
//! one bar of each sparkline. The figures are the sum of the steps that `--last` covers.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use devspan::__raw::{self as raw, Name, RawSummary};
use devspan::{Node, OpenCall, Row, Summary};

use super::figure::{Place, Values};
use crate::filter::Picked;
use crate::run::excerpt;
use crate::run::totals::{self, Totals};

const MOST_BARS: usize = 30;
/// These bound the memory, whatever the options and the file say.
const MOST_STEPS: usize = 600;
const MOST_UNFINISHED: usize = 1_024;

/// The values of each line of the tree in one step.
pub type Bars = Arc<HashMap<Place, Values>>;

#[derive(Clone, Copy)]
pub struct Pace {
    pub interval: Duration,
    /// The time that the figures cover.
    pub period: Duration,
}

pub struct Recent {
    pace: Pace,
    name: Option<Arc<str>>,
    /// Oldest first. Each has the number of its last line.
    steps: VecDeque<RawSummary>,
    bars: VecDeque<Bars>,
    /// The lines since the last step.
    newest: Option<Totals>,
    /// By their number. A later line of that number replaces each.
    unfinished: BTreeMap<u64, RawSummary>,
    /// The highest number of a line so far.
    last_number: u64,
    /// As the last line of that number lists them.
    open: Vec<OpenCall>,
    /// Whether the steps begin with the profiler's first iteration.
    is_from_the_start: bool,
    /// When the last line was written.
    pub last_heard: Instant,
    /// The wall time of that line. The next is expected to take as long.
    last_wall: Duration,
}

/// What is shown of one profiler.
pub struct Profile {
    pub id: u64,
    pub summary: Summary,
    /// What `summary` was made from, so that keys can be left out of their sum.
    pub raw: RawSummary,
    pub spans: Vec<Node>,
    pub intervals: Vec<Node>,
    pub bars: Vec<Bars>,
    pub open: Vec<OpenCall>,
    /// Present if its next line is overdue.
    pub silence: Option<Duration>,
}

impl Recent {
    pub fn new(pace: Pace, first: &RawSummary) -> Self {
        Self {
            pace,
            name: first.profiler.clone(),
            steps: VecDeque::new(),
            bars: VecDeque::new(),
            newest: None,
            unfinished: BTreeMap::new(),
            last_number: 0,
            open: Vec::new(),
            is_from_the_start: first.iteration == 0,
            last_heard: Instant::now(),
            last_wall: Duration::ZERO,
        }
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &RawSummary> {
        self.unfinished.values()
    }

    pub fn add(&mut self, mut line: RawSummary, is_unfinished: bool, at: Instant) -> Result<()> {
        let open = std::mem::take(&mut line.open);
        if line.iteration >= self.last_number {
            (self.last_number, self.open) = (line.iteration, open);
        }
        self.last_heard = at;
        self.last_wall = if is_unfinished { Duration::ZERO } else { line.wall };
        if is_unfinished {
            self.unfinished.insert(line.iteration, line);
            if self.unfinished.len() > MOST_UNFINISHED {
                self.unfinished.pop_first();
            }
            return Ok(());
        }
        let iteration = line.iteration;
        self.unfinished.remove(&iteration);
        line.totals_of.get_or_insert(1);
        let newest = self.newest.get_or_insert_default();
        add(newest, line)?;
        // A timer's window can be a little shorter than its interval.
        let shortest_step = self.pace.interval.mul_f64(0.75);
        if let Some(step) = self.newest.take_if(|it| it.wall() >= shortest_step) {
            self.push(RawSummary { iteration, ..step.finish() });
        }
        Ok(())
    }

    fn push(&mut self, step: RawSummary) {
        let summary = Summary::from_raw(raw::estimated(step.clone()));
        let mut bars = HashMap::new();
        add_bars(&summary.tree(), Place::ABOVE_SPANS, step.wall, &mut bars);
        add_bars(&raw::intervals(&summary), Place::ABOVE_INTERVALS, step.wall, &mut bars);
        // A step in which only one key ran has no sum, so that key stands for it.
        let keys = summary.rows().iter().filter(|row| row.key().is_some());
        for row in keys.chain(&raw::key_sums(&summary)) {
            bars.insert(Place::of_key_sum(row.label()), Values::of(row, step.wall));
        }
        self.bars.push_back(Arc::new(bars));
        self.bars.drain(..self.bars.len().saturating_sub(MOST_BARS));

        self.steps.push_back(step);
        let enough = self.pace.period.saturating_sub(self.pace.interval / 4);
        let (mut covered, mut kept) = (Duration::ZERO, 0);
        for step in self.steps.iter().rev().take(MOST_STEPS) {
            (covered, kept) = (covered.saturating_add(step.wall), kept + 1);
            if covered >= enough {
                break;
            }
        }
        self.is_from_the_start &= kept == self.steps.len();
        if let Some(gone) = self.steps.drain(..self.steps.len() - kept).next_back() {
            // The line that was to replace one may have been dropped.
            self.unfinished.retain(|&number, _| number > gone.iteration);
        }
    }

    pub fn profile(&mut self, id: u64) -> Result<Profile> {
        // A sum can only be read by finishing it, so it is begun again.
        let newest = self.newest.take().map(Totals::finish);
        if let Some(newest) = &newest {
            add(self.newest.insert(Totals::default()), newest.clone())?;
        }
        let mut totals = Totals::default();
        for summary in self.steps.iter().chain(&newest).chain(self.unfinished.values()) {
            add(&mut totals, summary.clone())?;
        }
        let lines = totals.iterations() + self.unfinished.len() as u64;
        let mut sum = RawSummary { profiler: self.name.clone(), ..totals.finish() };
        if lines == 1 {
            excerpt::forget_other_iterations(&mut sum);
        } else if !self.is_from_the_start {
            excerpt::doubt_shared_ends(&mut sum, lines);
        }
        let sum = raw::estimated(sum);
        let summary = Summary::from_raw(sum.clone());
        let due = self.last_wall.max(self.pace.interval).saturating_add(Duration::from_secs(2));
        Ok(Profile {
            id,
            spans: summary.tree(),
            intervals: raw::intervals(&summary),
            summary,
            raw: sum,
            bars: self.bars.iter().cloned().collect(),
            open: self.open.clone(),
            silence: Some(self.last_heard.elapsed()).filter(|&silence| silence > due),
        })
    }
}

impl Profile {
    /// `layer[*]` for each label, over those of its keys that are `picked`.
    pub fn key_sums(&self, picked: &Picked) -> Vec<Row> {
        let is_hidden = |name: &Name| name.key.is_some() && !picked.has(name);
        if !self.raw.paths.iter().any(|path| is_hidden(&path.name)) {
            return raw::key_sums(&self.summary);
        }
        let mut left = self.raw.clone();
        left.parts.retain(|part| !is_hidden(&left.paths[part.path].name));
        raw::key_sums(&Summary::from_raw(left))
    }
}

/// Unlike `report`, it counts the warm-up too.
fn add(totals: &mut Totals, mut summary: RawSummary) -> Result<()> {
    totals::extend_back(&mut summary, totals.wall(), true);
    let iterations = summary.totals_of.unwrap_or(0);
    totals.add(summary, iterations)
}

fn add_bars(nodes: &[Node], parent: Place, wall: Duration, bars: &mut HashMap<Place, Values>) {
    for node in nodes {
        let place = parent.child(node.row());
        bars.insert(place, Values::of(node.row(), wall));
        add_bars(node.children(), place, wall, bars);
    }
}
