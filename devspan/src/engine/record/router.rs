//! Decides where a call is counted and whether it is timed, which together are its *route*. It asks
//! the profiler's tree only the first time that it meets a site under a parent.

use std::sync::Arc;

use super::buffer::CellKey;
use super::call::{Pick, SPAN_COST};
use super::claims::Claims;
use super::edges::{Edge, EdgeKey, Edges, Position, Rule, Target, Variant};
use super::names::Names;
use super::sampler::{CounterReader, Sampler};
use super::writer::BufferWriter;
use crate::backend::Handle;
use crate::engine::model::room::{self, Room};
use crate::engine::model::{NodeId, Place, switches};
use crate::engine::output::ProfilerInfo;
use crate::site::{Key, Mute, Options, Site};
use crate::sys::{QuickMap, lock};

/// What each of these adds to the cost of a span, in tenths of the clock's floor.
const NUMBER_COST: u64 = 2;
const OTHER_KEY_COST: u64 = 12;
const FUTURE_COST: u64 = 7;
const STREAM_COST: u64 = 20;

/// With all that belongs to it.
const CELL_BYTES: usize = 800;

#[repr(C)] // What every span touches comes first.
pub struct Router {
    pub edges: Edges,
    pub buffer: BufferWriter,
    pub samplers: Vec<Sampler>,
    pub cells: Vec<CellState>,
    pub claims: Claims,
    cell_of: QuickMap<CellKey, u32>,
    names: Names,
    info: Arc<ProfilerInfo>,
    room: Room,
}

/// What a lane keeps for a cell from one epoch to the next.
pub struct CellState {
    pub place: Place,
    is_busy_time: bool,
    /// For calls below a span that was passed over, and for those that its own `every` picks from.
    samplers: [Option<u32>; 2],
    /// The cell of this node on the stream that it ran on last.
    on_stream: Option<(Arc<str>, u32)>,
    /// The cell that takes the polls of its futures, once one has ended.
    pub busy_cell: Option<u32>,
    /// The recursive futures here that began to wait for no child in the present poll, less those
    /// that ceased to.
    pub waiting: i64,
}

/// A call that is about to begin.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub site: &'static Site,
    pub mute: &'static Mute,
    pub options: &'a Options<'a>,
}

#[derive(Clone, Copy)]
pub struct Route {
    pub cell: u32,
    /// The position of its children.
    pub children: Position,
    pub pick: Pick,
    pub is_recursive: bool,
}

impl Route {
    /// Whether it is timed, and a call of its label may be open on the lane already.
    #[inline(always)]
    pub fn may_overlap(&self) -> bool {
        self.pick == Pick::Timed && (self.is_recursive || self.children.is_away())
    }
}

impl Router {
    pub fn new(info: Arc<ProfilerInfo>, buffer: BufferWriter) -> Self {
        let ((samplers, cells, cell_of, names, room), claims) =
            (Default::default(), Claims::new(info.clock));
        Self { edges: Edges::new(), buffer, samplers, cells, claims, cell_of, names, info, room }
    }

    /// Absent if the filter leaves the site out.
    #[inline(always)]
    pub fn route(&mut self, request: Request<'_>, from: Position) -> Option<Route> {
        let key = EdgeKey::new(request.site, from, self.variant(request.site, request.options.key));
        let Edge { target: Target { index, children }, rule, .. } = match self.edges.find(key) {
            Ok(edge) => *edge,
            Err(_) => self.add_edge(request, key),
        };
        let is_recursive = rule == Rule::Recursive;
        let timed = |cell, children| Route { cell, children, pick: Pick::Timed, is_recursive };
        let is_own_choice = match rule {
            Rule::Filtered => {
                switches::mute_too(request.site, request.mute);
                return None;
            }
            Rule::All | Rule::Away | Rule::Recursive => return Some(timed(index, children)),
            Rule::Sampled => true,
            Rule::None => false,
        };
        let sampler = &mut self.samplers[index as usize];
        if !is_own_choice {
            sampler.to_pass_over = u32::MAX;
        } else if sampler.picks() {
            return Some(timed(sampler.cell, children.passed_over(false)));
        }
        let pick = Pick::PassedOver { is_own_choice };
        Some(Route { pick, ..timed(sampler.cell, children) })
    }

    #[inline(always)]
    pub fn variant(&mut self, site: &'static Site, key: Option<Key<&str>>) -> Variant {
        match (Variant::without_a_name(key), key) {
            (None, Some(key)) => Variant::named(self.names.key(&self.info.tree, site, key)),
            (variant, _) => variant.unwrap_or(Variant::NONE),
        }
    }

