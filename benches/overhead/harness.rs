//! Runs each case in short rounds, each next to a round of the floor, and prints the medians.

use std::time::Instant;

use crate::accuracy;
use crate::timing::{floor, median};

/// The cases take turns, so that a slow spell of the machine meets them all alike.
const TURNS: usize = 20;
const ROUNDS_PER_TURN: usize = 25;
const WARMUP_ROUNDS: usize = 10;

/// Does one round of work and returns its nanoseconds per operation.
pub type Round = Box<dyn FnMut() -> f64>;

pub struct Case {
    name: &'static str,
    goal: Goal,
    set_up: fn() -> Round,
}

#[derive(Clone, Copy)]
pub enum Goal {
    None,
    Floors(f64),
    /// At most this many floors more than another case.
    FloorsOver(&'static str, f64),
    /// At most this many times another case.
    OfCase(&'static str, f64),
}

impl Case {
    pub fn new(name: &'static str, goal: Goal, set_up: fn() -> Round) -> Self {
        Self { name, goal, set_up }
    }

    /// For each round, the nanoseconds per operation and their ratio to the floor.
    fn take_turn(&self) -> impl Iterator<Item = (f64, f64)> {
        let mut round = (self.set_up)();
        let both = move |_| {
            let (floor, nanos) = (floor(), round());
            (nanos, nanos / floor)
        };
        (0..WARMUP_ROUNDS + ROUNDS_PER_TURN).map(both).skip(WARMUP_ROUNDS)
    }
}

pub fn run(cases: &[Case]) {
    let wanted =
        std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let start = Instant::now();
    let first = devspan::Profiler::new("first");
    {
        let _entered = first.enter();
        devspan::span!("first");
    }
    println!("start-up: {:.2} ms", start.elapsed().as_secs_f64() * 1e3);
    assert!(!first.take_summary().is_empty());
    drop(first);
    println!("clock: {:+.4}% from the monotonic one", accuracy::of_the_clock() * 100.0);
    let [median_error, worst] = accuracy::of_sampling().map(|error| error * 100.0);
    println!(
        "every = 64 on calls of 1 µs: {median_error:+.1}% from the true total, at worst {worst:+.1}%"
    );
    println!("floor: {:.1} ns\n", median((0..TURNS * ROUNDS_PER_TURN).map(|_| floor()).collect()));

    let cases: Vec<_> = cases.iter().filter(|case| case.name.contains(&wanted)).collect();
    let mut rounds = vec![(Vec::new(), Vec::new()); cases.len()];
    for _ in 0..TURNS {
        cases.iter().zip(&mut rounds).for_each(|(case, rounds)| rounds.extend(case.take_turn()));
    }
    let medians: Vec<_> =
        rounds.into_iter().map(|(nanos, ratios)| (median(nanos), median(ratios))).collect();
    let ratio_of = |name| cases.iter().position(|case| case.name == name).map(|at| medians[at].1);

    println!("{:<40}{:>10}{:>9}  goal", "", "ns", "× floor");
    for (case, &(nanos, ratio)) in cases.iter().zip(&medians) {
        let judge = |text: String, value: f64, most: f64| {
            format!("{text}≤ {most}: {}", if value <= most { "met" } else { "MISSED" })
        };
        let goal = match case.goal {
            Goal::None => String::new(),
            Goal::Floors(most) => judge(String::new(), ratio, most),
            Goal::FloorsOver(other, most) => ratio_of(other).map_or(String::new(), |base| {
                judge(format!("{:.3} over {other}, ", ratio - base), ratio - base, most)
            }),
            Goal::OfCase(other, most) => ratio_of(other).map_or(String::new(), |base| {
                judge(format!("{:.2} × {other}, ", ratio / base), ratio / base, most)
            }),
        };
        println!("{:<40}{nanos:>10.1}{ratio:>9.2}  {goal}", case.name);
    }
}
