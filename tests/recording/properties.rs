//! Random programs, held against a naive model and against the sums that must hold.

use std::collections::BTreeMap;

use devspan::{Node, Profiler, Summary};
use fastrand::Rng;

use crate::clock::{in_span, nanos, profiler, work};

/// Count, total, self time, shortest and longest, by label.
type Figures = BTreeMap<String, [u64; 5]>;

struct Program {
    random: Rng,
    open: Vec<String>,
    expected: Figures,
    iterations: Vec<Summary>,
}

impl Program {
    fn run(seed: u64) -> (Self, Summary) {
        let random = Rng::with_seed(seed);
        let mut program =
            Self { random, open: Vec::new(), expected: Figures::new(), iterations: Vec::new() };
        (0..8).for_each(|_| _ = program.call());
        program.iterations.push(devspan::take_summary());
        (program, devspan::totals())
    }

    /// Returns the length of the call.
    fn call(&mut self) -> u64 {
        let site = self.random.usize(..6);
        let label = ["a", "b", "c", "d", "e", "a"][site].to_owned();
        let is_outermost = !self.open.contains(&label);
        let (own, mut children) = (self.random.u64(..1 << 20) >> self.random.u32(..20), 0);
        self.open.push(label.clone());
        in_span(site, || {
            work(own);
            while self.open.len() < 7 && self.random.u32(..100) < 60 {
                children += self.call();
            }
            match self.random.u32(..40) {
                0 => self.iterations.extend(devspan::end_iteration()),
                1 => self.iterations.push(devspan::take_summary()),
                2 => _ = devspan::totals(),
                _ => {}
            }
        });
        self.open.pop();
        let length = own + children;
        add(
            &mut self.expected,
            label,
            [1, if is_outermost { length } else { 0 }, own, length, length],
        );
        length
    }
}

fn add(figures: &mut Figures, label: String, more: [u64; 5]) {
    let [count, total, own, min, max] =
        figures.get(&label).copied().unwrap_or([0, 0, 0, u64::MAX, 0]);
    figures.insert(
        label,
        [count + more[0], total + more[1], own + more[2], min.min(more[3]), max.max(more[4])],
    );
}

fn figures(summaries: &[Summary]) -> Figures {
    let mut figures = Figures::new();
    for row in summaries.iter().flat_map(Summary::rows) {
        let host = row.host().unwrap();
        assert!(host.self_time() <= host.total() && host.count() == row.count());
        assert!(
            [host.mean(), host.quantile(0.5)]
                .iter()
                .all(|time| (host.min()..=host.max()).contains(time))
        );
        let [total, own, min, max] =
            [host.total(), host.self_time(), host.min(), host.max()].map(nanos);
        add(&mut figures, row.label().into(), [row.count(), total, own, min, max]);
    }
    figures
}

/// Checks that children fit into their parents, and returns the sums of totals and of self times.
fn check_tree(nodes: &[Node]) -> (u64, u64) {
    nodes.iter().fold((0, 0), |(totals, self_times), node| {
        let (host, below) = (node.row().host().unwrap(), check_tree(node.children()));
        assert!(below.0 <= nanos(host.total()));
        (totals + nanos(host.total()), self_times + nanos(host.self_time()) + below.1)
    })
}

fn check_sums(program: &Program, totals: Summary) {
    let (roots, self_times) = check_tree(&totals.tree());
    assert_eq!(roots, self_times);
    assert!(
        program.iterations.iter().map(Summary::iteration).eq(0..program.iterations.len() as u64)
    );
    assert_eq!(figures(&program.iterations), figures(&[totals]));
}

#[test]
fn figures_equal_the_models() {
    for seed in 0..150 {
        let _entered = profiler().enter();
        let (program, totals) = Program::run(seed);
        assert_eq!(figures(&program.iterations), program.expected, "seed {seed}");
        check_sums(&program, totals);
    }
}

/// The real clock takes the fast path. Its times are unknown, but their sums are exact.
#[test]
fn sums_hold_on_the_real_clock() {
    for seed in 0..150 {
        let _entered = Profiler::new("real").enter();
        let (program, totals) = Program::run(seed);
        let counts =
            |figures: &Figures| figures.values().map(|figures| figures[0]).collect::<Vec<_>>();
        assert_eq!(counts(&figures(&program.iterations)), counts(&program.expected), "seed {seed}");
        check_sums(&program, totals);
    }
}
