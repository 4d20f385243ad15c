//! A lane's cache of the IDs of keys and streams.

use std::fmt::Write;
use std::prelude::rust_2024::*;
use std::sync::{Arc, Mutex};

use crate::recorder::tree::{NameId, StreamId, Tree};
use crate::site::{Key, Site};
use crate::summary::OVERFLOW;
use crate::sys::hash::QuickMap;
use crate::sys::lock;

/// In bytes. A longer key goes to the overflow row.
const LONGEST_KEY: usize = 256;
const MOST_CACHED_STREAMS: usize = 1_024;

#[derive(Default)]
pub struct Names {
    keys_by_site: QuickMap<usize, Keys>,
    streams: QuickMap<Arc<str>, StreamId>,
    digits: String,
}

#[derive(Default)]
struct Keys {
    known: QuickMap<Arc<str>, NameId>,
    /// Set once the label is full. `known` then has all its keys, so new ones need no lock.
    others: Option<NameId>,
}

impl Names {
    pub fn key(&mut self, tree: &Mutex<Tree>, site: &'static Site, key: Key<'_>) -> NameId {
        let key = match key {
            Key::Text(text) if text.len() > LONGEST_KEY => OVERFLOW,
            Key::Text(text) => text,
            Key::Integer { .. } => {
                self.digits.clear();
                self.digits.reserve(40);
                let _ = write!(self.digits, "{key}");
                &self.digits
            }
        };
        let keys = self.keys_by_site.entry(site.address()).or_default();
        keys.known
            .get(key)
            .copied()
            .or(keys.others)
            .unwrap_or_else(|| keys.learn(tree, site.label, key))
    }

    pub fn stream(&mut self, tree: &Mutex<Tree>, name: &Arc<str>) -> StreamId {
        if let Some(&id) = self.streams.get(name) {
            return id;
        }
        if self.streams.len() >= MOST_CACHED_STREAMS {
            self.streams.clear();
        }
        *self.streams.entry(Arc::clone(name)).or_insert(lock(tree).stream_id(name))
    }
}

impl Keys {
    #[cold]
    fn learn(&mut self, tree: &Mutex<Tree>, label: &'static str, key: &str) -> NameId {
        let mut tree = lock(tree);
        let id = tree.name_id(label, Some(key));
        self.known.insert(key.into(), id);
        if let Some(all) = tree.all_keys(label) {
            self.known.extend(all.iter().filter_map(|&id| Some((tree.name(id).key.clone()?, id))));
            self.others = Some(tree.name_id(label, Some(OVERFLOW)));
        }
        id
    }
}
