//! Random programs whose spans overlap in every way, and a naive model of their figures.
//!
//! The model gives each moment to every label that is open on a thread, once, and as self time to
//! the newest span. Of a future it counts the polls. Threads take turns, so a run is repeatable.
#![allow(dead_code, reason = "each test target uses a part of it")]

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::future::{pending, poll_fn};
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard};

use devspan::{Context, Profiler, Summary, future, interval, span};
use fastrand::Rng;

use crate::polling::{Boxed, join, pause, poll, started};

pub const SPAN_LABELS: [&str; 4] = ["a", "b", "c", "d[1]"];
const DEEPEST: u32 = 4;

thread_local! {
    static NOW: Cell<u64> = const { Cell::new(1 << 40) };
}

/// A profiler on the clock that the programs move.
pub fn exact_profiler() -> Profiler {
    Profiler::with_clock("exact", || NOW.get())
}

/// Count, total and self time, by label.
pub type Figures = BTreeMap<String, [u64; 3]>;

/// What a program has besides nested spans, recursion and ends of iterations.
#[derive(Clone, Default)]
pub struct Mix {
    pub stolen_jobs: bool,
    pub held_guards: bool,
    pub futures: bool,
    pub threads: bool,
    pub sampling: bool,
    pub warmup: u64,
    /// How many steps the outermost level takes.
    pub length: u32,
    /// Hears of the time that passes.
    pub on_work: Option<Arc<dyn Fn(u64) + Send + Sync>>,
    /// Is called now and then, at any depth.
    pub interruption: Option<Arc<dyn Fn() + Send + Sync>>,
}

pub struct Run {
    random: Rng,
    /// The latest that any thread took.
    context: Option<Context>,
    pub model: Figures,
    pub iterations: Vec<Summary>,
}

impl Mix {
    /// One of the 32 combinations, with a warm-up of up to two iterations.
    pub fn numbered(number: u64) -> Self {
        let [stolen_jobs, held_guards, futures, threads, sampling] =
            [0, 1, 2, 3, 4].map(|bit| number >> bit & 1 == 1);
        let (warmup, length) = (number % 3, 2 + (number / 32 % 8) as u32 * 3);
        Self {
            stolen_jobs,
            held_guards,
            futures,
            threads,
            sampling,
            warmup,
            length,
            ..Self::default()
        }
    }

    /// Runs a program on the current profiler. Its last iteration is left open.
    pub fn run(&self, seed: u64) -> Run {
        devspan::set_warmup(self.warmup);
        let random = Rng::with_seed(seed);
        let run = Run { random, context: None, model: Figures::new(), iterations: Vec::new() };
        let run = Arc::new(Mutex::new(run));
        Thread::play(self, &run, self.length, 0);
        let run = Arc::into_inner(run).unwrap().into_inner().unwrap();
        Run { context: None, ..run }
    }
}

struct Thread {
    mix: Mix,
    run: Arc<Mutex<Run>>,
    /// The model's spans, oldest first.
    open: RefCell<Vec<Rc<str>>>,
    guards: RefCell<Vec<Boxed<'static>>>,
    tasks: RefCell<Vec<Boxed<'static>>>,
}

/// A span of the model.
struct Open(Rc<Thread>, Rc<str>);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.open.borrow_mut().retain(|label| !Rc::ptr_eq(label, &self.1));
    }
}

/// Runs `$body` in a span at a random site, and in the model's.
macro_rules! in_any_span {
    ($thread:expr, $body:block) => {{
        let site = $thread.below(if $thread.mix.sampling { 7 } else { 5 }) as usize;
        let label = ["a", "b", "c", "d[1]", "a", "b", "c"][site];
        $thread.count(label);
        let _open = $thread.open(label);
        match site {
            0 => span!("a", $body),
            1 => span!("b", $body),
            2 => span!("c", $body),
            3 => span!("d", key = 1, $body),
            4 => span!("a", items = 1, $body),
            5 => span!("b", every = 2, $body),
            _ => span!("c", every = 4, $body),
        }
    }};
}

impl Thread {
    fn play(mix: &Mix, run: &Arc<Mutex<Run>>, steps: u32, depth: u32) {
        let (open, guards, tasks) = Default::default();
        let thread = Rc::new(Self { mix: mix.clone(), run: run.clone(), open, guards, tasks });
        (0..steps).for_each(|_| thread.step(depth));
        drop((thread.tasks.take(), thread.guards.take()));
    }

