//! Timing one kernel. A *round* queues several calls of it behind a gate, with an event between
//! each two, and each call gives one *sample*.

use std::time::{Duration, Instant};

use super::gate::Gate;
use super::timer::Recorded;
use crate::api::stream::Stream;
use crate::backend::Handle;
use crate::error::{Error, ErrorKind};
use crate::summary::{Sample, Stats};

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
/// On the host's clock. Short kernels behind a slow closure would take hours to reach `MOST_TIME`.
const PATIENCE: Duration = Duration::from_secs(10);
/// The standard error of the mean, as a share of it, at which the noise is low.
const LOW_NOISE: f64 = 0.002;

/// Times the work that `launch` submits to `stream`, and **waits** for it.
///
/// After a warm-up, repetitions are queued behind a closed gate, so the device runs them back to
/// back and launch latency is left out. On a device that cannot be held, it is included. This stops
/// after 10 samples if the mean is known to 0.2%, and otherwise after 10,000 samples, 3 s of
/// device time or 10 s in all. Caches stay warm between repetitions.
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
    let launch = &mut || drop(std::hint::black_box(launch()));
    measure(Rounds { stream: &stream.0, launch }, PATIENCE)
}

fn measure(mut rounds: Rounds<'_>, patience: Duration) -> Result<Stats, Error> {
    let began = Instant::now();
    let estimate = rounds.warm_up(began + patience / 10)?;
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
            Stats::add(&mut stats, Sample::whole(length));
            squares += (length as f64).powi(2);
        }
        let is_late = began.elapsed() >= patience;
        if let Some(stats) = stats.take_if(|stats| is_late || is_enough(stats, squares)) {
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
    fn warm_up(&mut self, deadline: Instant) -> Result<Duration, Error> {
        let (mut spent, mut last) = (Duration::ZERO, Duration::ZERO);
        for call in 0..*WARMUP_CALLS.end() {
            let is_over = spent >= WARMUP_TIME || Instant::now() >= deadline;
            if call >= *WARMUP_CALLS.start() && is_over {
                break;
            }
            last = self.run(1, false)?.into_iter().flatten().sum();
            spent += last;
        }
        Ok(last)
    }

    /// The time of each call, or `None` if the gate timed out.
    fn run(&mut self, calls: usize, is_gated: bool) -> Result<Option<Vec<Duration>>, Error> {
        let mut queue_calls = || {
            let events = (0..=calls).map(|call| {
                if call > 0 {
                    (self.launch)();
                }
                Recorded::on(self.stream)
            });
            events.collect::<Result<Vec<_>, _>>()
        };
        let gated = is_gated.then(|| Gate::around(self.stream, GATE_TIMEOUT, &mut queue_calls));
        let (events, was_in_time) = match gated.transpose() {
            Ok(Some((events, was_in_time))) => (events?, was_in_time),
            Err(error) if error.kind() != ErrorKind::Unsupported => return Err(error),
            _ => (queue_calls()?, true),
        };
        events[calls].wait()?;
        let times: Result<_, _> = events.windows(2).map(|pair| pair[1].since(&pair[0])).collect();
        for event in events {
            event.recycle();
        }
        was_in_time.then_some(times).transpose()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use super::*;
    use crate::backend::device::Device;

    /// Its kernels take 0 and 1 ns by turns, so their mean is never known well enough.
    #[derive(Default)]
    struct Jittery(AtomicU64);

    impl Device for Jittery {
        type Event = ();

        fn name(&self) -> String {
            "jittery".into()
        }

        fn create_event(&self) -> Result<(), Error> {
            Ok(())
        }

        fn record(&self, (): &()) -> Result<(), Error> {
            Ok(())
        }

        fn is_finished(&self, (): &()) -> Result<bool, Error> {
            Ok(true)
        }

        fn wait(&self, (): &()) -> Result<(), Error> {
            Ok(())
        }

        fn elapsed(&self, (): &(), (): &()) -> Result<Duration, Error> {
            Ok(Duration::from_nanos(self.0.fetch_add(1, Relaxed) % 2))
        }
    }

    #[test]
    fn it_stops_when_the_hosts_time_is_up_however_little_the_device_has_done() {
        let stream = Stream::from_device(Jittery::default()).unwrap();
        let calls_within = |patience| {
            let mut calls = 0;
            measure(Rounds { stream: &stream.0, launch: &mut || calls += 1 }, patience).unwrap();
            calls
        };
        assert_eq!(calls_within(Duration::ZERO), 2 + MOST_CALLS_PER_ROUND);
        assert!(calls_within(Duration::from_secs(3_600)) > MOST_SAMPLES.into());
    }
}
