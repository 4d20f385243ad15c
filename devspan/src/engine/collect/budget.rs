//! Keeps devspan's cost under a share of each thread's time, by choosing a *stride* for each label:
//! one call in that many is timed, and the others are only counted.
//!
//! The timer ends a *period* every 10 to 160 ms. A thread's *allowance* is the budget's share of
//! that time. Counting all calls is paid from it first, and the thread's labels get equal parts of
//! the rest. A label whose calls can all be timed for less leaves its surplus to the others. Each
//! label then gets the longest stride that any thread needs for it.

use crate::engine::model::{Tally, Tree};
use crate::engine::record::{BufferReader, FAST_COUNTING_COST, SPAN_COST};
use crate::sys::{QuickMap, stderr};
use crate::text::units;

/// The estimate of the cost is rough, so only this much of the budget is spent.
const SPENT: f64 = 0.7;
/// Timing gets this much of the allowance even if counting uses it up, or there would be no times.
const LEAST_FOR_TIMING: f64 = 0.1;
/// A label is never sampled if timing it adds less than this much of the budget's share to its
/// calls.
const NEGLIGIBLE: f64 = 0.25;
/// A label keeps at least this many timed calls a second, on the lane that calls it most.
const LEAST_TIMED_RATE: f64 = 20.0;
const LONGEST_STRIDE: u32 = 4_096;
/// A call that seems to cost more has stalled on a full launch queue, where the host would wait
/// anyway.
const DEAREST_CALL_NANOS: f64 = 15_000.0;
/// What a rarely timed call costs besides, with its branches mispredicted and its code cold. In
/// floors.
const RARITY_COST: f64 = 3.0;
/// What CUPTI and devspan add to a launch, on its thread.
const LAUNCH_COST_NANOS: f64 = 1_000.0;
/// A stride stays this long after it was last needed, so that each burst does not begin at full
/// cost.
const HOLD_NANOS: f64 = 6e8;
/// One busy period is no reason for a message.
const LASTING_NANOS: f64 = 1e9;

pub struct Budget {
    pub share: f64,
    /// The tick at which this period began.
    pub began: u64,
    /// By lane, and then by label.
    demands: QuickMap<(usize, &'static str), Demand>,
    launches: u64,
    /// The nanoseconds of all periods.
    elapsed: f64,
    /// By label, for those that are sampled.
    strides: QuickMap<&'static str, Chosen>,
    /// For how long counting, and CUPTI, have each cost more than the budget.
    excess_nanos: [f64; 2],
}

struct Chosen {
    stride: u32,
    /// The value of `elapsed` when the label last needed a stride this long.
    needed_at: f64,
}

/// What it would cost to time all of one label's calls on one lane.
struct Wish {
    label: &'static str,
    calls: f64,
    cost: f64,
}

/// One label's calls on one lane. Times are in nanoseconds.
#[derive(Clone, Copy, Default)]
struct Demand {
    timed: f64,
    /// The calls that its own stride left untimed.
    passed_over: f64,
    /// The calls that were untimed because a span around them was.
    under_others: f64,
    /// The untimed calls that went to a counter, and their part of `overhead`. The others cost as much
    /// as a span.
    counted: f64,
    counted_cost: f64,
    time: f64,
    overhead: f64,
    /// Sampling would not spare it much, or would lose its tags.
    is_exempt: bool,
}

impl Demand {
    fn cost_of_counting_one(&self, floor: f64) -> f64 {
        let untimed = self.passed_over + self.under_others;
        if untimed == 0.0 {
            return floor * FAST_COUNTING_COST as f64 / 10.0;
        }
        (self.counted_cost + (untimed - self.counted) * floor * SPAN_COST as f64 / 10.0) / untimed
    }
}

impl Budget {
    pub fn new(share: f64, now: u64) -> Self {
        let (demands, launches, elapsed, strides, excess_nanos) = Default::default();
        Self { share, began: now, demands, launches, elapsed, strides, excess_nanos }
    }

    /// Takes what one collection found on one lane.
    pub fn observe(&mut self, lane: &BufferReader, tally: &Tally, tree: &Tree) {
        for figures in &tally.figures {
            let (measures, label) = (&figures.measures, tree.label(figures.place.node));
            let demand = self.demands.entry((lane.id(), label)).or_default();
            let (timed, time) = measures.host.as_ref().map_or((0, 0), |it| (it.0.count, it.0.sum));
            let passed_over = measures.details.weight.passed_over;
            demand.timed += timed as f64;
            demand.passed_over += passed_over as f64;
            demand.under_others += measures.calls.saturating_sub(timed + passed_over) as f64;
            demand.time += time as f64;
            demand.overhead += measures.overhead as f64;
            demand.is_exempt |= tree.always_timed.contains_key(label);
        }
        for (place, counted) in lane.counted() {
            let demand = self.demands.entry((lane.id(), tree.label(place.node))).or_default();
            demand.counted += counted.calls as f64;
            demand.counted_cost += counted.cost as f64;
        }
    }

    pub fn count_launches(&mut self, launches: u64) {
        self.launches += launches;
    }

