//! devspan's own work for each launch while kernels are on. This plays CUPTI's part itself, so the
//! costs of CUPTI and of the driver are not in it.
//!
//! usage: cargo bench --bench kernels --features profile [-- LAUNCHES_FOR_MEMORY]

#[path = "common/resident.rs"]
mod resident;
#[path = "common/timing.rs"]
mod timing;

use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, ptr, thread};

use devspan::{Profiler, span};
use rig::script::{Activity, CallbackData, Name, Record, Registered, Script};
use rig::{Driver, DriverEnv};
use timing::{BATCH, floor, median, nanos_per};

const ROUNDS: usize = 200;
const DRIVER_DOMAIN: u32 = 1;

fn main() {
    if !devspan::ENABLED {
        return println!("There is nothing to measure without `--features profile`.");
    }
    if env::var_os("DEVSPAN_CUPTI").is_none() {
        let (driver, mut again) = (
            DriverEnv::new(Driver::RealClock).with_cupti(),
            Command::new(env::current_exe().unwrap()),
        );
        return assert!(driver.apply(again.args(env::args().skip(1))).status().unwrap().success());
    }
    let _entered = Profiler::new("bench").enter();
    println!("floor: {:.1} ns\n", median((0..ROUNDS).map(|_| floor()).collect()));
    compare_spans();
    devspan::set_kernels(true).unwrap();
    let mut cupti = Cupti::new(rig::sim_cupti().unwrap().script());
    println!("\n{:<44}{:>18}{:>10}", "Floors for each launch", "launching thread", "in all");
    for (name, has_a_span_each, streams) in [
        ("3 spans deep", false, 1),
        ("each in a span of its own, that span aside", true, 1),
        ("3 spans deep, on two streams that overlap", false, 2),
    ] {
        let rounds: Vec<_> = (0..ROUNDS).map(|_| cupti.round(has_a_span_each, streams)).collect();
        let [own, all] = [0, 1].map(|at| median(rounds.iter().map(|round| round[at]).collect()));
        println!("{name:<44}{own:>18.2}{all:>10.2}");
    }
    println!("{:<44}{:>18}{:>10}", "goal", 2, 10);
    let launches = env::args().find_map(|it| it.parse().ok()).unwrap_or(100_000_000);
    cupti.watch_memory("at under 1,000,000 a second", launches, Duration::from_millis(1));
    cupti.watch_memory("as fast as the thread can", launches, Duration::ZERO);
}

fn compare_spans() {
    let spans = |is_on| {
        devspan::set_kernels(is_on).unwrap();
        nanos_per(BATCH, || {
            (0..BATCH).for_each(|_| span!("empty", {}));
            assert_eq!(devspan::take_summary().rows()[0].activity().is_some(), is_on);
        })
    };
    let ratio = median((0..ROUNDS).map(|_| spans(true) / spans(false)).collect());
    println!("An empty span costs {ratio:.3} times as much with kernels on (goal: 1.1).");
}

struct Cupti {
    script: Script,
    registered: Registered,
    launch: u32,
    entry_and_exit: [CallbackData; 2],
    /// The correlation ID of the latest launch.
    id: u32,
    /// The nanoseconds spent on laying out records, and on delivering them.
    writing: f64,
    delivering: f64,
}

impl Cupti {
    fn new(script: Script) -> Self {
        let (registered, launch) = (script.registered(), script.function("cuLaunchKernel").0);
        let entry_and_exit = [None, Some(&0)].map(|status| CallbackData::new(0, status));
        Self { script, registered, launch, entry_and_exit, id: 0, writing: 0.0, delivering: 0.0 }
    }

    /// The floors for each launch: on the launching thread, and on all threads with the read-out.
    fn round(&mut self, has_a_span_each: bool, streams: u64) -> [f64; 2] {
        let spans = nanos_per(BATCH, || {
            (0..BATCH).filter(|_| has_a_span_each).for_each(|_| span!("bare", {}))
        });
        (self.writing, self.delivering) = (0.0, 0.0);
        let (floor, cpu_before) = (floor(), cpu_nanos());
        let own = nanos_per(BATCH, || {
            span!("step", {
                span!("layer", {
                    span!("attention", { self.launches(BATCH, has_a_span_each, streams) })
                })
            });
        });
        let summary = devspan::take_summary();
        let all = (cpu_nanos() - cpu_before - self.writing) / BATCH as f64;
        let activity = summary.get("step").unwrap().activity().unwrap();
        assert_eq!((activity.kernels(), activity.is_partial()), (BATCH, false));
        [own - (self.writing + self.delivering) / BATCH as f64, all]
            .map(|nanos| (nanos - spans) / floor)
    }

    fn launches(&mut self, mut count: u64, has_a_span_each: bool, streams: u64) {
        const NAMES: [&std::ffi::CStr; 4] =
            [c"gemm", c"softmax", c"_ZN3ops5scaleIfLi4EEEvPT_i", c"add"];
        while count > 0 {
            let (mut buffer, mut size, mut most) = (ptr::null_mut(), 0, 0);
            // SAFETY: the three are valid for writing.
            unsafe { self.registered.request.unwrap()(&mut buffer, &mut size, &mut most) };
            let (first, launches) = (self.id, count.min(most as u64));
            for _ in 0..launches {
                if has_a_span_each { span!("kernel", { self.call() }) } else { self.call() }
            }
            count -= launches;

            let (began, mut valid) = (Instant::now(), 0);
            // SAFETY: the buffer is ours until it is delivered.
            let bytes = unsafe { std::slice::from_raw_parts_mut(buffer, size) };
            for id in first + 1..=self.id {
                let (name, start) = (Name::new(NAMES[id as usize % 4]), u64::from(id) * 5_000);
                let record =
                    Record::new(Activity::Kernel { name }, id, start, start + 4_000 * streams);
                valid += self.script.write(&record, &mut bytes[valid..]).unwrap();
            }
            let written = Instant::now();
            // SAFETY: it came from `request`, and holds `valid` bytes of records.
            unsafe { self.registered.complete.unwrap()(0, 0, buffer, size, valid) };
            self.writing += (written - began).as_nanos() as f64;
            self.delivering += written.elapsed().as_nanos() as f64;
        }
    }

    fn call(&mut self) {
        self.id += 1;
        let Registered { callback, user, .. } = self.registered;
        for data in &mut self.entry_and_exit {
            data.correlation = self.id;
            // SAFETY: this is the data of a driver function's callback.
            unsafe {
                callback.unwrap()(user, DRIVER_DOMAIN, self.launch, ptr::from_ref(data).cast())
            };
        }
    }

    /// Nobody reads meanwhile. There is a `pause` after each 1,000 launches.
    fn watch_memory(&mut self, pace: &str, launches: u64, pause: Duration) {
        print!("\nResident MiB after each tenth of {launches} launches, {pace}:\n");
        for _ in 0..10 {
            for _ in 0..launches / 10_000 {
                self.launches(1_000, true, 1);
                thread::sleep(pause);
            }
            print!(" {:.1}", resident::resident_kib() as f64 / 1_024.0);
        }
        let summary = devspan::take_summary();
        let whole = summary.activity().unwrap();
        println!("\n{} kernels were counted, and {} lost.", whole.kernels(), whole.lost());
        assert_eq!(whole.kernels() + whole.lost(), launches);
    }
}

/// Of all threads.
fn cpu_nanos() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}
