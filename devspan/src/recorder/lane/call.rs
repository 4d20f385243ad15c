//! How a span begins that needs more than a clock: one with options, a stream or an NVTX range, or
//! a future.
//!
//! What owns events is moved as seldom as can be, here and in `ending`. The compiler keeps such
//! values in memory in case of a panic, so that each move is a copy.

use std::sync::Arc;

use super::Lane;
use super::edges::{Position, Target};
use super::routes::{Pick, Route};
use super::stack::Kind;
use super::token::Token;
use crate::backend::cuda::ambient;
use crate::backend::current::{self, Choice, Scope};
use crate::backend::queue::Mark;
use crate::backend::{Handle, locks, teardown};
use crate::recorder::device::OpenPair;
use crate::recorder::nvtx::{self, Title};
use crate::recorder::tree::{NodeId, Place};
use crate::site::{Mute, Options, Site};
use crate::summary::untimed::Reason;

/// A call that has begun. It is tied to no thread, so a future can carry it.
pub struct Call {
    pub facts: Facts,
    /// Its start event, or why it has none. That only counts if its place has a stream.
    pub(super) pair: Result<OpenPair, Reason>,
}

/// What is known of a call from its start.
#[derive(Clone, Copy)]
pub struct Facts {
    pub(super) place: Place,
    pub(super) pick: Pick,
    children: Position,
    pub is_recursive: bool,
    pub(super) work: [u64; 3],
}

/// A call, or one poll of it, on a lane's stack.
pub struct OpenCall {
    pub token: Token,
    pub call: Call,
    _stream: Option<Scope>,
    _range: Option<nvtx::Pushed>,
}

impl Facts {
    pub fn is_timed(&self) -> bool {
        self.pick == Pick::Timed
    }
}

impl Lane {
    /// Opens any span. False if there is nothing to close.
    #[inline(always)]
    pub fn enter(
        &mut self,
        site: &'static Site,
        mute: &'static Mute,
        options: &Options<'_>,
        token: Token,
    ) -> bool {
        let scope = options.stream.map(|stream| Scope::enter(Choice::of(stream.cloned())));
        let from = self.position();
        let Some(route) = self.route(site, mute, from, options.key) else {
            // The children of a span that is filtered out still belong on its stream.
            return scope.map(|scope| self.visit(token, from, Some(scope))).is_some();
        };
        let stream = self.stream_of(site, options);
        let Route { slot, children, pick, is_recursive } = route;
        let target = |index| Target { index, children };
        if stream.is_some() || scope.is_some() || options.work != [0; 3] || nvtx::is_attached() {
            let facts = self.facts(route, stream.as_ref(), options);
            let pair = self.record_start(facts, stream, from);
            let _range = Title(site.label, options.key).push();
            self.calls.push(OpenCall { token, call: Call { facts, pair }, _stream: scope, _range });
            self.push(token, Kind::Call, target(slot), is_recursive);
        } else if let Pick::Untimed { sampler, .. } = pick {
            self.push_untimed(token, target(sampler));
        } else {
            self.push(token, Kind::Timed, target(slot), is_recursive);
        }
        true
    }

    /// Begins a call that is on no stack yet.
    pub fn begin(
        &mut self,
        site: &'static Site,
        mute: &'static Mute,
        from: Position,
        options: &Options<'_>,
    ) -> Option<Call> {
        let route = self.route(site, mute, from, options.key)?;
        let stream = self.stream_of(site, options);
        let facts = self.facts(route, stream.as_ref(), options);
        Some(Call { facts, pair: self.record_start(facts, stream, from) })
    }

    /// Puts a poll of `call` on the stack, and returns the tick at which it starts.
    pub fn resume(&mut self, token: Token, call: Call, title: Title<'_>) -> u64 {
        let Facts { place, children, is_recursive, .. } = call.facts;
        let index = self.slot(Place::host(place.node), false);
        self.calls.push(OpenCall { token, call, _stream: None, _range: title.push() });
        self.push(token, Kind::Call, Target { index, children }, is_recursive)
    }

    #[inline(always)]
    fn stream_of(&self, site: &Site, options: &Options<'_>) -> Option<Handle> {
        if self.stack.is_empty() && (Handle::any_made() || ambient::is_set()) {
            teardown::glance();
        }
        match options.stream {
            _ if site.host_only || locks::any_is_held() => None,
            Some(stream) => stream.cloned(),
            None => current::stream(),
        }
    }

    #[inline(always)]
    fn facts(&mut self, route: Route, stream: Option<&Handle>, options: &Options<'_>) -> Facts {
        let Route { slot, pick, children, is_recursive } = route;
        let stream = stream.map(|stream| self.names.stream(&self.shared.tree, stream.name()));
        let place = Place { stream, ..self.slots[slot as usize].place };
        Facts { place, pick, children, is_recursive, work: options.work }
    }

    #[inline(always)]
    fn record_start(
        &mut self,
        facts: Facts,
        stream: Option<Handle>,
        from: Position,
    ) -> Result<OpenPair, Reason> {
        let stream = stream.filter(|_| facts.is_timed()).ok_or(Reason::Skipped)?;
        let order = stream.queue().order();
        // An interval has no parent.
        let around = if from.node() == NodeId::INTERVALS { &[] } else { &self.calls[..] };
        let starts_around = |is_in_graph| open_on(around, order, is_in_graph);
        let begun = self.tracks.begin(&stream, order, &self.clock).inspect_err(|&reason| {
            if reason != Reason::Captured {
                starts_around(false).take(1).for_each(|(_, start)| start.miss_a_child());
            }
        })?;
        // The self time and the total of the enclosing spans depend on this one.
        let mut starts = starts_around(begun.is_in_graph);
        let parent = starts.clone().next().map(|(_, start)| Arc::clone(start));
        let outer = facts.is_recursive.then(|| starts.find(|&(node, _)| node == facts.place.node));
        Ok(OpenPair::new(
            stream,
            order,
            begun,
            parent,
            outer.flatten().map(|(_, start)| Arc::clone(start)),
        ))
    }
}

/// The nodes and start events of the `calls` that are on one stream, innermost first.
#[inline]
fn open_on(
    calls: &[OpenCall],
    order: (u64, u64),
    is_in_graph: bool,
) -> impl Iterator<Item = (NodeId, &Mark)> + Clone {
    calls.iter().rev().filter_map(move |OpenCall { call, .. }| {
        let other = call.pair.as_ref().ok()?;
        let is_alike = other.order() == order && other.is_in_graph == is_in_graph;
        is_alike.then_some((call.facts.place.node, &other.start))
    })
}
