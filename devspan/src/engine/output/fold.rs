//! Makes a summary small enough for one line of the run file, without losing a call. To *fold* a
//! name is to count its calls under `label[(overflow)]`. Once no name with a key is left, labels
//! are folded into `(overflow)`.

use std::mem;

use crate::summary::{Earlier, Measures, Part, Path, RawSummary};
use crate::sys::QuickMap;
use crate::text::{Name, OVERFLOW};

/// Folds the names with the least time, until this `share` of the paths is folded. False if no name
/// was left to fold.
pub fn smallest(summary: &mut RawSummary, share: f64) -> bool {
    let mut sizes = QuickMap::<&Name, (u128, usize)>::default();
    // The paths below a folded one merge too.
    let mut with_descendants = vec![1; summary.paths.len()];
    for (at, path) in summary.paths.iter().enumerate().rev() {
        let count = with_descendants[at];
        sizes.entry(&path.name).or_default().1 += count;
        if let Some(parent) = path.parent {
            with_descendants[parent] += count;
        }
    }
    for part in &summary.parts {
        let (time, _) = sizes.entry(&summary.paths[part.path].name).or_default();
        *time = time.saturating_add(part.measures.larger_total());
    }
    let has_key = |name: &Name| name.key.as_deref().is_some_and(|key| key != OVERFLOW);
    let any_key = sizes.keys().any(|name| has_key(name));
    let can_fold = |name: &Name| if any_key { has_key(name) } else { name.label != OVERFLOW };
    let mut names: Vec<_> = sizes.into_iter().filter(|(name, _)| can_fold(name)).collect();
    names.sort_unstable_by_key(|&(name, (time, _))| (time, name));

    let mut paths_left = (summary.paths.len() as f64 * share).ceil() as usize;
    let mut folded = QuickMap::default();
    for (name, (_, paths)) in names {
        let into = match any_key {
            true => Name { label: name.label.clone(), key: Some(OVERFLOW.into()) },
            false => Name { label: OVERFLOW.into(), key: None },
        };
        folded.insert(name.clone(), into);
        paths_left = paths_left.saturating_sub(paths);
        if paths_left == 0 {
            break;
        }
    }
    rename(summary, &folded);
    !folded.is_empty()
}

/// Where an old path has gone.
#[derive(Clone, Copy)]
struct Moved {
    figures_to: usize,
    children_to: usize,
    /// A path above it has the same new name. It has joined that one, as a recursive call does.
    is_nested: bool,
}

/// Gives paths their new names, and merges those that are then alike.
fn rename(summary: &mut RawSummary, names: &QuickMap<Name, Name>) {
    let old_paths = mem::take(&mut summary.paths);
    let (paths, mut moves) = (&mut summary.paths, Vec::<Moved>::with_capacity(old_paths.len()));
    let mut known = QuickMap::default();
    for path in old_paths {
        let name = names.get(&path.name).cloned().unwrap_or(path.name);
        let parent = path.parent.map(|parent| moves[parent].children_to);
        let mut above = std::iter::successors(parent, |&at| paths[at].parent);
        let namesake = above.find(|&at| paths[at].name == name);
        moves.push(if let Some((figures_to, children_to)) = namesake.zip(parent) {
            Moved { figures_to, children_to, is_nested: true }
        } else {
            let place = (parent, name.clone(), path.is_interval, path.stride);
            let at = *known.entry(place).or_insert_with(|| {
                paths.push(Path { parent, name, ..path });
                paths.len() - 1
            });
            Moved { figures_to: at, children_to: at, is_nested: false }
        });
    }

    let mut known = QuickMap::default();
    for Part { path, stream, mut measures } in mem::take(&mut summary.parts) {
        let Moved { figures_to: path, is_nested, .. } = moves[path];
        if is_nested {
            count_as_recursive(&mut measures);
        }
        let at = *known.entry((path, stream.clone())).or_insert(summary.parts.len());
        match summary.parts.get_mut(at) {
            Some(part) => part.measures.merge(&measures),
            None => summary.parts.push(Part { path, stream, measures }),
        }
    }
}

/// Takes out what the path above has counted already.
fn count_as_recursive(measures: &mut Measures) {
    let timed = measures.host.as_ref().map_or(0, |host| host.count());
    let details = &mut *measures.details;
    for times in [&mut measures.host, &mut details.busy, &mut details.device].into_iter().flatten()
    {
        times.0.total = 0;
    }
    (details.earlier, details.weight.recursive) = (Earlier::default(), timed);
    details.cpu.time = 0;
    if let Some(activity) = &mut details.activity {
        activity.0.sums.watched = mem::take(&mut activity.0.sums).watched;
        activity.0.waits.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::summary::{RawStats, Stats};

    #[test]
    fn names_that_were_nested_count_their_time_once_and_labels_go_last() {
        let mut summary = RawSummary::default();
        for (at, (key, total, self_time)) in [("a", 10, 4), ("b", 6, 6)].into_iter().enumerate() {
            let name = Name { label: "walk".into(), key: Some(key.into()) };
            summary.paths.push(Path {
                parent: at.checked_sub(1),
                name,
                is_interval: false,
                stride: 1,
            });
            let host = Some(Stats(RawStats { count: 1, total, self_time, ..RawStats::default() }));
            let measures = Measures { calls: 1, host, ..Measures::default() };
            summary.parts.push(Part { path: at, stream: None, measures });
        }
        for label in ["walk", OVERFLOW] {
            assert!(smallest(&mut summary, 1.0));
            let ([path], [part]) = (&summary.paths[..], &summary.parts[..]) else { panic!() };
            let host = &part.measures.host.as_ref().unwrap().0;
            assert_eq!(path.name.label, label);
            assert_eq!((part.measures.calls, host.total, host.self_time), (2, 10, 10));
        }
        assert!(!smallest(&mut summary, 1.0));
    }
}
