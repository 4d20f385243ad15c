//! Timing one kernel.

use std::prelude::rust_2024::*;
use std::time::Duration;

use super::gate::Gate;
use super::timer::Recorded;
use crate::api::stream::Stream;
use crate::backend::Handle;
use crate::error::{Error, ErrorKind};
use crate::summary::stats::{Sample, Stats};

const WARMUP_TIME: Duration = Duration::from_millis(25);
const WARMUP_CALLS: std::ops::RangeInclusive<u32> = 2..=100;
/// A round queues about this much work, and few enough calls for the launch queue.
const ROUND_TIME: Duration = Duration::from_millis(10);
const MOST_CALLS_PER_ROUND: u128 = 32;
/// Queuing a round takes far less, unless the host is waiting for the stream.
const GATE_TIMEOUT: Duration = Duration::from_secs(1);
const FEWEST_SAMPLES: u64 = 10;
const MOST_SAMPLES: u64 = 10_000;
const MOST_TIME: Duration = Duration::from_secs(3);
/// The standard error of the mean, as a share of it, at which the noise is low.
const LOW_NOISE: f64 = 0.002;

/// Times the work that `launch` submits to `stream`, and **waits** for it.
///
/// After a warm-up, repetitions are queued behind a closed gate, so the device runs them back to
/// back and launch latency is left out. On a device that cannot be held, it is included. This stops
/// after 10 samples if the mean is known to 0.2%, and otherwise after 10,000 samples or 3 s of
/// device time. Caches stay warm between repetitions.
///
/// ```
/// # fn main() -> Result<(), devspan::Error> {
/// let stream = devspan::Stream::open("cpu")?;
/// let stats = devspan::bench(&stream, || std::hint::black_box(vec![0u8; 4096]))?;
/// println!("median {:?} of {}", stats.quantile(0.5), stats.count());
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// If `launch` itself waits for the stream, or the device fails.
pub fn bench<R>(stream: &Stream, mut launch: impl FnMut() -> R) -> Result<Stats, Error> {
    let mut rounds =
        Rounds { stream: &stream.0, launch: &mut || drop(std::hint::black_box(launch())) };
    let estimate = rounds.warm_up()?;
    let mut calls = (ROUND_TIME.as_nanos() / estimate.as_nanos().max(1))
        .clamp(1, MOST_CALLS_PER_ROUND) as usize;

    let (mut stats, mut squares) = (None, 0.0);
    loop {
        let Some(times) = rounds.run(calls, true)? else {
            if calls == 1 {
                let message =
                    "the closure waits for the stream, so it cannot be queued: only launch in it";
                return Err(Error::new(ErrorKind::InvalidInput, message));
            }
            // Many launches per call may have filled the launch queue.
            calls = calls.div_ceil(8);
            continue;
        };
        for time in times {
            let length = time.as_nanos() as u64;
            Stats::add(&mut stats, Sample { length, total: length, self_time: length });
            squares += (length as f64).powi(2);
        }
        if let Some(stats) = stats.take_if(|stats| is_enough(stats, squares)) {
            return Ok(stats);
        }
    }
}

fn is_enough(stats: &Stats, squares: f64) -> bool {
    let count = stats.count() as f64;
    let mean = stats.total().as_nanos() as f64 / count;
    let variance = (squares / count - mean * mean).max(0.0);
    let is_quiet =
        stats.count() >= FEWEST_SAMPLES && (variance / (count - 1.0)).sqrt() <= LOW_NOISE * mean;
    is_quiet || stats.count() >= MOST_SAMPLES || stats.total() >= MOST_TIME
}

struct Rounds<'a> {
    stream: &'a Handle,
    launch: &'a mut dyn FnMut(),
}

impl Rounds<'_> {
    /// Returns the time of the last call. The first one loads the kernel, which no gate may delay.
    fn warm_up(&mut self) -> Result<Duration, Error> {
        let (mut spent, mut last) = (Duration::ZERO, Duration::ZERO);
        for call in 0..*WARMUP_CALLS.end() {
            if call >= *WARMUP_CALLS.start() && spent >= WARMUP_TIME {
                break;
            }
            last = self.run(1, false)?.into_iter().flatten().sum();
            spent += last;
        }
        Ok(last)
    }

    /// The time of each call, or `None` if the gate timed out.
    fn run(&mut self, calls: usize, is_gated: bool) -> Result<Option<Vec<Duration>>, Error> {
        let gate = match is_gated.then(|| Gate::guard(self.stream, GATE_TIMEOUT)).transpose() {
            Err(error) if error.kind() == ErrorKind::Unsupported => None,
            gate => gate?,
        };
        let mut events = Vec::with_capacity(calls + 1);
        events.push(Recorded::on(self.stream)?);
        for _ in 0..calls {
            (self.launch)();
            events.push(Recorded::on(self.stream)?);
        }
        let was_in_time = gate.is_none_or(|gate| gate.open());
        events[calls].wait()?;
        let times: Result<_, _> = events.windows(2).map(|pair| pair[1].since(&pair[0])).collect();
        events.into_iter().for_each(Recorded::recycle);
        was_in_time.then_some(times).transpose()
    }
}
