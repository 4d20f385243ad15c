//! The *timer* is devspan's thread for the collections that no call of the program asks for. It
//! cuts windows, ends the budget's periods, and *saves*: it writes the open iteration to the files,
//! so that a program that is killed loses at most its last second. It sleeps while there is none of
//! that to do.

use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use super::collector::{Collector, Polling};
use super::plan::{Audience, Plan};
use super::{delivery, saving, windows};
use crate::engine::output::{RUN_FILE, TIMELINE, timeline};
use crate::sys::{
    PerProcess, background, inherit, inside, lock, process, push_weak, settings, stderr,
};

/// Every other save may be skipped, so as a rule a span is in the file within twice this time.
const SAVE_EVERY: Duration = Duration::from_millis(400);
/// How often the timer asks the devices while a window waits for their times.
const POLL_EVERY: Duration = Duration::from_millis(20);
/// The budget's periods begin this short after each change of strides, and double up to the
/// longest.
const SHORTEST_PERIOD: Duration = Duration::from_millis(10);
const LONGEST_PERIOD: Duration = Duration::from_millis(160);

static TIMER: PerProcess<Timer> = PerProcess::new(|parents| {
    let of_parent = |it: &mut State| Plan { viewers: Vec::new(), guests: 0, ..it.plan.clone() };
    let of_variables =
        || Plan { window: settings::window(), budget: settings::budget(), ..Plan::default() };
    let plan = inherit(parents.map(|it| &it.state), of_parent).unwrap_or_else(of_variables);
    Timer { state: Mutex::new(State { plan, ..State::default() }), has_changed: Condvar::new() }
});

struct Timer {
    state: Mutex<State>,
    has_changed: Condvar,
}

#[derive(Default)]
struct State {
    plan: Plan,
    collectors: Vec<Weak<Mutex<Collector>>>,
    is_running: bool,
    /// Whether the plan has changed since the thread last read it.
    has_changed: bool,
}

#[derive(Clone, PartialEq)]
enum Job {
    Cut(Audience),
    Save,
    Poll,
    KeepBudget,
}

#[derive(Default)]
struct Schedule(Vec<Scheduled>);

struct Scheduled {
    job: Job,
    every: Duration,
    due: Instant,
}

pub fn add(collector: &Arc<Mutex<Collector>>) {
    let mut state = lock(&TIMER.state);
    windows::follow(&mut lock(collector), &state.plan);
    push_weak(&mut state.collectors, collector);
    if !state.is_running {
        wake(&mut state);
    }
}

/// To be called when a file has been opened or closed, since the timer saves only while one is
/// open.
pub fn note_files() {
    change(|_| ());
}

/// Changes the plan, and has every collector follow it.
pub fn change(change: impl FnOnce(&mut Plan)) {
    let mut state = lock(&TIMER.state);
    change(&mut state.plan);
    for collector in state.collectors.iter().filter_map(Weak::upgrade) {
        process::unless_exiting(|| windows::follow(&mut lock(&collector), &state.plan));
    }
    wake(&mut state);
}

/// Gives the timeline all that has been recorded, and the calls that are open.
pub fn draw_all() {
    let collectors = lock(&TIMER.state).collectors.clone();
    for collector in collectors.iter().filter_map(Weak::upgrade) {
        let mut collector = lock(&collector);
        if collector.recording.info.has_system_clock() {
            process::unless_exiting(|| collector.collect_unattended());
            windows::draw_open_calls(&mut collector);
        }
    }
}

fn wake(state: &mut State) {
    timeline::set_keeps_calls(state.plan.window.is_some());
    state.has_changed = true;
    TIMER.has_changed.notify_one();
    if !state.is_running && !jobs(&state.plan).is_empty() {
        state.is_running = true;
        if let Err(error) = background::spawn_outside("devspan-timer", serve) {
            stderr::warn_once(format!("only reading calls read the profilers: {error}."));
        }
    }
}

