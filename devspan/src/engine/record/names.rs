//! A lane's cache of the IDs of keys.

use std::fmt::Write;
use std::sync::{Arc, Mutex};

use crate::engine::model::room::{self, Room};
use crate::engine::model::{NameId, Tree};
use crate::site::{Key, Site};
use crate::sys::{QuickMap, lock};
use crate::text::OVERFLOW;

/// In bytes. A longer key goes to the overflow row.
const LONGEST_KEY: usize = 256;
const ENTRY_BYTES: usize = 64;

#[derive(Default)]
pub struct Names {
    keys_by_site: QuickMap<usize, Keys>,
    digits: String,
}

#[derive(Default)]
struct Keys {
    known: QuickMap<Arc<str>, NameId>,
    /// Set once the label is full. `known` then has all its keys, so new ones need no lock.
    others: Option<NameId>,
    room: Room,
}

impl Names {
    pub fn key(&mut self, tree: &Mutex<Tree>, site: &'static Site, key: Key<&str>) -> NameId {
        let keys = self.keys_by_site.entry(site.address()).or_default();
        match key {
            Key::Text(text) if text.len() > LONGEST_KEY => keys.of(tree, site, OVERFLOW),
            Key::Text(text) => keys.of(tree, site, text),
            Key::Integer { .. } => {
                self.digits.clear();
                self.digits.reserve(40);
                let _ = write!(self.digits, "{key}");
                keys.of(tree, site, &self.digits)
            }
        }
    }
}

impl Keys {
    fn of(&mut self, tree: &Mutex<Tree>, site: &Site, key: &str) -> NameId {
        let known = self.known.get(key).copied().or(self.others);
        known.unwrap_or_else(|| self.learn(tree, site.label, key))
    }

    #[cold]
    fn learn(&mut self, tree: &Mutex<Tree>, label: &'static str, key: &str) -> NameId {
        let mut tree = lock(tree);
        let id = tree.name_id(label, Some(key));
        if room::is_full() {
            return id;
        }
        self.room.take(ENTRY_BYTES + key.len());
        self.known.insert(key.into(), id);
        if let Some(all) = tree.all_keys(label) {
            self.room.take(all.len().saturating_sub(self.known.len()) * ENTRY_BYTES);
            self.known.extend(all.iter().filter_map(|&id| Some((tree.name(id).key.clone()?, id))));
            self.others = Some(tree.name_id(label, Some(OVERFLOW)));
        }
        id
    }
}
