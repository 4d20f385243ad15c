//! The two measurements: all libraries in turns for time, and each alone for what it leaves behind.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::peers::{Entry, Peer};
use crate::resident::resident_kib;
use crate::sockets;
use crate::timing::{BATCH, floor, median, nanos_per};

const WARMUP_ROUNDS: u64 = 10;
const ROUNDS: u64 = 1_000;
pub const SPANS_ALONE: u64 = ROUNDS * BATCH;

/// Medians per span, on the calling thread's clock.
#[derive(Serialize, Deserialize)]
pub struct Times {
    pub nanos: f64,
    pub floors: f64,
    pub recording_floors: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Alone {
    /// The mean CPU time per span of the whole process, until the library has dealt with them all.
    pub cpu_floors: f64,
    pub lost: Option<i64>,
    pub grown_kib: i64,
}

/// Nanoseconds per span, and those of the floor just before.
struct Round {
    floor: f64,
    recording: f64,
    reading: f64,
}

/// The floor in nanoseconds, and the times of each entry.
pub fn interleaved(entries: &[Entry]) -> (f64, Vec<Times>) {
    let mut running: Vec<_> = entries.iter().map(|entry| (warm_up(entry), Vec::new())).collect();
    for _ in 0..ROUNDS {
        for (peer, rounds) in &mut running {
            rounds.push(Round {
                floor: floor(),
                recording: nanos_per(BATCH, || peer.record()),
                reading: nanos_per(BATCH, || peer.read()),
            });
        }
    }
    sockets::assert_only_tracy_on_loopback();
    let floors = running.iter().flat_map(|(_, rounds)| rounds).map(|round| round.floor).collect();
    let times = running.into_iter().map(|(peer, rounds)| {
        peer.finish();
        let median_of = |figure: fn(&Round) -> f64| median(rounds.iter().map(figure).collect());
        Times {
            nanos: median_of(|round| round.recording + round.reading),
            floors: median_of(|round| (round.recording + round.reading) / round.floor),
            recording_floors: median_of(|round| round.recording / round.floor),
        }
    });
    (median(floors), times.collect())
}

pub fn alone(entry: &Entry) -> Alone {
    let floor = median((0..ROUNDS).map(|_| floor()).collect());
    let mut peer = warm_up(entry);
    let (kib_before, cpu_before) = (resident_kib(), process_cpu_time());
    run(&mut *peer, ROUNDS);
    let grown_kib = resident_kib() - kib_before;
    sockets::assert_only_tracy_on_loopback();
    let reported = peer.finish();
    let cpu = process_cpu_time() - cpu_before;
    Alone {
        cpu_floors: cpu.as_nanos() as f64 / SPANS_ALONE as f64 / floor,
        lost: reported.map(|spans| (SPANS_ALONE + WARMUP_ROUNDS * BATCH) as i64 - spans as i64),
        grown_kib,
    }
}

fn warm_up(entry: &Entry) -> Box<dyn Peer> {
    let mut peer = (entry.start)();
    run(&mut *peer, WARMUP_ROUNDS);
    peer
}

fn run(peer: &mut dyn Peer, rounds: u64) {
    for _ in 0..rounds {
        peer.record();
        peer.read();
    }
}

fn process_cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a place for the result.
    assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) }, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
