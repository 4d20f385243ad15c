//! Runs each case in short rounds, each next to a round of the floor, and prints the medians.

use std::time::Instant;

use crate::timing::{floor, median};

const ROUNDS: usize = 301;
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

    /// The median nanoseconds per operation, and the median ratio to the floor.
    fn measure(&self) -> (f64, f64) {
        let mut round = (self.set_up)();
        let both = |_| {
            let (floor, nanos) = (floor(), round());
            (nanos, nanos / floor)
        };
        let (nanos, ratios) = (0..WARMUP_ROUNDS + ROUNDS).map(both).skip(WARMUP_ROUNDS).unzip();
        (median(nanos), median(ratios))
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
    println!("clock: {:+.4}% from the monotonic one", clock_error(&first) * 100.0);
    println!("floor: {:.1} ns\n", median((0..ROUNDS).map(|_| floor()).collect()));
    drop(first);

    println!("{:<40}{:>10}{:>9}  goal", "", "ns", "× floor");
    let ratio_of = |name| {
        cases.iter().find(|case| case.name == name).map_or(f64::NAN, |case| case.measure().1)
    };
    for case in cases.iter().filter(|case| case.name.contains(&wanted)) {
        let (nanos, ratio) = case.measure();
        let judge = |text: String, value: f64, most: f64| {
            format!("{text}≤ {most}: {}", if value <= most { "met" } else { "MISSED" })
        };
        let goal = match case.goal {
            Goal::None => String::new(),
            Goal::Floors(most) => judge(String::new(), ratio, most),
            Goal::FloorsOver(other, most) => {
                let over = ratio - ratio_of(other);
                judge(format!("{over:.3} over {other}, "), over, most)
            }
            Goal::OfCase(other, most) => {
                let times = ratio / ratio_of(other);
                judge(format!("{times:.2} × {other}, "), times, most)
            }
        };
        println!("{:<40}{nanos:>10.1}{ratio:>9.2}  {goal}", case.name);
    }
}

fn clock_error(profiler: &devspan::Profiler) -> f64 {
    let _entered = profiler.enter();
    let sleep = |millis| {
        devspan::span!("sleep");
        let start = Instant::now();
        std::thread::sleep(std::time::Duration::from_millis(millis));
        start.elapsed()
    };
    let monotonic = sleep(500);
    let own = profiler.take_summary().get("sleep").and_then(|row| Some(row.host()?.total()));
    own.unwrap_or_default().div_duration_f64(monotonic) - 1.0
}
