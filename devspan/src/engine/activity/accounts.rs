//! Adds each record of a settled call to the figures of the span that launched it: its active time,
//! its counts, and the gap before it.
//!
//! Active time counts each moment once, so work that overlaps other work must not simply be added.
//! Most work overlaps nothing, and goes to its own node alone. For the rest, each node up to the
//! root notes how much of the time it has counted already.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::call_log::Inbox;
use super::feed::{Feed, Pending};
use super::gaps;
use super::graphs::{self, Captured};
use super::history::{History, Owner, Ran, covered};
use super::sheet::Sheet;
use crate::backend::cuda;
use crate::backend::cupti::{Record, Work};
use crate::engine::model::{NodeId, Tree};
use crate::summary::SHORT_GAP_NANOS;
use crate::sys::{QuickMap, lock};

const MOST_DEVICES: usize = 1_024;

#[derive(Default)]
pub struct Accounts {
    /// By ordinal.
    devices: Vec<Device>,
    sheets: Vec<Sheet>,
    /// By profiler and iteration, its index in `sheets`.
    sheet_of: QuickMap<(u64, u64), usize>,
    latest_sheet: usize,
    /// The node that a graph's captured spans lead to, by profiler, by the node that replays the
    /// graph and by the address of those spans. It holds the spans, so that their address is not
    /// used again.
    replayed: QuickMap<(u64, NodeId, usize), (Captured, NodeId)>,
    /// The work that the latest record overlaps.
    others: Vec<Ran>,
}

#[derive(Default)]
struct Device {
    history: History,
    /// The most bytes a second that its memory can move, once the driver has been asked.
    peak: Option<u64>,
}

impl Accounts {
    #[inline]
    pub fn sheet(&mut self, inbox: &Arc<Inbox>, iteration: u64) -> &mut Sheet {
        let is_meant =
            |sheet: &Sheet| sheet.iteration == iteration && Arc::ptr_eq(&sheet.inbox, inbox);
        if !self.sheets.get(self.latest_sheet).is_some_and(is_meant) {
            self.latest_sheet =
                *self.sheet_of.entry((inbox.info.id, iteration)).or_insert_with(|| {
                    self.sheets.push(Sheet::new(Arc::clone(inbox), iteration));
                    self.sheets.len() - 1
                });
        }
        &mut self.sheets[self.latest_sheet]
    }

    pub fn deliver(&mut self) {
        for sheet in self.sheets.drain(..) {
            sheet.deliver();
        }
        self.sheet_of.clear();
        self.replayed.clear();
    }

    /// To be called when work may have gone unseen, so that the next gap is not measured across it.
    pub fn forget_the_latest_work(&mut self) {
        for device in &mut self.devices {
            device.history.latest = None;
        }
    }

    /// Counts a record of the call `pending`, and gives its node. Records must come in order of
    /// start.
    #[inline]
    pub fn add(
        &mut self,
        record: &Record,
        pending: &Pending,
        feed: &Feed,
        all: &[Feed],
    ) -> Option<NodeId> {
        let (inbox, call) = (&feed.inbox, &pending.call);
        // Otherwise it is an orphan, which only borrows the call's profiler and iteration.
        let is_own = call.correlation == record.correlation;
        // Where the work is counted, and where its kernel's name is. Only recursion makes them
        // differ.
        let nodes = call.node.map(|node| match graphs_node(record) {
            _ if !is_own => [no_span(inbox); 2],
            Some(spans) if !spans.is_empty() => [self.below(inbox, node, spans); 2],
            _ => [node, call.innermost],
        });
        let device = (record.device as usize).min(MOST_DEVICES - 1);
        let (Record { start, end, .. }, is_communication) = (*record, record.is_communication());
        let (profiler, iteration) = (inbox.info.id, call.iteration);
        let owner = nodes.map(|[node, _]| Owner { profiler, iteration, node });
        if !record.has_times() {
            self.sheet(inbox, iteration).at(owner?.node).sums.lost += 1;
            return None;
        }
        if device >= self.devices.len() {
            self.devices.resize_with(device + 1, Default::default);
        }
        let Device { history, peak } = &mut self.devices[device];
        let peak = *peak.get_or_insert_with(|| cuda::peak_bandwidth(record.device).unwrap_or(0));
        let (before, is_forgotten) = (history.latest, start < history.known_from);
        let ran =
            Ran { start: start.max(history.known_from).min(end), end, owner, is_communication };
        history.add(ran, &mut self.others);
        let other_communication = self.others.iter().filter(|other| other.is_communication);
        let communication = if is_communication {
            end - start - covered(start, end, other_communication)
        } else {
            0
        };
        if !self.others.is_empty() {
            self.count_overlap(ran, inbox, all);
        }

        let ([node, innermost], length) = (nodes?, end - start);
        let sheet = self.sheet(inbox, iteration);
        if let Work::Kernel(name) = record.work {
            sheet.add_kernel(innermost, name, length);
        }
        sheet.devices |= 1 << (record.device % u128::BITS);
        let own = sheet.at(node);
        own.peak = own.peak.max(peak);
        let sums = &mut own.sums;
        sums.active += ran.end - ran.start;
        sums.doubts += u64::from(is_forgotten);
        sums.communication += communication;
        match record.work {
            Work::Kernel(_) => sums.kernels += 1,
            Work::Fill => sums.fills += 1,
            Work::Copy { bytes, is_pageable, .. } => {
                (sums.copies, sums.copied_bytes) = (sums.copies + 1, sums.copied_bytes + bytes);
                if is_pageable {
                    sums.pageable_copies += 1;
                    sums.pageable_bytes += bytes;
                    sums.pageable_time += length;
                }
            }
        }
        match before.map(|before| (before.owner, start.saturating_sub(before.end))) {
            _ if pending.has_false_gaps => {}
            Some((_, 0)) => {}
            gap if is_own && !pending.has_begun => {
                gaps::charge(sheet, gap.map(|it| it.1), record, pending, feed)
            }
            Some((before, gap)) => {
                let before = before.filter(|it| it.profiler == profiler).map_or(node, |it| it.node);
                let both =
                    if before == node { node } else { lock(&inbox.info.tree).common(before, node) };
                let sums = &mut sheet.at(both).sums;
                sums.idle += gap;
                sums.queued_idle += if is_own && gap > SHORT_GAP_NANOS { gap } else { 0 };
            }
            None => {}
        }
        Some(innermost)
    }

