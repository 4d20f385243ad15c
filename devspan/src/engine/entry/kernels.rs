//! Passes each driver call that CUPTI reports to the calling thread's lane. It also switches those
//! reports on and off: they are on while the program or any attached command wants them.

use std::sync::Mutex;

use super::access;
use crate::backend::cupti::{Function, Observer};
use crate::engine::activity::{graphs, service};
use crate::engine::profiler::{self, ProfilerRef};
use crate::engine::record::Lane;
use crate::error::Error;
use crate::sys::{PerProcess, inherit, inside, lock, process, settings, stderr};

static WISHES: PerProcess<Mutex<Wishes>> = PerProcess::new(|parents| {
    Mutex::new(Wishes { of_program: inherit(parents, |it| it.of_program).flatten(), guests: 0 })
});

/// Who wants activity on.
struct Wishes {
    /// Absent until `DEVSPAN_KERNELS` is read, or the program overrides that.
    of_program: Option<bool>,
    guests: usize,
}

/// Hands CUPTI's callbacks to the lanes.
struct Lanes;

impl Observer for Lanes {
    #[inline]
    fn enter(function: &'static Function, correlation: u32) {
        let quickly =
            |lane: &mut Lane| lane.launcher.as_mut().map(|it| it.enter(function, correlation));
        if access::with_lane(quickly).is_none() && !process::has_inherited_drivers() {
            enter_slowly(function, correlation);
        }
    }

    #[inline]
    fn exit(function: &'static Function, correlation: u32, has_succeeded: bool) {
        service::stop_at_exit();
        access::with_locks(|thread| {
            if let Some(lane) = thread.lane.as_deref_mut() {
                lane.leave_driver(function, correlation, has_succeeded);
            }
        });
    }

    fn node_created(graph_node: u64) {
        access::with_locks(|thread| {
            let lane = thread.current_lane();
            let node = lane.position().node();
            lane.launcher().capture(graph_node, node);
        });
    }

    fn node_cloned(original: u64, graph_node: u64) {
        if !process::has_inherited_drivers() {
            inside::run(|| {
                if let Some(spans) = graphs::find(original) {
                    graphs::add(graph_node, spans);
                }
            });
        }
    }
}

#[cold]
fn enter_slowly(function: &'static Function, correlation: u32) {
    access::with_locks(|thread| thread.current_lane().launcher().enter(function, correlation));
}

pub fn set_kernels(is_on: bool) -> Result<(), Error> {
    let profilers = profiler::all();
    let switched = inside::run(|| {
        // It adds the handler by which a forked child forgets CUPTI.
        profiler::set_up();
        change(&profilers, |wishes| wishes.of_program = Some(is_on))
    });
    switched.unwrap_or_else(|| if is_on { profiler::expect_recording() } else { Ok(()) })
}

/// Switches on if `DEVSPAN_KERNELS` says so, and the program has not said otherwise.
pub fn obey_the_variable(profilers: &[ProfilerRef]) {
    let obey = |wishes: &mut Wishes| _ = wishes.of_program.get_or_insert_with(settings::kernels);
    if let Err(error) = change(profilers, obey) {
        stderr::warn_once(format!("DEVSPAN_KERNELS has no effect: {error}."));
    }
}

/// Keeps activity on for one more attached command, or for one less.
pub fn count_guest(profilers: &[ProfilerRef], has_come: bool) -> Result<(), Error> {
    change(profilers, |it| it.guests = if has_come { it.guests + 1 } else { it.guests - 1 })
}

/// Changes the wishes, and switches activity to match. If it cannot be switched on, the new wish is
/// undone.
fn change(profilers: &[ProfilerRef], change: impl FnOnce(&mut Wishes)) -> Result<(), Error> {
    let mut wishes = lock(&WISHES);
    let guests = wishes.guests;
    change(&mut wishes);
    // A collection before the switch counts the calls so far under the setting that they ran with.
    let collect = || {
        for profiler in profilers {
            profiler.collect_inside();
        }
    };
    if wishes.of_program != Some(true) && wishes.guests == 0 {
        service::switch_off(collect);
        return Ok(());
    }
    service::switch_on::<Lanes>(collect).inspect_err(|_| {
        *wishes = Wishes {
            of_program: wishes.of_program.map(|_| false),
            guests: guests.min(wishes.guests),
        };
    })
}
