//! The rules. A file *imports* another if it mentions something that the other defines, so a
//! re-export alone is no import. A *layer* is a line of module paths in the list of layers.
//!
//! - No file imports itself by way of others.
//! - Each file but `lib.rs` is in a layer, and imports only from its own entry and lower layers.
//! - A type's inherent `impl` blocks are in the file that defines it.
//! - One file reads environment variables.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::names::{self, Target};
use crate::source::{Crate, Role};

const SETTINGS: &str = "sys/settings.rs";

/// For each file, those that it imports, with the line that first does.
type Imports<'a> = BTreeMap<&'a str, BTreeMap<&'a str, usize>>;

pub fn breaches(source: &Crate, layers: &str) -> Vec<String> {
    let mut imports: Imports<'_> = source.files.keys().map(|it| (&**it, BTreeMap::new())).collect();
    let mut breaches = Vec::new();
    for mention in &source.mentions {
        let (file, line) = (&*source.modules[&mention.module].file, mention.line);
        let targets = names::resolve(source, &mention.module, &mention.path);
        // Beside an item of the same name, the item is meant. In code, a variable is.
        let is_module = |target: &Target<'_>| matches!(target, Target::Module(_));
        let means_module = mention.role == Role::Import && targets.iter().all(is_module);
        for target in &targets {
            let other = match target {
                Target::Item(other) => other,
                Target::Module(module) if means_module => &*source.modules[module].file,
                Target::Outside(path) if reads_environment(path) && file != SETTINGS => {
                    breaches
                        .push(format!("{file}:{line}: only {SETTINGS} may read the environment"));
                    continue;
                }
                _ => continue,
            };
            if other == file {
                continue;
            }
            imports.entry(file).or_default().entry(other).or_insert(line);
            if mention.role == Role::Impl {
                let name = mention.path.join("::");
                breaches.push(format!("{file}:{line}: `impl {name}` belongs in {other}"));
            }
        }
    }
    [cycles(&imports), against_layers(source, &imports, layers), breaches].concat()
}

fn reads_environment(path: &[String]) -> bool {
    matches!(&*path.join("::"), "std::env::var" | "std::env::var_os")
}

/// Enough cycles to show every file that is in one.
fn cycles(imports: &Imports<'_>) -> Vec<String> {
    let (mut shown, mut breaches) = (BTreeSet::new(), Vec::new());
    for &file in imports.keys() {
        if !shown.contains(file)
            && let Some(cycle) = shortest_cycle(imports, file)
        {
            let step = |it: &[&str]| {
                format!("\n    {}:{} imports {}", it[0], imports[it[0]][it[1]], it[1])
            };
            breaches.push(format!("cycle:{}", cycle.windows(2).map(step).collect::<String>()));
            shown.extend(cycle);
        }
    }
    breaches
}

/// It begins and ends with `start`.
fn shortest_cycle<'a>(imports: &Imports<'a>, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut routes, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(route) = routes.pop_front() {
        for &next in imports[route.last()?].keys().filter(|&&next| seen.insert(next)) {
            let longer = [&route[..], &[next]].concat();
            if next == start {
                return Some(longer);
            }
            routes.push_back(longer);
        }
    }
    None
}

fn against_layers(source: &Crate, imports: &Imports<'_>, layers: &str) -> Vec<String> {
    let lines = layers.lines().filter(|line| !line.starts_with('#')).enumerate();
    let entries: Vec<_> = lines
        .flat_map(|(depth, line)| line.split_whitespace().map(move |it| (depth, it)))
        .collect();
    let entry_of = |file: &str| {
        let module = source.files[file].join("::") + "::";
        let matching =
            entries.iter().filter(|(_, entry)| module.starts_with(&format!("{entry}::")));
        matching.max_by_key(|(_, entry)| entry.len())
    };
    let mut breaches = Vec::new();
    for (&file, others) in imports.iter().filter(|(file, _)| **file != "lib.rs") {
        let Some((depth, entry)) = entry_of(file) else {
            breaches.push(format!("{file}: is in no layer"));
            continue;
        };
        for (other, line) in others {
            if let Some((other_depth, other_entry)) = entry_of(other)
                && other_entry != entry
                && other_depth <= depth
            {
                let place = if other_depth == depth { "beside" } else { "above" };
                breaches.push(format!(
                    "{file}:{line}: imports {other}, but `{other_entry}` is {place} `{entry}`"
                ));
            }
        }
    }
    breaches
}