    /// The node of the `spans` that were open at a capture, when the graph is replayed at the node
    /// `replay`.
    fn below(&mut self, inbox: &Inbox, replay: NodeId, spans: Captured) -> NodeId {
        let key = (inbox.info.id, replay, Arc::as_ptr(&spans).addr());
        let (_, node) = self.replayed.entry(key).or_insert_with(|| {
            let mut tree = lock(&inbox.info.tree);
            let replay = if replay == tree.outside() { NodeId::ROOT } else { replay };
            let node = spans
                .iter()
                .fold(replay, |parent, (name, stride)| tree.child(parent, name, *stride));
            (spans, node)
        });
        *node
    }

    /// `ran` has just been added to its device's history, where it overlaps the `others`.
    #[inline(never)]
    fn count_overlap(&mut self, ran: Ran, inbox: &Arc<Inbox>, feeds: &[Feed]) {
        let others = std::mem::take(&mut self.others);
        let mut credit = |owner: Option<Owner>, nanos| {
            if let Some(Owner { profiler, iteration, node }) = owner
                && let Some(feed) = feeds.iter().find(|feed| feed.inbox.info.id == profiler)
            {
                self.sheet(&feed.inbox, iteration).at(node).sums.communication_overlapped += nanos;
            }
        };
        // A moment of communication belongs to the kernel that began first.
        if ran.is_communication {
            let taken =
                covered(ran.start, ran.end, others.iter().filter(|other| other.is_communication));
            credit(ran.owner, covered(ran.start, ran.end, others.iter()) - taken);
        } else {
            for (at, other) in others.iter().enumerate().filter(|(_, it)| it.is_communication) {
                let (start, end) = (ran.start.max(other.start), ran.end.min(other.end));
                let counted = others
                    .iter()
                    .enumerate()
                    .filter(|&(index, it)| !it.is_communication || index < at);
                credit(other.owner, end - start - covered(start, end, counted.map(|(_, it)| it)));
            }
        }
        if let Some(owner) = ran.owner {
            let sheet = self.sheet(inbox, owner.iteration);
            add_overlaps(sheet, &ran, owner, &others, &lock(&inbox.info.tree));
        }
        self.others = others;
    }
}

fn graphs_node(record: &Record) -> Option<Captured> {
    (record.graph_node != 0).then(|| graphs::find(record.graph_node))?
}

fn no_span(inbox: &Inbox) -> NodeId {
    lock(&inbox.info.tree).outside()
}

/// For the node of `owner` and each above it, notes how much of `ran` it has counted already as
/// `others`.
fn add_overlaps(sheet: &mut Sheet, ran: &Ran, owner: Owner, others: &[Ran], tree: &Tree) {
    let first_counted = sheet.inbox.first_counted.load(Relaxed);
    let (most, mut own) = (covered(ran.start, ran.end, others.iter()), 0);
    for node in tree.lineage(owner.node) {
        let name = tree.node(node).name;
        let shared = |any_path: bool, any_iteration: bool| {
            let is_alike = |id| {
                id == node || (any_path && id > NodeId::OVERFLOW && tree.node(id).name == name)
            };
            let has_it = |other: Owner| {
                other.profiler == owner.profiler
                    && (other.iteration == owner.iteration
                        || (any_iteration && other.iteration >= first_counted))
                    && tree.lineage(other.node).any(is_alike)
            };
            covered(
                ran.start,
                ran.end,
                others.iter().filter(|other| other.owner.is_some_and(has_it)),
            )
        };
        // A node has all that the one below it has.
        own = if own == most { most } else { shared(false, false) };
        let either = if own == most { most } else { shared(true, true) };
        if either > 0 {
            let overlap = sheet.overlaps.entry(node).or_default();
            overlap.own += own;
            overlap.in_either += either - own;
            if either > own {
                overlap.in_other_paths += shared(true, false) - own;
                overlap.in_other_iterations += shared(false, true) - own;
            }
        }
    }
}