    #[cold]
    fn add_edge(&mut self, request: Request<'_>, key: EdgeKey) -> Edge {
        let Request { site, mute, options } = request;
        if !switches::allows(site, mute) {
            return self.edges.insert(Edge::filtered(key));
        }
        let (from, may_be_thinned) = (key.from().plain(), !key.from().is_exempt());
        let name = options.key.map(|key| self.names.key(&self.info.tree, site, key));
        let mut tree = lock(&self.info.tree);
        tree.could_use_a_stream |= !site.host_only;
        let name = name.unwrap_or_else(|| tree.name_id(site.label, None));
        if !may_be_thinned {
            tree.always_timed.insert(site.label, ());
        }
        let thinned = tree
            .strides
            .get(site.label)
            .filter(|_| may_be_thinned && !key.from().is_captured() && !tree.is_crowded());
        let stride = thinned.map_or(site.every, |&stride| stride.max(site.every));
        let step = tree.step(from.node(), name, stride);
        let stride = tree.node(step.node).stride;
        drop(tree);

        let place = CellKey { place: Place::host(step.node), is_busy_time: false };
        if room::is_full() && (step.node == NodeId::OVERFLOW || !self.cell_of.contains_key(&place))
        {
            // It is not cached, since edges take memory too, and there may be room again later.
            let index = self.cell(Place::host(NodeId::OVERFLOW), false);
            let rule = if from.node() == NodeId::OVERFLOW { Rule::Recursive } else { Rule::Away };
            let children = Position::at(NodeId::OVERFLOW).away(from.is_away());
            return Edge { key, target: Target { index, children }, rule };
        }
        let cell = self.cell(Place::host(step.node), false);
        let below = Position::at(step.node).away(from.is_away());
        let children = if step.is_recursive { from } else { below };
        let rule = match stride {
            _ if from.is_passed_over() => Rule::None,
            _ if step.is_recursive => Rule::Recursive,
            2.. => Rule::Sampled,
            _ if from.is_away() => Rule::Away,
            _ => Rule::All,
        };
        let target = match rule {
            Rule::Sampled | Rule::None => {
                let index = self.sampler(cell, stride, rule == Rule::Sampled, stride == site.every);
                Target { index, children: children.passed_over(true) }
            }
            _ => Target { index: cell, children },
        };
        self.edges.insert(Edge { key, target, rule })
    }

    /// The sampler that counts the calls which are passed over in `cell`. On a stream it only counts, since
    /// the sampler of the same node on the host picks the calls.
    #[inline(always)]
    pub fn counting(&mut self, cell: u32, is_own_choice: bool) -> u32 {
        let known = self.cells[cell as usize].samplers[usize::from(is_own_choice)];
        known.unwrap_or_else(|| self.sampler(cell, 1, is_own_choice, false))
    }

    /// Like `counting`, for the node of this `host` cell, if it ran on `stream` last and has been counted there.
    #[inline(always)]
    pub fn counting_on(&self, stream: &Handle, host: u32, is_own_choice: bool) -> Option<u32> {
        let (latest, cell) = self.cells.get(host as usize)?.on_stream.as_ref()?;
        let samplers = self.cells.get(*cell as usize)?.samplers;
        samplers[usize::from(is_own_choice)].filter(|_| Arc::ptr_eq(latest, stream.name()))
    }

    #[inline(never)]
    fn sampler(&mut self, cell: u32, stride: u32, is_own_choice: bool, is_new: bool) -> u32 {
        let CellState { place, samplers, .. } = &mut self.cells[cell as usize];
        *samplers[usize::from(is_own_choice)].get_or_insert_with(|| {
            let sampler = Sampler::new(cell, stride, is_new);
            let reader = CounterReader::new(&sampler, *place, is_own_choice);
            self.buffer.write(|buffer| buffer.new_counters.push(reader));
            self.samplers.push(sampler);
            self.samplers.len() as u32 - 1
        })
    }

    /// The cell on `stream` of the node that has this cell on the `host`.
    #[inline(always)]
    pub fn cell_on(&mut self, stream: &Handle, host: u32) -> u32 {
        match &self.cells[host as usize].on_stream {
            Some((latest, cell)) if Arc::ptr_eq(latest, stream.name()) => *cell,
            _ => self.change_streams(stream.name(), host),
        }
    }

    #[inline(never)]
    fn change_streams(&mut self, name: &Arc<str>, host: u32) -> u32 {
        let stream = Some(lock(&self.info.tree).stream_id(name));
        let cell = self.cell(Place { stream, ..self.cells[host as usize].place }, false);
        self.cells[host as usize].on_stream.insert((Arc::clone(name), cell)).1
    }

    pub fn cell(&mut self, place: Place, is_busy_time: bool) -> u32 {
        let key = CellKey { place, is_busy_time };
        self.cell_of.get(&key).copied().unwrap_or_else(|| self.add_cell(key))
    }

    /// The cell of calls at `place`. It is likely to be `guess`, which may be a cell of another lane.
    #[inline(always)]
    pub fn cell_like(&mut self, guess: u32, place: Place) -> u32 {
        match self.cells.get(guess as usize) {
            Some(cell) if cell.place == place && !cell.is_busy_time => guess,
            _ => self.cell(place, false),
        }
    }

    /// The cell for the polls of the futures that are counted in `cell`.
    #[inline(always)]
    pub fn busy_cell(&mut self, cell: u32) -> u32 {
        let CellState { place, busy_cell, .. } = self.cells[cell as usize];
        let busy_cell = busy_cell.unwrap_or_else(|| self.cell(place, true));
        *self.cells[cell as usize].busy_cell.insert(busy_cell)
    }

    #[cold]
    fn add_cell(&mut self, key: CellKey) -> u32 {
        let tree = lock(&self.info.tree);
        let name = tree.node(key.place.node).name;
        let tenths = match tree.name(name).key.as_deref().map(str::parse) {
            None => SPAN_COST,
            Some(Ok(..Variant::NUMBERS)) => SPAN_COST + NUMBER_COST,
            Some(_) => SPAN_COST + OTHER_KEY_COST,
        };
        drop(tree);
        let tenths = tenths + key.place.stream.map_or(0, |_| STREAM_COST);
        let cost = self.info.clock.floor * if key.is_busy_time { FUTURE_COST } else { tenths } / 10;

        self.room.take(CELL_BYTES);
        let cell = self.cells.len() as u32;
        let CellKey { place, is_busy_time } = key;
        let (samplers, on_stream, busy_cell, waiting) = Default::default();
        self.cells.push(CellState { place, is_busy_time, samplers, on_stream, busy_cell, waiting });
        self.cell_of.insert(key, cell);
        self.claims.add_cell(name);
        self.buffer.add_cell(key, cost, self.cells.len());
        cell
    }
}
