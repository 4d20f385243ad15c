//! Which labels time the same code, so that one change to it would move both.

use std::collections::{HashMap, HashSet};

use devspan::{Node, Summary};

/// For each label, those that it ran inside. Keys make no difference.
#[derive(Default)]
pub struct Kinship(HashMap<String, HashSet<String>>);

impl Kinship {
    pub fn of<'a>(summaries: impl Iterator<Item = &'a Summary>) -> Self {
        let mut kinship = Self::default();
        summaries.for_each(|summary| kinship.add(&summary.tree(), &mut Vec::new()));
        kinship
    }

    fn add<'a>(&mut self, nodes: &'a [Node], callers: &mut Vec<&'a str>) {
        for node in nodes {
            let label = node.row().label();
            self.0.entry(label.into()).or_default().extend(callers.iter().map(|&it| it.into()));
            callers.push(label);
            self.add(node.children(), callers);
            callers.pop();
        }
    }

    pub fn are_kin(&self, one: &str, other: &str) -> bool {
        let is_inside = |inner, outer| self.0.get(inner).is_some_and(|all| all.contains(outer));
        one == other || is_inside(one, other) || is_inside(other, one)
    }
}
