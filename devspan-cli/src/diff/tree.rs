//! A run's call tree with one total time for each *place*, which is a label under one chain of
//! parents. Intervals count as roots.

use std::collections::HashMap;

use devspan::__raw::{Name, RawSummary};

#[derive(Default)]
pub struct Tree {
    /// A parent comes before its children.
    pub places: Vec<Place>,
    index: HashMap<(Option<usize>, Name), usize>,
    pub wall: f64,
    pub periods: f64,
}

pub struct Place {
    pub parent: Option<usize>,
    pub name: Name,
    /// On the clock that has the most, over all periods.
    pub time: f64,
}

impl Tree {
    pub fn add_period(&mut self, line: &RawSummary) {
        let places = self.find(line.paths.iter().map(|path| (path.parent, &path.name)));
        for part in &line.parts {
            self.places[places[part.path]].time += part.measures.larger_total() as f64;
        }
        self.wall += line.wall.as_nanos() as f64;
        self.periods += 1.0;
    }

    /// The sum of `trees`, with each name replaced by what `rename` makes of it.
    pub fn sum<'a>(trees: impl Iterator<Item = &'a Self>, rename: impl Fn(&Name) -> Name) -> Self {
        let mut sum = Self::default();
        for tree in trees {
            let names: Vec<_> = tree.places.iter().map(|place| rename(&place.name)).collect();
            let places = sum.find(tree.places.iter().map(|place| place.parent).zip(&names));
            for (at, place) in places.into_iter().zip(&tree.places) {
                sum.places[at].time += place.time;
            }
            sum.wall += tree.wall;
            sum.periods += tree.periods;
        }
        sum
    }

    /// The place of each path, whose parent is an index into `paths`.
    fn find<'a>(&mut self, paths: impl Iterator<Item = (Option<usize>, &'a Name)>) -> Vec<usize> {
        let mut found = Vec::<usize>::new();
        for (parent, name) in paths {
            let parent = parent.map(|parent| found[parent]);
            found.push(*self.index.entry((parent, name.clone())).or_insert_with(|| {
                self.places.push(Place { parent, name: name.clone(), time: 0.0 });
                self.places.len() - 1
            }));
        }
        found
    }
}
