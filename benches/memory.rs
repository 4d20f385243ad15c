//! Resident memory as spans and threads go by. Each series runs in a process of its own.
//!
//! ```sh
//! cargo bench --bench memory --features profile,timers
//! ```

#[path = "common/resident.rs"]
mod resident;

use std::process::Command;
use std::{env, thread};

use devspan::{Row, span};

struct Series {
    name: &'static str,
    /// Memory is read after a thousandth, a hundredth, a tenth and all of these.
    steps: u64,
    spans_per_step: u64,
    step: fn(u64),
}

const SERIES: [Series; 4] = [
    Series {
        name: "10⁹ spans, an iteration per 10,000",
        steps: 100_000,
        spans_per_step: 10_000,
        step: |_| {
            (0..5_000).for_each(|_| two_spans());
            devspan::end_iteration();
        },
    },
    Series {
        name: "10⁹ spans, never read",
        steps: 500_000_000,
        spans_per_step: 2,
        step: |_| two_spans(),
    },
    Series {
        name: "100,000 threads, an iteration per 100",
        steps: 100_000,
        spans_per_step: 2,
        step: |number| {
            short_lived_thread();
            if number % 100 == 99 {
                devspan::end_iteration();
            }
        },
    },
    Series {
        name: "100,000 threads, never read",
        steps: 100_000,
        spans_per_step: 2,
        step: |_| short_lived_thread(),
    },
];

fn main() {
    if !devspan::ENABLED {
        return println!("There is nothing to measure without `--features profile`.");
    }
    let wanted = env::args().nth(1).unwrap_or_default();
    if let Some(series) = SERIES.iter().find(|series| series.name == wanted) {
        return series.print_row();
    }
    println!("| Resident KiB | after 0.1% | after 1% | after 10% | at the end |");
    println!("|---|--:|--:|--:|--:|");
    // Nothing is timed, so they can run side by side.
    let run = |series: &Series| Command::new(env::current_exe()?).arg(series.name).output();
    thread::scope(|threads| {
        for running in SERIES.each_ref().map(|series| threads.spawn(move || run(series))) {
            let output = running.join().unwrap().expect("this program can start itself");
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            print!("{}", String::from_utf8_lossy(&output.stdout));
        }
    });
}

impl Series {
    fn print_row(&self) {
        let mut done = 0;
        let kib = [1_000, 100, 10, 1].map(|part| {
            (done..self.steps / part).for_each(self.step);
            done = self.steps / part;
            resident::resident_kib().to_string()
        });
        let counted: u64 = devspan::totals().rows().iter().map(Row::count).sum();
        assert_eq!(counted, self.steps * self.spans_per_step, "spans were lost");
        println!("| {} | {} |", self.name, kib.join(" | "));
    }
}

fn two_spans() {
    span!("outer");
    span!("inner");
}

fn short_lived_thread() {
    thread::spawn(two_spans).join().unwrap();
}
