//! Fills a lane's caches, the first time that it meets a site under a parent.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Lane;
use super::edges::{Edge, EdgeKey, Position, Rule};
use super::slot::Slot;
use crate::recorder::control;
use crate::recorder::mailbox::bank::{Account, Counter};
use crate::recorder::tree::{NameId, Place};
use crate::site::{Key, Mute, Site};
use crate::sys::lock;

impl Lane {
    #[inline]
    pub(super) fn edge(
        &mut self,
        site: &'static Site,
        mute: &'static Mute,
        from: Position,
        key: Option<Key<'_>>,
    ) -> Edge {
        let name = key.map_or(NameId::NONE, |key| self.names.key(&self.shared.tree, site, key));
        let key = EdgeKey { site: site.address(), from, name };
        self.edges.find(key).copied().unwrap_or_else(|| {
            let edge = if control::allows(site, mute) {
                self.new_edge(site, key)
            } else {
                Edge::filtered(key)
            };
            self.edges.insert(edge);
            edge
        })
    }

    #[cold]
    fn new_edge(&mut self, site: &'static Site, key: EdgeKey) -> Edge {
        let mut tree = lock(&self.shared.tree);
        tree.could_use_a_stream |= !site.host_only;
        let name = if key.name == NameId::NONE { tree.name_id(site.label, None) } else { key.name };
        let step = tree.step(key.from.node(), name, site.every);
        let every = tree.node(step.node).every;
        drop(tree);

        let place = Place::host(step.node);
        let slot = self.slot(place, false);
        let to = if step.is_recursive { key.from } else { Position::at(step.node) };
        let (rule, to) = match every {
            _ if key.from.is_untimed() => (Rule::None, to.untimed()),
            _ if step.is_recursive => (Rule::Recursive, to),
            2.. => (Rule::Sampled, to),
            _ => (Rule::All, to),
        };
        let state = &mut self.slots[slot as usize];
        if matches!(rule, Rule::Sampled | Rule::None) && state.counter.is_none() {
            state.sampler.set_every(every);
            let counter =
                state.counter.insert(Arc::new(Counter { place, counts: Default::default() }));
            self.mailbox.bank.write(|bank| bank.new_counters.push(Arc::clone(counter)));
        }
        Edge { key, to, slot, rule }
    }

    pub(super) fn slot(&mut self, place: Place, is_busy_time: bool) -> u32 {
        *self.slot_ids.entry((place, is_busy_time)).or_insert_with(|| {
            self.slots.push(Slot::new(Account {
                number: self.slots.len() as u32,
                place,
                is_busy_time,
            }));
            self.mailbox.accounts.store(self.slots.len(), Relaxed);
            self.mailbox.bank.write(|bank| bank.reserve(self.slots.len()));
            self.slots.len() as u32 - 1
        })
    }
}
