//! What the flight recorder keeps while there are windows: the slowest calls of each label, each
//! with the spans, device times and kernels below it. Any of those is a *member* of the call's
//! family.
//!
//! A call *competes* if it has a tag or no parent, and is a *winner* while it is among the slowest
//! of its label. Children arrive before their parent has ended, so all members are held at first.
//! To *sift* is to drop those whose outermost call has ended and that lie below no winner.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::family::{self, Member};
use super::item::{Content, Item, Page, Shape, Slice};
use crate::engine::model::CallId;
use crate::engine::output::sink::Payload;
use crate::sys::{QuickMap, lock};

/// The recorder sifts when it holds this much. It then keeps at most half of that for the winners,
/// and a quarter for calls that have not ended.
const MOST_BYTES: usize = 64 << 20;
/// A winner's device times and jobs on other threads may arrive up to this many windows after it.
const WINDOWS_OF_STRAGGLERS: u8 = 3;

#[derive(Default)]
pub struct CallRecorder {
    slowest: usize,
    held: VecDeque<Item>,
    bytes: usize,
    /// By ID, the profilers whose trees are counted in `bytes`.
    profilers: QuickMap<u64, ()>,
    /// By profiler's name and label, slowest first.
    winners: BTreeMap<(Option<Arc<str>>, &'static str), Vec<Winner>>,
    /// Members up to this tick have been let go for lack of room, before their fate was known.
    lost_until: u64,
    windows_with_news: u8,
    /// The winners that may lack some members, or were let go for lack of room.
    pub dropped: u64,
}

struct Winner {
    length: u64,
    call: CallId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Kept,
    Lost,
    Undecided,
}

impl CallRecorder {
    pub fn new(slowest: usize) -> Self {
        Self { slowest, ..Self::default() }
    }

    pub fn add(&mut self, item: Item) {
        if let Content::Slices(_, page, details) = &item.content {
            let tagged =
                details.iter().filter(|(_, it)| it.tag.is_some()).map(|&(at, _)| &page.0[at]);
            let is_a_call = |it: &&Slice| !matches!(it.shape, Shape::Poll | Shape::Visit);
            let outermost =
                page.0.iter().filter(is_a_call).filter(|it| family::is_outermost(&item, it.node));
            for slice in outermost.chain(tagged) {
                self.compete(&item, slice);
            }
        }
        self.bytes += bytes_of(&item, &mut self.profilers);
        self.held.push_back(item);
        if self.bytes > MOST_BYTES {
            self.make_room();
        }
    }

    /// To be called once for each window. Says whether what is kept may have changed.
    pub fn has_news(&mut self) -> bool {
        let left = self.windows_with_news;
        self.windows_with_news = left.saturating_sub(1);
        left > 0
    }

    /// The members of the winners.
    pub fn kept(&mut self) -> Vec<Item> {
        let (_, fates) = self.sift();
        select(self.held.iter(), &fates, |fate, _| fate == Fate::Kept).collect()
    }

    fn compete(&mut self, item: &Item, slice: &Slice) {
        let label = lock(&item.profiler.tree).label(slice.node);
        let winners = self.winners.entry((item.profiler.name.clone(), label)).or_default();
        let length = item.profiler.clock.between(slice.ticks[0], slice.ticks[1]);
        let (at, call) = (
            winners.partition_point(|it| it.length >= length),
            CallId::of(slice.node, slice.ticks[0]),
        );
        if at < self.slowest && winners.iter().all(|it| it.call != call) {
            winners.insert(at, Winner { length, call });
            winners.truncate(self.slowest);
            self.windows_with_news = WINDOWS_OF_STRAGGLERS;
            self.dropped += u64::from(slice.ticks[0] < self.lost_until);
        }
    }

    /// Gives the members that it still holds, and their fates.
    fn sift(&mut self) -> (Vec<Member>, Vec<Fate>) {
        let mut members = family::trace(self.held.iter());
        let mut fates = self.judge(&members);
        self.retain(&fates, |fate, _| fate != Fate::Lost);
        let mut of_members = fates.iter();
        members.retain(|_| of_members.next() != Some(&Fate::Lost));
        fates.retain(|&fate| fate != Fate::Lost);
        (members, fates)
    }

