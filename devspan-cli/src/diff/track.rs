//! A *track* has the series of one profiler in one run: one for each *subject*, such as a label,
//! and each *meter*, such as host time.

use std::collections::BTreeMap;

use devspan::__raw::{Measures, Name, Part, RawSummary};
use serde::Serialize;

use super::series::{Reading, Sample, Series};
use super::tree::Tree;
use crate::run::clock::{Clock, GpuWork};

/// The most slots of one series, and the number that it keeps however many labels there are.
const MOST_SLOTS: usize = 512;
const FEWEST_SLOTS: usize = 32;
/// Over all labels. A comparison holds many runs at once.
const SLOT_BUDGET: usize = 16_384;

/// What a row is about.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject<'a> {
    /// The period itself.
    Whole,
    /// All keys of a label together.
    Keys(&'a str),
    One(&'a Name),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Meter {
    Host,
    Cpu,
    Device,
    Active,
    Launches,
}

type ByMeter = [Series; 5];

pub struct Track {
    /// A slot holds `1 << shift` periods. The files of a run follow each other.
    shift: u32,
    whole: ByMeter,
    names: BTreeMap<Name, ByMeter>,
    /// Only of the labels that have keys.
    keys: BTreeMap<String, ByMeter>,
    pub tree: Tree,
    periods: usize,
    random: fastrand::Rng,
}

impl Meter {
    pub const CLOCKS: [Self; 4] = [Self::Host, Self::Cpu, Self::Device, Self::Active];

    pub fn name(self) -> &'static str {
        ["host", "cpu", "gpu", "active", "launches"][self as usize]
    }
}

impl Default for Track {
    fn default() -> Self {
        let (whole, names, keys, tree) = Default::default();
        Self { shift: 0, whole, names, keys, tree, periods: 0, random: fastrand::Rng::with_seed(0) }
    }
}

impl Track {
    /// `line` has one part per path.
    pub fn add(&mut self, line: &RawSummary) {
        let Self { whole, names, keys, random, .. } = self;
        let at = self.periods >> self.shift;
        let plain = |value| Reading { value, ..Reading::default() };
        let work = GpuWork::of_line(line);
        for (meter, value) in [
            (Meter::Host, Some(line.wall.as_nanos() as f64)),
            (Meter::Active, work.map(|it| it.active as f64)),
            (Meter::Launches, work.map(|it| it.launches as f64)),
        ] {
            whole[meter as usize].add(at, value.map(plain), random);
        }

        let name = |part: &Part| &line.paths[part.path].name;
        let mut parts: Vec<&Part> = line.parts.iter().collect();
        parts.sort_by_key(|part| (&name(part).label, &name(part).key));
        for of_label in parts.chunk_by(|a, b| name(a).label == name(b).label) {
            let label = &name(of_label[0]).label;
            if of_label.iter().any(|part| name(part).key.is_some()) && !keys.contains_key(&**label)
            {
                let so_far = names.get(&Name { label: label.clone(), key: None });
                keys.insert(label.to_string(), so_far.cloned().unwrap_or_default());
            }
            let mut add = |series: &mut ByMeter, parts: &[&Part]| {
                for (meter, reading) in readings(parts, line, work) {
                    series[meter as usize].add(at, reading, random);
                }
            };
            if let Some(series) = keys.get_mut(&**label) {
                let outermost = of_label.iter().filter(|part| !is_inside_another_key(part, line));
                add(series, &outermost.copied().collect::<Vec<_>>());
            }
            for alike in of_label.chunk_by(|a, b| name(a) == name(b)) {
                add(names.entry(name(alike[0]).clone()).or_default(), alike);
            }
        }
        self.tree.add_period(line);
        self.periods += 1;

        let room = (SLOT_BUDGET / (self.names.len() + 1)).clamp(FEWEST_SLOTS, MOST_SLOTS);
        while self.whole[Meter::Host as usize].slots() > room {
            self.shift += 1;
            let all =
                self.names.values_mut().chain(self.keys.values_mut()).chain([&mut self.whole]);
            for series in all.flatten() {
                series.halve(&mut self.random);
            }
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.names.keys()
    }

    /// Absent unless some period has a value.
    pub fn sample(&self, subject: Subject<'_>, meter: Meter) -> Option<Sample<'_>> {
        let series = match subject {
            Subject::Whole => &self.whole,
            Subject::One(name) => self.names.get(name)?,
            Subject::Keys(label) => self
                .keys
                .get(label)
                .or_else(|| self.names.get(&Name { label: label.to_owned().into(), key: None }))?,
        };
        let counting = match meter {
            Meter::Active | Meter::Launches => Meter::Active,
            _ => Meter::Host,
        };
        let (own, whole) = (&series[meter as usize], &self.whole[counting as usize]);
        own.is_known().then_some(Sample { own, whole })
    }
}

/// Whether `part` ran below another key of its label, whose time includes it already.
fn is_inside_another_key(part: &Part, line: &RawSummary) -> bool {
    let path = &line.paths[part.path];
    let mut above = std::iter::successors(path.parent, |&at| line.paths[at].parent);
    above.any(|at| line.paths[at].name.label == path.name.label && line.paths[at].name != path.name)
}

/// Of one subject in one period. A meter that lacks some of the calls has no reading.
fn readings(
    parts: &[&Part],
    line: &RawSummary,
    all_work: Option<GpuWork>,
) -> impl Iterator<Item = (Meter, Option<Reading>)> {
    let all = parts.iter().map(|part| &part.measures);
    let mut amounts = [0.0; 4];
    for measures in all.clone() {
        let [bytes, flops, items] = measures.details.work;
        let more = [measures.calls.into(), items, bytes, flops];
        for (sum, more) in amounts.iter_mut().zip(more) {
            *sum += more as f64;
        }
    }
    // A part without calls is there only for its activity.
    let called = all.clone().filter(|measures| measures.calls > 0);
    let total = |of: fn(&Measures) -> Option<u64>| {
        called.clone().map(|measures| Some(of(measures)? as f64)).sum::<Option<f64>>()
    };
    let times = called.clone().next().map(|_| {
        [
            (Meter::Host, total(|it| Clock::Host.whole_total(it))),
            (Meter::Cpu, total(|it| it.cpu().filter(|_| !it.cpu_is_partial())?.try_into().ok())),
            (Meter::Device, total(|it| Clock::Device.whole_total(it))),
        ]
    });
    let activity = all_work.map(|all_work| {
        let work = GpuWork::of_parts(all, line);
        [
            // Keys that ran side by side can add up to more than all work took.
            (Meter::Active, work.map(|it| it.active.min(all_work.active) as f64)),
            (Meter::Launches, work.map(|it| it.launches as f64)),
        ]
    });
    let values = times.into_iter().flatten().chain(activity.into_iter().flatten());
    values.map(move |(meter, value)| (meter, value.map(|value| Reading { value, amounts })))
}