    fn run(&self) -> MutexGuard<'_, Run> {
        self.run.lock().unwrap()
    }

    fn below(&self, limit: u64) -> u64 {
        self.run().random.u64(..limit)
    }

    fn count(&self, label: &str) {
        self.run().model.entry(label.into()).or_default()[0] += 1;
    }

    fn open(self: &Rc<Self>, label: &'static str) -> Open {
        let label = Rc::<str>::from(label);
        self.open.borrow_mut().push(label.clone());
        Open(self.clone(), label)
    }

    fn pass(&self, nanos: u64) {
        NOW.set(NOW.get() + nanos);
        let (open, model) = (self.open.borrow(), &mut self.run().model);
        for label in BTreeSet::from_iter(open.iter()) {
            model.get_mut(&**label).unwrap()[1] += nanos;
        }
        open.last().into_iter().for_each(|label| model.get_mut(&**label).unwrap()[2] += nanos);
    }

    fn work(&self) {
        let nanos = 1 + self.below(1_000);
        self.mix.on_work.iter().for_each(|hear| hear(nanos));
        self.pass(nanos);
    }

    fn body(self: &Rc<Self>, depth: u32) {
        self.work();
        while depth < DEEPEST && self.below(100) < 55 {
            self.step(depth + 1);
        }
    }

    fn take_any(&self, pool: &RefCell<Vec<Boxed<'static>>>) -> Option<Boxed<'static>> {
        let mut pool = pool.borrow_mut();
        let length = pool.len() as u64;
        (length > 0).then(|| pool.swap_remove(self.below(length) as usize))
    }

    fn step(self: &Rc<Self>, depth: u32) {
        let mix = &self.mix;
        match self.below(32) {
            0 | 1 if mix.stolen_jobs => self.run().context = Some(devspan::context()),
            2..6 if mix.stolen_jobs => {
                let context = self.run().context.clone().unwrap_or_else(devspan::context);
                context.run(|| in_any_span!(self, { self.body(depth) }));
            }
            6..8 if mix.held_guards => {
                let thread = self.clone();
                let guard = started(async move { in_any_span!(thread, { pending().await }) });
                self.guards.borrow_mut().push(guard);
            }
            8..11 if mix.held_guards => drop(self.take_any(&self.guards)),
            11..13 if mix.futures => self.tasks.borrow_mut().push(self.task(depth)),
            13..18 if mix.futures => {
                let Some(mut task) = self.take_any(&self.tasks) else { return };
                // One in eight is cancelled.
                if !poll(&mut task) && self.below(8) > 0 {
                    self.tasks.borrow_mut().push(task);
                }
            }
            18 if mix.futures => {
                let _interval = interval!("interval");
                self.body(depth);
            }
            19 if mix.threads => self.on_another_thread(depth),
            20 => {
                let summary = devspan::take_summary();
                self.run().iterations.push(summary);
            }
            21 => mix.interruption.iter().for_each(|interrupt| interrupt()),
            _ => in_any_span!(self, { self.body(depth) }),
        }
        self.work();
    }

    fn on_another_thread(&self, depth: u32) {
        let (context, began, mix, run) = (devspan::context(), NOW.get(), &self.mix, &self.run);
        let job = || {
            NOW.set(began);
            context.run(|| Self::play(mix, run, 2, depth + 1));
            NOW.get()
        };
        self.pass(std::thread::scope(|threads| threads.spawn(job).join().unwrap()) - began);
    }

    /// A future that works, waits, and then joins up to two more.
    fn task(self: &Rc<Self>, depth: u32) -> Boxed<'static> {
        let thread = self.clone();
        let body = async move {
            thread.body(depth + 1);
            pause().await;
            let children = if depth < DEEPEST { thread.below(3) } else { 0 };
            join((0..children).map(|_| thread.task(depth + 1)).collect()).await;
            thread.work();
        };
        let (label, mut task): (_, Boxed) = match self.below(3) {
            0 => ("f", Box::pin(future!("f", body))),
            1 if self.mix.sampling => ("g", Box::pin(future!("g", every = 2, body))),
            _ => ("g", Box::pin(future!("g", body))),
        };
        let thread = self.clone();
        Box::pin(async move {
            thread.count(label);
            poll_fn(|context| {
                let _open = thread.open(label);
                task.as_mut().poll(context)
            })
            .await;
        })
    }
}

/// A row's name as the model and the table have it.
pub fn name_of(row: &devspan::Row) -> String {
    row.key().map_or(row.label().into(), |key| format!("{}[{key}]", row.label()))
}

/// The figures of `summary` on one clock, to hold against the model's.
pub fn figures(summary: &Summary, clock: fn(&devspan::Row) -> Option<&devspan::Stats>) -> Figures {
    let of_row = |row: &devspan::Row| {
        let times = clock(row).map(|stats| [stats.total(), stats.self_time()]);
        let [total, own] = times.unwrap_or_default().map(|time| time.as_nanos() as u64);
        (name_of(row), [row.count(), total, own])
    };
    summary.rows().iter().map(of_row).collect()
}

/// Panics if a row or a node has more self time than total time, on any clock.
#[track_caller]
pub fn assert_self_within_total(summary: &Summary, seed: u64) {
    let (mut rows, mut nodes) = (summary.rows().to_vec(), summary.tree());
    while let Some(node) = nodes.pop() {
        rows.push(node.row().clone());
        nodes.extend_from_slice(node.children());
    }
    for row in rows {
        for stats in [row.host(), row.busy(), row.device()].into_iter().flatten() {
            assert!(stats.self_time() <= stats.total(), "seed {seed}: {row:?}\n{summary}");
        }
    }
}