fn jobs(plan: &Plan) -> Vec<(Job, Duration)> {
    let cuts = plan.audiences().into_iter().map(|(audience, every)| (Job::Cut(audience), every));
    let save = (RUN_FILE.is_open() || TIMELINE.is_open()).then_some((Job::Save, SAVE_EVERY));
    cuts.chain(save).chain(plan.budget.map(|_| (Job::KeepBudget, SHORTEST_PERIOD))).collect()
}

fn serve() {
    background::yield_to_the_program();
    let mut schedule = Schedule::default();
    while !process::is_exiting() {
        let mut complete = Vec::new();
        inside::mark(|| {
            let (collectors, polling, due) = wait(&mut schedule);
            let (mut is_waiting, mut has_new_strides) = (false, false);
            for collector in collectors.iter().filter_map(Weak::upgrade) {
                let mut collector = lock(&collector);
                process::unless_exiting(|| {
                    windows::cut(
                        &mut collector,
                        |it| it.is_timed() && due.contains(&Job::Cut(it.audience.clone())),
                        polling,
                    );
                    has_new_strides |= due.contains(&Job::KeepBudget) && collector.keep_budget();
                    if due.contains(&Job::Save) {
                        saving::save(&mut collector);
                    }
                });
                is_waiting |= windows::any_wait(&collector);
                complete.append(&mut collector.delivery.windows);
            }
            schedule.after_a_round(&due, is_waiting, has_new_strides);
        });
        if !complete.is_empty() {
            process::between_forks(|| delivery::deliver(complete));
        }
    }
}

/// Returns when a job is due or the plan has changed.
fn wait(schedule: &mut Schedule) -> (Vec<Weak<Mutex<Collector>>>, Polling, Vec<Job>) {
    let next = schedule.0.iter().map(|it| it.due).min();
    let most = next.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
    let waited =
        TIMER.has_changed.wait_timeout_while(lock(&TIMER.state), most, |it| !it.has_changed);
    let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
    if std::mem::take(&mut state.has_changed) {
        schedule.set(jobs(&state.plan));
    }
    // A program that asks for windows agrees that this thread reads its streams.
    let polling = if state.plan.window.is_some() { Polling::Any } else { Polling::Unattended };
    (state.collectors.clone(), polling, schedule.take_due())
}

impl Schedule {
    /// Replaces the jobs. One that stays the same keeps the time at which it is due.
    fn set(&mut self, jobs: Vec<(Job, Duration)>) {
        let timed = |(job, every): (Job, Duration)| {
            let known = self.0.iter().find(|it| it.job == job && it.every == every);
            Scheduled { job, every, due: known.map_or_else(|| Instant::now() + every, |it| it.due) }
        };
        self.0 = jobs.into_iter().map(timed).collect();
    }

    fn take_due(&mut self) -> Vec<Job> {
        let (now, mut taken) = (Instant::now(), Vec::new());
        for Scheduled { job, every, due } in self.0.iter_mut().filter(|it| it.due <= now) {
            // After a stop or a suspend, one long window is cut, and no burst of empty ones.
            let next = *due + *every;
            *due = if next > now + *every / 2 { next } else { now + *every };
            taken.push(job.clone());
        }
        taken
    }

    fn after_a_round(&mut self, done: &[Job], is_waiting: bool, has_new_strides: bool) {
        let now = Instant::now();
        self.0.retain(|it| it.job != Job::Poll);
        if is_waiting {
            self.0.push(Scheduled { job: Job::Poll, every: POLL_EVERY, due: now + POLL_EVERY });
        }
        if done.contains(&Job::KeepBudget)
            && let Some(Scheduled { every, due, .. }) =
                self.0.iter_mut().find(|it| it.job == Job::KeepBudget)
        {
            *every = if has_new_strides { SHORTEST_PERIOD } else { LONGEST_PERIOD.min(2 * *every) };
            *due = now + *every;
        }
    }
}
