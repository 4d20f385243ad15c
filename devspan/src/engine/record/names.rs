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
/// Integers below this, such as the numbers of layers, are found without being written out.
const SMALL_KEYS: u128 = 256;
const ENTRY_BYTES: usize = 64;

#[derive(Default)]
pub struct Names {
    keys_by_site: QuickMap<usize, Keys>,
    digits: String,
}

#[derive(Default)]
struct Keys {
    small: Vec<Option<NameId>>,
    known: QuickMap<Arc<str>, NameId>,
    /// Set once the label is full. `known` then has all its keys, so new ones need no lock.
    others: Option<NameId>,
    room: Room,
}

impl Names {
    pub fn key(&mut self, tree: &Mutex<Tree>, site: &'static Site, key: Key<&str>) -> NameId {
        let keys = self.keys_by_site.entry(site.address()).or_default();
        let index = match key {
            Key::Text(text) if text.len() > LONGEST_KEY => return keys.of(tree, site, OVERFLOW),
            Key::Text(text) => return keys.of(tree, site, text),
            Key::Integer { negative: false, magnitude: index @ ..SMALL_KEYS } => {
                Some(index as usize)
            }
            Key::Integer { .. } => None,
        };
        if let Some(&Some(id)) = index.and_then(|index| keys.small.get(index)) {
            return id;
        }
        self.digits.clear();
        self.digits.reserve(40);
        let _ = write!(self.digits, "{key}");
        let id = keys.of(tree, site, &self.digits);
        if let Some(index) = index.filter(|_| !room::is_full()) {
            keys.small.resize(keys.small.len().max(index + 1), None);
            keys.small[index] = Some(id);
        }
        id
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
