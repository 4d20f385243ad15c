//! Keeps a build that does more work from being called slower.
//!
//! A label *declares work* with `items`, `bytes` or `flops`, and its time is then compared for each
//! unit. A label without any may grow with the work that is declared around it or inside it.

use std::collections::BTreeMap;

use devspan::__raw::Name;

use super::series::Per;
use super::sides::Sides;
use super::track::{Meter, Subject};
use crate::run::periods::Unit;

/// If labels that declare work cover this share of a span's time, all of it may grow with that work.
const MOST_OF_THE_TIME: f64 = 0.5;

/// How the times of one row are compared.
#[derive(Clone, Copy)]
pub struct Basis {
    pub per: Per,
    /// The factor by which the time may grow, because there is that much more work.
    pub expected: f64,
    /// Whether no declared work covers the label, so that fewer calls may mean less work done.
    pub has_only_calls: bool,
}

/// The work that is declared around and inside each subject of the base.
pub struct Declared<'a> {
    sides: &'a Sides<'a>,
    whole: Nearby,
    labels: BTreeMap<String, Nearby>,
    names: BTreeMap<Name, Nearby>,
}

/// A subject's time in the base, and how much of it declared work covers.
#[derive(Clone, Copy, Default)]
struct Nearby {
    time: f64,
    /// The part of `time` that is inside a label with declared work.
    around: Growth,
    /// The outermost such labels inside it.
    inside: Growth,
}

/// A time of the base, and what it would be with the work of the new build.
#[derive(Clone, Copy, Default)]
struct Growth {
    before: f64,
    after: f64,
}

impl<'a> Declared<'a> {
    pub fn new(sides: &'a Sides<'a>) -> Self {
        let [tree, _] = sides.trees(Name::clone);
        let mut ratios = BTreeMap::new();
        let mut ratio_of = |label| {
            let ratio = || sides.work(Subject::Keys(label)).map(|(_, [base, new])| new / base);
            *ratios.entry(label).or_insert_with(ratio)
        };
        let own: Vec<_> = tree.places.iter().map(|place| ratio_of(&*place.name.label)).collect();

        let mut around = Vec::<Option<f64>>::new();
        for place in &tree.places {
            around.push(place.parent.and_then(|parent| own[parent].or(around[parent])));
        }
        let mut whole = Nearby { time: tree.wall, ..Nearby::default() };
        let mut inside = vec![Growth::default(); own.len()];
        let (mut labels, mut names) = (BTreeMap::<_, Nearby>::new(), BTreeMap::<_, Nearby>::new());
        for (at, place) in tree.places.iter().enumerate().rev() {
            let growth = |ratio| Growth { before: place.time, after: place.time * ratio };
            let nearby = Nearby {
                time: place.time,
                around: around[at].map(growth).unwrap_or_default(),
                inside: inside[at],
            };
            labels.entry(place.name.label.to_string()).or_default().add(nearby);
            names.entry(place.name.clone()).or_default().add(nearby);
            let above = place.parent.map_or(&mut whole.inside, |parent| &mut inside[parent]);
            above.add(own[at].map_or(nearby.inside, growth));
        }
        Self { sides, whole, labels, names }
    }

    /// `keys` are those that `subject` adds up.
    pub fn basis(&self, subject: Subject<'_>, keys: &[&Name]) -> Basis {
        if let Some((per, _)) = self.sides.work(subject) {
            return Basis { per, expected: self.mix(keys, per), has_only_calls: false };
        }
        let nearby = match subject {
            Subject::Whole => Some(&self.whole),
            Subject::Keys(label) => self.labels.get(label),
            Subject::One(name) => self.names.get(name),
        };
        let nearby = nearby.copied().unwrap_or_default();
        let calls =
            self.sides.amounts(subject, Per::Call).filter(|_| self.sides.unit == Unit::Window);
        if let Some([base, new]) = calls {
            let expected = match nearby.is_declared() {
                true => nearby.expected(new / base),
                false => nearby.expected(new / base) * self.mix(keys, Per::Call),
            };
            return Basis { per: Per::Call, expected, has_only_calls: false };
        }
        let (expected, has_only_calls) = (nearby.expected(1.0), !nearby.is_declared());
        Basis { per: Per::Iteration, expected, has_only_calls }
    }

    /// The factor by which the time for each unit changes if no key gets slower, but the new build
    /// has more of its units in the costly keys, or fewer.
    fn mix(&self, keys: &[&Name], per: Per) -> f64 {
        let (mut time, mut amount) = (Growth::default(), Growth::default());
        for &name in keys {
            let [base_time, _] = self.sides.means(Subject::One(name), Meter::Host);
            let amounts = self.sides.amounts(Subject::One(name), per);
            if let Some((before, [base, new])) = base_time.zip(amounts) {
                time.add(Growth { before, after: before * new / base });
                amount.add(Growth { before: base, after: new });
            }
        }
        time.ratio().zip(amount.ratio()).map_or(1.0, |(time, amount)| time / amount)
    }
}

impl Nearby {
    fn add(&mut self, more: Self) {
        self.time += more.time;
        self.around.add(more.around);
        self.inside.add(more.inside);
    }

    fn share(&self, part: Growth) -> f64 {
        (part.before / self.time).min(1.0)
    }

    fn is_declared(&self) -> bool {
        [self.around, self.inside].iter().any(|it| it.before > MOST_OF_THE_TIME * self.time)
    }

    /// The factor by which the time may grow. If it is compared for each call, `divisor` is the factor
    /// by which the calls grew.
    fn expected(&self, divisor: f64) -> f64 {
        let factor = |part: Growth| {
            let (ratio, share) = (part.ratio().map_or(1.0, |it| it / divisor), self.share(part));
            // The rest may grow with the work, but need not shrink with it.
            match ratio > 1.0 && share >= MOST_OF_THE_TIME {
                true => ratio,
                false => 1.0 + share * (ratio - 1.0),
            }
        };
        match (factor(self.around), factor(self.inside)) {
            (around, inside) if around > 1.0 => around.max(inside),
            (_, inside) => inside,
        }
    }
}

impl Growth {
    fn add(&mut self, more: Self) {
        self.before += more.before;
        self.after += more.after;
    }

    fn ratio(&self) -> Option<f64> {
        Some(self.after / self.before).filter(|ratio| ratio.is_normal())
    }
}
