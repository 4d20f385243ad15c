//! A clock of the tests' own keeps spans on the general path, and the real one lets them take the
//! fast path. Sampling is seeded, so a program must be counted alike on both.

use std::future::{pending, poll_fn};
use std::pin::{Pin, pin};
use std::task::{self, Poll, Waker};

use devspan::{Context, Node, Profiler, Stream, future, span};
use fastrand::Rng;

use crate::clock::{profiler, stderr_of};

const SITES: u32 = 15;
const DEEPEST: u32 = 4;

struct Program {
    random: Rng,
    profilers: [Profiler; 2],
    /// Each keeps a span open, which thus ends out of order.
    held: Vec<Pin<Box<dyn Future<Output = ()>>>>,
    context: Option<Context>,
    outlines: Vec<String>,
}

impl Program {
    /// The outline of each iteration.
    fn run(seed: u64, profilers: [Profiler; 2]) -> Vec<String> {
        devspan::set_filter("").unwrap();
        let _entered = profilers[0].enter();
        let (random, held, outlines) = (Rng::with_seed(seed), Vec::new(), Vec::new());
        let mut program = Self { random, profilers, held, context: None, outlines };
        (0..40).for_each(|_| program.step(0));
        program.held.clear();
        let last =
            program.profilers.iter().map(|profiler| outline(&profiler.take_summary().tree()));
        program.outlines.into_iter().chain(last).collect()
    }

    fn step(&mut self, depth: u32) {
        let (site, which) = (self.random.u32(..SITES), self.random.usize(..2));
        match self.random.u32(..24) {
            0 if which == 0 => self.hold(async { span!("held", every = 3, { pending().await }) }),
            0 => self.hold(async { span!("held plainly", { pending().await }) }),
            1 => self.hold(future!("future", async { span!("a", every = 3, { pending().await }) })),
            11 => self.hold(future!("polled", async { span!("c", { pending().await }) })),
            12 => self.hold(future!("polled", future!("future", pending()))),
            2..5 if !self.held.is_empty() => {
                drop(self.held.swap_remove(self.random.usize(..self.held.len())));
            }
            13 if !self.held.is_empty() => {
                let future = self.held.swap_remove(self.random.usize(..self.held.len()));
                self.hold(future);
            }
            5 => self.context = Some(devspan::context()),
            6 => self.context.take().iter().for_each(|context| context.run(|| self.step(depth))),
            7 => {
                let _entered = self.profilers[which].enter();
                self.step(depth);
            }
            8 => self.profilers[which].set_enabled(self.random.u32(..4) > 0),
            9 => devspan::set_filter(["", "-a", "-b", "-c"][self.random.usize(..4)]).unwrap(),
            10 => self.outlines.push(outline(&self.profilers[which].take_summary().tree())),
            _ => (0..self.random.u32(1..12)).for_each(|_| {
                in_site(site, || {
                    while depth < DEEPEST && self.random.u32(..5) == 0 {
                        self.step(depth + 1);
                    }
                });
                // Not every change falls inside a span.
                if depth < DEEPEST && self.random.u32(..12) == 0 {
                    self.step(depth + 1);
                }
            }),
        }
    }

    fn hold(&mut self, future: impl Future<Output = ()> + 'static) {
        let mut future = Box::pin(future);
        assert!(future.as_mut().poll(&mut task::Context::from_waker(Waker::noop())).is_pending());
        self.held.push(future);
    }
}

fn in_site(site: u32, body: impl FnOnce()) {
    match site {
        0 | 1 => span!("a", every = 3, { body() }),
        2 => span!("b", host, every = 8, { body() }),
        3 => span!("c", { body() }),
        4 => span!("d", host, { body() }),
        5 => span!("a", { body() }),
        6 => span!("keyed", key = 1, every = 2, { body() }),
        7 => span!("work", items = 1, every = 2, { body() }),
        8 => span!("numbered", key = 1, { body() }),
        9 => (0..2).zip([Some(body), None]).for_each(|(at, body)| {
            span!("named", key = ["x", "y"][at], { body.map(|body| body()) });
        }),
        10 => finish(future!("polled", async { body() })),
        11 => finish(future!("numbered", key = 2, async { body() })),
        12 => finish(future!("twice", async {
            body();
            wait_once().await;
        })),
        13 => finish(future!("twice", async {
            future!("polled", wait_once()).await;
            body();
        })),
        _ => span!("scope", stream = None::<&Stream>, { body() }),
    }
}

fn wait_once() -> impl Future<Output = ()> {
    let mut is_ready = true;
    poll_fn(move |_| {
        is_ready = !is_ready;
        if is_ready { Poll::Ready(()) } else { Poll::Pending }
    })
}

fn finish(future: impl Future<Output = ()>) {
    let mut future = pin!(future);
    while future.as_mut().poll(&mut task::Context::from_waker(Waker::noop())).is_pending() {}
}

/// `a×8/2/0/0(b×1/0/0/0)`: each node's calls, and those that are timed, have a busy time and were cancelled,
/// with siblings in order of label.
fn outline(nodes: &[Node]) -> String {
    let one = |node: &Node| {
        let (row, children) = (node.row(), outline(node.children()));
        let [timed, busy] = [row.host(), row.busy()].map(|it| it.map_or(0, |it| it.count()));
        let name = format!("{}{}", row.label(), row.key().unwrap_or_default());
        format!("{name}×{}/{timed}/{busy}/{}({children})", row.count(), row.cancelled())
    };
    let mut all: Vec<_> = nodes.iter().map(one).collect();
    all.sort();
    all.join(" ")
}

#[test]
fn random_programs_are_counted_alike_on_both_paths() {
    // The filter is the whole process's.
    stderr_of(&[], || {
        for seed in 0..200 {
            let general = Program::run(seed, [profiler(), profiler()]);
            let fast = Program::run(seed, ["first", "second"].map(Profiler::new));
            assert_eq!(fast, general, "seed {seed}");
        }
    });
}
