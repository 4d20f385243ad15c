//! A stress run for the sanitizers: threads come, record and go while others read. It also checks
//! that every span is delivered once. `.ci/steps/85-concurrency` shows how to build it.

mod device;
mod work;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use devspan::{Profiler, Row, Stream, Summary};

const RUN_FOR: Duration = Duration::from_secs(8);
const FEWEST_ROUNDS: u64 = 4;
const WRITERS: u64 = 3;
const THREADS_PER_WRITER: u64 = 4;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    devspan::monitoring::register_summary_listener(|summary| drop(summary.line("")));
    let (began, mut rounds, mut spans) = (Instant::now(), 0, 0);
    while rounds < FEWEST_ROUNDS || began.elapsed() < RUN_FOR {
        // Files take other paths through the engine.
        let file = |name| (rounds % 4 == 3).then(|| format!("{}/{name}", folder.path().display()));
        devspan::set_trace_file(file("trace.json").as_deref()).unwrap();
        devspan::set_run_file(file("run.jsonl").as_deref()).unwrap();
        // So does the timer, which then reads beside the others.
        devspan::set_window((rounds % 3 == 1).then_some(Duration::from_millis(10)));
        devspan::set_budget((rounds % 5 == 2).then_some(0.2));
        spans += round(rounds);
        rounds += 1;
    }
    devspan::set_trace_file(None).unwrap();
    devspan::set_run_file(None).unwrap();
    println!("{spans} spans in {rounds} rounds, each delivered once");
}

fn round(number: u64) -> u64 {
    let (profiler, (stream, device)) = (Profiler::new("stress"), device::open());
    // Relaxed, so that the test itself orders nothing that devspan should.
    let is_over = AtomicBool::new(false);
    let (written, read) = thread::scope(|threads| {
        let (profiler, stream, is_over) = (&profiler, &stream, &is_over);
        let readers = [0, 1].map(|turn| threads.spawn(move || read(profiler, turn, is_over)));
        let seeds = number * WRITERS..(number + 1) * WRITERS;
        let writers: Vec<_> =
            seeds.map(|seed| threads.spawn(move || write(profiler, stream, seed))).collect();
        let written: Vec<_> = writers.into_iter().map(|writer| writer.join()).collect();
        is_over.store(true, Relaxed);
        let read: u64 = readers.into_iter().map(|reader| reader.join().unwrap()).sum();
        (written.into_iter().map(Result::unwrap).sum::<u64>(), read)
    });

    profiler.flush();
    let rest: u64 = profiler.end_iteration().iter().map(spans_in).sum();
    assert_eq!(read + rest, written, "in the iterations of round {number}");
    let totals = profiler.totals();
    assert_eq!(spans_in(&totals), written, "in the totals of round {number}");
    assert!(totals.rows().iter().all(|row| row.untimed().pending() == 0), "{totals}");

    drop((profiler, stream));
    device.join().unwrap();
    written
}

/// Starts one short-lived thread after another, which inherit each other's lanes.
fn write(profiler: &Profiler, stream: &Stream, seed: u64) -> u64 {
    let on_new_thread = |number| {
        let (profiler, stream) = (profiler.clone(), stream.clone());
        let work = move || {
            let _entered = profiler.enter();
            work::some(seed * THREADS_PER_WRITER + number, &stream)
        };
        thread::spawn(work).join().unwrap()
    };
    (0..THREADS_PER_WRITER).map(on_new_thread).sum()
}

/// Reads in every way until it `is_over`, and returns how many spans were delivered to it.
fn read(profiler: &Profiler, first_turn: u64, is_over: &AtomicBool) -> u64 {
    let mut spans = 0;
    for turn in (first_turn..).take_while(|_| !is_over.load(Relaxed)) {
        match turn % 8 {
            0 => spans += spans_in(&profiler.take_summary()),
            1 => drop(profiler.totals().to_string()),
            2 => devspan::set_filter("-no such label").unwrap(),
            _ => spans += profiler.end_iteration().iter().map(spans_in).sum::<u64>(),
        }
        thread::sleep(Duration::from_micros(100));
    }
    spans
}

fn spans_in(summary: &Summary) -> u64 {
    summary.rows().iter().map(Row::count).sum()
}