    /// Ends a period of `wall` nanoseconds. Gives the strides above 1 that follow from it.
    pub fn decide(&mut self, wall: f64, floor: f64) -> Strides {
        let mut lanes = QuickMap::<usize, Vec<_>>::default();
        for ((lane, label), demand) in self.demands.drain() {
            lanes.entry(lane).or_default().push((label, demand));
        }
        let (mut needed, mut most_fixed) = (QuickMap::<&'static str, f64>::default(), 0f64);
        for demands in lanes.values() {
            let fixed = self.share_out(demands, wall, floor, &mut needed);
            most_fixed = most_fixed.max(fixed);
        }
        let of_launches = std::mem::take(&mut self.launches) as f64 * LAUNCH_COST_NANOS;
        self.tell_of_excess([most_fixed, of_launches / lanes.len().max(1) as f64], wall);

        self.elapsed += wall;
        // A label that has paused keeps its stride, for when its load comes back.
        for (label, needed) in needed {
            // Strides are powers of 4, since each has nodes of its own.
            let mut all = std::iter::successors(Some(1), |stride| Some(stride * 4));
            let least =
                all.find(|&it| f64::from(it) >= needed || it == LONGEST_STRIDE).unwrap_or(1);
            let chosen = self.strides.entry(label).or_insert(Chosen { stride: 1, needed_at: 0.0 });
            if least >= chosen.stride || self.elapsed - chosen.needed_at >= HOLD_NANOS {
                *chosen = Chosen { stride: least, needed_at: self.elapsed };
            }
        }
        self.strides.retain(|_, chosen| chosen.stride > 1);
        self.strides.iter().map(|(&label, chosen)| (label, chosen.stride)).collect()
    }

    /// Raises the strides in `needed` to those that one lane needs. Gives the part of that lane's
    /// cost which no stride can lower.
    fn share_out(
        &self,
        demands: &[(&'static str, Demand)],
        wall: f64,
        floor: f64,
        needed: &mut QuickMap<&'static str, f64>,
    ) -> f64 {
        let (mut fixed, mut wishes) = (0.0, Vec::new());
        for &(label, it) in demands {
            let (calls, untimed) = (it.timed + it.passed_over, it.passed_over + it.under_others);
            let counting = it.cost_of_counting_one(floor);
            let each = (it.overhead - untimed * counting) / it.timed.max(1.0);
            let each = each.clamp(floor, DEAREST_CALL_NANOS.max(floor));
            let is_long = each * it.timed < NEGLIGIBLE * self.share * it.time;
            if it.is_exempt || is_long {
                fixed += it.timed * each + untimed * counting;
                needed.entry(label).or_insert(1.0);
            } else {
                fixed += (calls + it.under_others) * counting;
                wishes.push(Wish { label, calls, cost: calls * (each + floor * RARITY_COST) });
            }
        }
        let allowance = self.share * wall;
        let mut left = (SPENT * allowance - fixed).max(LEAST_FOR_TIMING * allowance);
        wishes.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        for (at, &Wish { label, calls, cost }) in wishes.iter().enumerate() {
            let granted = cost.min(left / (wishes.len() - at) as f64);
            left -= granted;
            let stride = (cost / granted).min(calls / (LEAST_TIMED_RATE * wall / 1e9));
            needed.entry(label).and_modify(|it| *it = it.max(stride)).or_insert(stride.max(1.0));
        }
        fixed
    }

    fn tell_of_excess(&mut self, costs: [f64; 2], wall: f64) {
        const CAUSES: [&str; 2] = [
            "counting calls, and timing futures, intervals and calls with a tag, costs more than that \
             alone. Leave out the shortest labels with DEVSPAN_FILTER",
            "recording each launch costs more than that alone. Switch kernels off",
        ];
        for ((cost, lasted), cause) in costs.into_iter().zip(&mut self.excess_nanos).zip(CAUSES) {
            *lasted = if cost > self.share * wall { *lasted + wall } else { 0.0 };
            if *lasted >= LASTING_NANOS {
                let budget = units::number(100.0 * self.share);
                stderr::warn_once(format!("the budget of {budget}% is not kept: {cause}."));
            }
        }
    }
}

/// By label.
pub type Strides = QuickMap<&'static str, u32>;

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: f64 = 160e6;
    const FLOOR: f64 = 40.0;

    /// The stride after a period in which one thread spends this `share` in calls of this `length`.
    fn stride_after(budget: &mut Budget, length: f64, share: f64) -> u32 {
        let timed = PERIOD * share / length;
        let demand =
            Demand { timed, time: timed * length, overhead: timed * 60.0, ..Demand::default() };
        budget.demands.extend((share > 0.0).then_some(((0, "label"), demand)));
        budget.decide(PERIOD, FLOOR).get("label").copied().unwrap_or(1)
    }

    #[test]
    fn only_what_does_not_fit_is_sampled() {
        let stride = |length, share| stride_after(&mut Budget::new(0.01, 0), length, share);
        assert_eq!(
            [stride(1e3, 1.0), stride(1e3, 0.01), stride(1e4, 1.0), stride(3e4, 1.0)],
            [256, 1, 4, 1]
        );
    }

    #[test]
    fn a_stride_outlasts_a_pause_and_follows_a_change_of_load_within_a_second() {
        let mut budget = Budget::new(0.01, 0);
        let mut after = |length, share| stride_after(&mut budget, length, share);
        assert_eq!([after(1e3, 1.0), after(1e3, 0.01)], [256; 2]);
        assert!((0..100).all(|_| after(1e3, 0.0) == 256));
        assert_eq!(after(1e3, 1.0), 256);
        assert_eq!([(); 4].map(|()| after(1e7, 1.0)), [256, 256, 256, 1]);
        assert_eq!(after(1e3, 1.0), 256);
    }
}
