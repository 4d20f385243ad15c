//! Draws the calls that are still open, on a track of their own. They stand in the file's ending,
//! which each write replaces, so a call that ends later is not in the file twice.

use std::collections::BTreeMap;

use super::chrome::{self, Quoted};
use super::item::Item;
use crate::engine::model::Open;
use crate::engine::output::padded::PAGE;
use crate::sys::lock;

/// No other track has this number.
const TRACK: u64 = u32::MAX as u64 >> 1;

/// All end at `now`, the time of the latest collection, so they nest on one track.
#[derive(Default)]
pub struct OpenSlices {
    /// By profiler, oldest first.
    calls: BTreeMap<u64, Vec<OpenSlice>>,
    now: u64,
}

struct OpenSlice {
    start: u64,
    name: Quoted,
    tag: Option<String>,
}

impl OpenSlices {
    pub fn replace(&mut self, calls: &[Open], tick: u64, item: &Item) {
        let (tree, mapping) = (lock(&item.profiler.tree), &item.mapping);
        let drawn = |call: &Open| {
            let name = Quoted::name(tree.name_at(call.node));
            OpenSlice {
                start: mapping.time_of(call.start),
                name,
                tag: call.tag.as_deref().cloned(),
            }
        };
        self.calls.insert(item.profiler.id, calls.iter().map(drawn).collect());
        self.calls.retain(|_, calls| !calls.is_empty());
        self.now = self.now.max(mapping.time_of(tick));
    }

    /// The oldest open calls, followed by `ending`. It leaves out those that do not fit into one
    /// page.
    pub fn ending_in(&self, ending: &str) -> String {
        let mut calls: Vec<_> = self.calls.values().flatten().collect();
        calls.sort_by_key(|call| call.start);
        let mut out = String::new();
        if !calls.is_empty() {
            chrome::name_track(&mut out, TRACK, "still open");
        }
        for OpenSlice { start, name, tag } in calls {
            let length = out.len();
            let mut event = chrome::event(&mut out, "X", TRACK, name);
            chrome::stretch(&mut event, "open", [*start, self.now.max(*start)]);
            event.object("args").optional("tag", tag.as_deref());
            drop(event);
            if out.len() + ending.len() > PAGE {
                out.truncate(length);
                break;
            }
        }
        out + ending
    }
}
