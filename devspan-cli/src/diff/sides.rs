//! One profiler's figures in all the runs of both builds. A *side* is a build, and in each array of
//! two the base comes first.

use std::collections::{BTreeMap, BTreeSet};

use devspan::__raw::Name;

use super::recording::{Recorded, Recording};
use super::series::{Per, Sample, mean};
use super::track::{Meter, Subject};
use super::tree::Tree;
use crate::run::periods::Unit;

pub struct Sides<'a> {
    pub profiler: Option<&'a str>,
    pub unit: Unit,
    /// The base's and the new ones. A run without the profiler keeps its place, for the pairing.
    runs: [Vec<Option<&'a Recorded>>; 2],
}

impl<'a> Sides<'a> {
    pub fn of_each_profiler(builds: [&'a [Recording]; 2]) -> Vec<Self> {
        let all = builds.into_iter().flatten().flat_map(|run| &run.profilers);
        let units: BTreeMap<_, _> = all.map(|(name, recorded)| (name, recorded.unit)).collect();
        let sides = |(name, unit): (&'a Option<String>, Unit)| Self {
            profiler: name.as_deref(),
            unit,
            runs: builds.map(|runs| runs.iter().map(|run| run.profilers.get(name)).collect()),
        };
        units.into_iter().map(sides).collect()
    }

    fn recorded(&self) -> impl Iterator<Item = &'a Recorded> {
        self.runs.iter().flatten().flatten().copied()
    }

    /// Those that `--filter` shows.
    pub fn names(&self) -> [BTreeSet<&'a Name>; 2] {
        self.runs.each_ref().map(|runs| runs.iter().flatten().flat_map(|run| &run.shown).collect())
    }

    /// The labels of which `--filter` hides some or all keys.
    pub fn hidden_labels(&self) -> BTreeSet<&'a str> {
        let hidden = |run: &'a Recorded| run.track.names().filter(|name| !run.shown.contains(name));
        self.recorded().flat_map(hidden).map(|name| &*name.label).collect()
    }

    pub fn has_activity(&self) -> bool {
        self.recorded().any(|run| run.has_activity)
    }

    pub fn trees(&self, rename: impl Fn(&Name) -> Name) -> [Tree; 2] {
        let trees = |runs: &Vec<Option<&Recorded>>| {
            Tree::sum(runs.iter().flatten().map(|run| &run.track.tree), &rename)
        };
        self.runs.each_ref().map(trees)
    }

    pub fn samples(&self, subject: Subject<'_>, meter: Meter) -> [Vec<Option<Sample<'a>>>; 2] {
        let sample = |run: &Option<&'a Recorded>| (*run)?.track.sample(subject, meter);
        self.runs.each_ref().map(|runs| runs.iter().map(sample).collect())
    }

    /// The mean value in a period, over the runs that have one.
    pub fn means(&self, subject: Subject<'_>, meter: Meter) -> [Option<f64>; 2] {
        self.average(subject, meter, |sample| sample.mean())
    }

    /// The mean amount in a period, if both sides have some.
    pub fn amounts(&self, subject: Subject<'_>, per: Per) -> Option<[f64; 2]> {
        // A replay of a graph has no host time.
        [Meter::Host, Meter::Device].into_iter().find_map(|meter| {
            let [base, new] = self.average(subject, meter, |sample| sample.amount(per));
            Some([base?, new?]).filter(|amounts| amounts.iter().all(|&amount| amount > 0.0))
        })
    }

    /// The kind of work that it declares in both builds, and how much of it in a period.
    pub fn work(&self, subject: Subject<'_>) -> Option<(Per, [f64; 2])> {
        Per::WORK.into_iter().find_map(|per| Some((per, self.amounts(subject, per)?)))
    }

    fn average(
        &self,
        subject: Subject<'_>,
        meter: Meter,
        figure: impl Fn(Sample<'a>) -> f64,
    ) -> [Option<f64>; 2] {
        let of_side = |runs: Vec<Option<Sample<'a>>>| mean(runs.into_iter().flatten().map(&figure));
        self.samples(subject, meter).map(|runs| Some(of_side(runs)).filter(|it| it.is_finite()))
    }
}
