//! Lays out the flame graphs of both builds. A *frame* is one box, and has the verdict of its
//! label.

use std::collections::BTreeMap;

use devspan::__raw::Name;

use super::comparison::{Change, Profiler};
use super::sides::Sides;
use super::track::Subject;
use super::tree::Tree;
use super::wording;

/// Frames with less of the width become one.
const NARROWEST: f64 = 0.002;

pub struct Frame<'a> {
    pub title: String,
    /// Per period.
    pub nanos: f64,
    pub depth: usize,
    /// Both are shares of the graph's width.
    pub left: f64,
    pub width: f64,
    /// The most pressing of its label's rows.
    pub row: Option<&'a Change<'a>>,
    /// Whether the other build lacks its label.
    pub is_unmatched: bool,
}

/// Those of the base and of the new build, on one scale.
pub fn frames<'a>(sides: &Sides<'_>, profiler: &'a Profiler<'a>) -> [Vec<Frame<'a>>; 2] {
    let mut rows = BTreeMap::<Subject<'_>, &Change<'_>>::new();
    for row in wording::shown(profiler) {
        let kept = rows.entry(row.subject).or_insert(row);
        *kept = if row.verdict > kept.verdict { row } else { kept };
    }
    let trees = sides.trees(|name| {
        let is_folded = !rows.contains_key(&Subject::One(name))
            && rows.contains_key(&Subject::Keys(&name.label));
        Name { key: if is_folded { Some("*".into()) } else { name.key.clone() }, ..name.clone() }
    });
    let row_of = |subject: Subject<'_>| rows.iter().find(|it| *it.0 == subject).map(|it| *it.1);
    let mut graphs = [(&trees[0], &profiler.vanished_labels), (&trees[1], &profiler.new_labels)]
        .map(|(tree, unmatched)| {
            lay_out(tree, |name| {
                let Some(name) = name else { return (row_of(Subject::Whole), false) };
                let subject = Subject::One(name);
                let row = row_of(subject).or_else(|| row_of(Subject::Keys(&name.label)));
                (row, row.is_none() && unmatched.iter().any(|it| it.subject == subject))
            })
        });
    let widest = graphs.iter().flatten().map(|frame| frame.width).fold(1.0, f64::max);
    for frame in graphs.iter_mut().flatten() {
        (frame.left, frame.width) = (frame.left / widest, frame.width / widest);
    }
    graphs
}

/// In nanoseconds per period. Children on other threads or streams widen a frame past its own time.
fn lay_out<'a>(
    tree: &Tree,
    judged: impl Fn(Option<&Name>) -> (Option<&'a Change<'a>>, bool),
) -> Vec<Frame<'a>> {
    if tree.periods == 0.0 {
        return Vec::new();
    }
    let root = tree.places.len();
    let times = tree.places.iter().map(|place| place.time).chain([tree.wall]);
    let times: Vec<f64> = times.map(|time| time / tree.periods).collect();
    let (mut widths, mut children) = (vec![0.0_f64; root + 1], vec![Vec::new(); root + 1]);
    for (at, place) in tree.places.iter().enumerate().rev() {
        let parent = place.parent.unwrap_or(root);
        widths[at] = widths[at].max(times[at]);
        widths[parent] += widths[at];
        children[parent].push(at);
    }
    widths[root] = widths[root].max(times[root]);

    let (mut frames, mut pending) = (Vec::new(), vec![(root, 0, 0.0)]);
    while let Some((at, depth, mut left)) = pending.pop() {
        let name = tree.places.get(at).map(|place| &place.name);
        let (title, (row, is_unmatched)) =
            (name.map_or("all".into(), |it| Subject::One(it).title()), judged(name));
        frames.push(Frame {
            title,
            nanos: times[at],
            depth,
            left,
            width: widths[at],
            row,
            is_unmatched,
        });

        children[at].sort_by_key(|&child| &tree.places[child].name);
        let (wide, narrow): (Vec<usize>, Vec<_>) =
            children[at].iter().partition(|&&child| widths[child] > NARROWEST * widths[root]);
        for child in wide {
            pending.push((child, depth + 1, left));
            left += widths[child];
        }
        let width: f64 = narrow.iter().map(|&child| widths[child]).sum();
        frames.extend((width > 0.0).then(|| Frame {
            title: format!("others ({})", narrow.len()),
            nanos: width,
            depth: depth + 1,
            left,
            width,
            row: None,
            is_unmatched: false,
        }));
    }
    frames
}