    fn judge(&self, members: &[Member]) -> Vec<Fate> {
        let winners: QuickMap<_, _> =
            self.winners.values().flatten().map(|it| (it.call, ())).collect();
        let (mut fates, mut chain) = (vec![None; members.len()], Vec::new());
        for first in 0..members.len() {
            let mut at = first;
            let fate = loop {
                if let Some(fate) = fates[at] {
                    break fate;
                }
                // Two calls can have one ID by chance, and this ends the loop that they could make.
                fates[at] = Some(Fate::Undecided);
                chain.push(at);
                match members[at].parent {
                    _ if winners.contains_key(&members[at].own) => break Fate::Kept,
                    Some(parent) => at = parent,
                    None => break if members[at].is_root { Fate::Lost } else { Fate::Undecided },
                }
            };
            for at in chain.drain(..) {
                fates[at] = Some(fate);
            }
        }
        fates.into_iter().flatten().collect()
    }

    fn make_room(&mut self) {
        let (members, fates) = self.sift();
        let each = self.bytes / fates.len().max(1);
        let count = |wanted| fates.iter().filter(|&&fate| fate == wanted).count();
        let (kept, undecided) = (count(Fate::Kept) * each, count(Fate::Undecided));
        // The oldest go first.
        let excess = undecided.saturating_sub(MOST_BYTES / 4 / each.max(1));
        let oldest = (0..fates.len()).filter(|&at| fates[at] == Fate::Undecided).take(excess);
        let mut until = 0;
        for at in oldest {
            until = at + 1;
            self.lost_until = self.lost_until.max(members[at].ticks[1]);
        }
        self.retain(&fates, |fate, at| fate == Fate::Kept || at >= until);

        if kept > MOST_BYTES / 2 {
            let mut lengths: Vec<_> = self.winners.values().flatten().map(|it| it.length).collect();
            lengths.sort_unstable();
            let cut = lengths.get(lengths.len().saturating_sub(1) / 2).copied().unwrap_or(u64::MAX);
            self.dropped += lengths.partition_point(|&length| length <= cut) as u64;
            for all in self.winners.values_mut() {
                all.retain(|it| it.length > cut);
            }
            self.winners.retain(|_, all| !all.is_empty());
            self.make_room();
        }
    }

    fn retain(&mut self, fates: &[Fate], is_wanted: impl Fn(Fate, usize) -> bool) {
        self.held = select(self.held.iter(), fates, is_wanted).collect();
        self.profilers.clear();
        self.bytes = self.held.iter().map(|item| bytes_of(item, &mut self.profilers)).sum();
    }
}

/// The part of `items` whose members are wanted, by their fate and their index.
fn select<'a>(
    items: impl Iterator<Item = &'a Item>,
    fates: &[Fate],
    is_wanted: impl Fn(Fate, usize) -> bool,
) -> impl Iterator<Item = Item> {
    let mut wanted = fates.iter().zip(0..).map(move |(&fate, at)| is_wanted(fate, at));
    items.filter_map(move |item| {
        let Content::Slices(author, page, details) = &item.content else {
            return wanted.next()?.then(|| item.clone());
        };
        let (mut slices, mut own_details, mut details) =
            (Vec::new(), Vec::new(), details.iter().peekable());
        for (at, slice) in page.0.iter().enumerate() {
            let detail = details.next_if(|(own, _)| *own == at);
            if wanted.next()? {
                own_details.extend(detail.map(|(_, detail)| (slices.len(), detail.clone())));
                slices.push(*slice);
            }
        }
        slices.shrink_to_fit();
        let Item { iteration, mapping, .. } = *item;
        let content = (!slices.is_empty())
            .then(|| Content::Slices(Arc::clone(author), Page(slices), own_details))?;
        Some(Item { profiler: Arc::clone(&item.profiler), iteration, mapping, content })
    })
}

/// The memory of `item`, and of its profiler unless that is among the `counted`. A profiler's part
/// is capped, so that one large tree does not take all the room.
fn bytes_of(item: &Item, counted: &mut QuickMap<u64, ()>) -> usize {
    let is_new = counted.insert(item.profiler.id, ()).is_none();
    size_of::<Item>()
        + item.bytes()
        + if is_new { item.profiler.bytes().min(MOST_BYTES / 64) } else { 0 }
}
