//! Decides where a call is counted, and fills a lane's caches the first time that it meets a site
//! under a parent.

use std::sync::atomic::Ordering::Relaxed;

use super::Lane;
use super::edges::{Edge, EdgeKey, Position, Rule, Target};
use super::sampler::Sampler;
use super::slot::Slot;
use crate::recorder::control;
use crate::recorder::mailbox::bank::Account;
use crate::recorder::mailbox::counter::Counter;
use crate::recorder::tree::{NameId, NodeId, Place};
use crate::site::{Key, Mute, Site};
use crate::sys::lock;

/// Where one call is counted, and whether it is timed.
#[derive(Clone, Copy)]
pub struct Route {
    pub slot: u32,
    /// The position of its children.
    pub children: Position,
    pub pick: Pick,
    pub is_recursive: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Timed,
    /// By its own `every`, or by that of a span above it.
    Untimed {
        sampler: u32,
        is_own_choice: bool,
    },
}

impl Lane {
    /// Absent if the call is to be left alone.
    #[inline(always)]
    pub(super) fn route(
        &mut self,
        site: &'static Site,
        mute: &'static Mute,
        from: Position,
        key: Option<Key<'_>>,
    ) -> Option<Route> {
        if !self.refresh() {
            return None;
        }
        let name = key.map_or(NameId::NONE, |key| self.names.key(&self.shared.tree, site, key));
        let key = EdgeKey::new(site, from, name);
        let edge = match self.edges.find(key) {
            Ok(edge) => edge,
            Err(_) => {
                let edge = self.new_edge(site, mute, key);
                self.edges.insert(edge)
            }
        };
        let route = Route::along(edge, &mut self.samplers)?;
        if self.stack.is_full() {
            let slot = self.slot(Place::host(NodeId::OVERFLOW), false);
            self.mailbox.bank.write(|bank| bank.extras(slot).untimed_calls += 1);
            return None;
        }
        Some(route)
    }

    #[cold]
    fn new_edge(&mut self, site: &'static Site, mute: &'static Mute, key: EdgeKey) -> Edge {
        if !control::allows(site, mute) {
            return Edge::filtered(key);
        }
        let (from, name) = (key.from(), key.name());
        let mut tree = lock(&self.shared.tree);
        tree.could_use_a_stream |= !site.host_only;
        let name = if name == NameId::NONE { tree.name_id(site.label, None) } else { name };
        let step = tree.step(from.node(), name, site.every);
        let every = tree.node(step.node).every;
        drop(tree);

        let slot = self.slot(Place::host(step.node), false);
        let children = if step.is_recursive { from } else { Position::at(step.node) };
        let rule = match every {
            _ if from.is_untimed() => Rule::None,
            _ if step.is_recursive => Rule::Recursive,
            2.. => Rule::Sampled,
            _ => Rule::All,
        };
        let target = if matches!(rule, Rule::Sampled | Rule::None) {
            Target { index: self.sampler(slot, every, rule), children: children.untimed() }
        } else {
            Target { index: slot, children }
        };
        Edge { key, target, rule }
    }

    fn sampler(&mut self, slot: u32, every: u32, rule: Rule) -> u32 {
        let Slot { place, samplers, .. } = &mut self.slots[slot as usize];
        let is_own_choice = rule == Rule::Sampled;
        *samplers[usize::from(is_own_choice)].get_or_insert_with(|| {
            let (counter, watch) = Counter::new(*place, is_own_choice);
            self.mailbox.bank.write(|bank| bank.new_counters.push(watch));
            self.samplers.push(Sampler::new(counter, slot, every));
            self.samplers.len() as u32 - 1
        })
    }

    /// The slot of `place`, given that of its node on the host.
    #[inline]
    pub(super) fn slot_beside(&mut self, host: u32, place: Place) -> u32 {
        match (place.stream, self.slots[host as usize].on_stream) {
            (None, _) => host,
            (Some(stream), Some((latest, slot))) if latest == stream => slot,
            (Some(stream), _) => {
                let slot = self.slot(place, false);
                self.slots[host as usize].on_stream = Some((stream, slot));
                slot
            }
        }
    }

    pub(super) fn slot(&mut self, place: Place, is_busy_time: bool) -> u32 {
        let account = Account { place, is_busy_time };
        *self.slot_ids.entry(account).or_insert_with(|| {
            self.slots.push(Slot::new(place));
            self.mailbox.accounts.store(self.slots.len(), Relaxed);
            self.mailbox.bank.write(|bank| {
                bank.new_accounts.push(account);
                bank.reserve(self.slots.len());
            });
            self.slots.len() as u32 - 1
        })
    }
}

impl Route {
    #[inline]
    fn along(edge: &Edge, samplers: &mut [Sampler]) -> Option<Self> {
        let Target { index, children } = edge.target;
        let is_recursive = edge.rule == Rule::Recursive;
        let timed = |slot, children| Self { slot, children, pick: Pick::Timed, is_recursive };
        let is_own_choice = match edge.rule {
            Rule::Filtered => return None,
            Rule::All | Rule::Recursive => return Some(timed(index, children)),
            Rule::Sampled => true,
            Rule::None => false,
        };
        let sampler = &mut samplers[index as usize];
        if !is_own_choice {
            sampler.to_pass_over = u32::MAX;
        } else if let Some(left) = sampler.to_pass_over.checked_sub(1) {
            sampler.to_pass_over = left;
        } else {
            sampler.to_pass_over = sampler.draw();
            return Some(timed(sampler.slot, children.timed()));
        }
        let pick = Pick::Untimed { sampler: index, is_own_choice };
        Some(Self { pick, ..timed(sampler.slot, children) })
    }
}
