//! A batching server with its own clients, and no network. A request takes about 12 ms. In every ten
//! seconds, one takes 900 ms and one hangs for 4 s.
//!
//! ```sh
//! DEVSPAN=0 DEVSPAN_LISTEN=1 target/release/examples/tokio_server --serve &
//! devspan top $!
//! ```

use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use devspan::{Interval, future, interval, profiled, span};
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

const USAGE: &str = "\
usage: tokio_server [--serve | --saturate] [--stdin]
  --serve     200 requests a second, until it is killed
  --saturate  as many requests as the CPUs can serve, and no slow one
  --stdin     answer each line of input with the requests served so far, and stop at its end";

const BETWEEN_REQUESTS: Duration = Duration::from_millis(5);
/// Within each round of IDs.
const SLOW_ID: u64 = 417;
const HUNG_ID: u64 = 1_042;
const IDS_PER_ROUND: u64 = 2_000;
const LARGEST_BATCH: usize = 32;
const CLIENTS_PER_CPU: usize = 500;

static NEXT_ID: AtomicU64 = AtomicU64::new(0);
static SERVED: AtomicU64 = AtomicU64::new(0);

type Model = fn(&[u8]) -> u64;

struct Job {
    id: u64,
    queued: Interval,
    answer: oneshot::Sender<u64>,
}

#[profiled("request", tag = id)]
async fn request(id: u64, lookup: Duration, batcher: &mpsc::UnboundedSender<Job>) -> Option<u64> {
    future!("lookup", sleep(lookup)).await;
    let (answer, answered) = oneshot::channel();
    batcher.send(Job { id, queued: interval!("queued"), answer }).ok()?;
    let digest = future!("infer", answered).await.ok()?;
    SERVED.fetch_add(1, Relaxed);
    Some(digest)
}

fn lookup_time(id: u64, has_faults: bool) -> Duration {
    Duration::from_millis(match id % IDS_PER_ROUND {
        SLOW_ID if has_faults => 900,
        HUNG_ID if has_faults => 4_000,
        _ => 9 + id % 4,
    })
}

/// Each batch has the jobs that came while the last one ran.
async fn run_batches(mut queue: mpsc::UnboundedReceiver<Job>, model: Model) {
    let mut jobs = Vec::new();
    while queue.recv_many(&mut jobs, LARGEST_BATCH).await > 0 {
        span!("batch", items = jobs.len() as u64, {
            for Job { id, queued, answer } in jobs.drain(..) {
                queued.end();
                _ = answer.send(model(&id.to_le_bytes().repeat(16 * 1024)));
            }
        });
        tokio::task::yield_now().await;
    }
}

fn start_batcher(model: Model) -> mpsc::UnboundedSender<Job> {
    let (batcher, queue) = mpsc::unbounded_channel();
    tokio::spawn(run_batches(queue, model));
    batcher
}

async fn send_steadily(model: Model) {
    let (batcher, mut ticks) = (start_batcher(model), tokio::time::interval(BETWEEN_REQUESTS));
    loop {
        ticks.tick().await;
        let (id, batcher) = (NEXT_ID.fetch_add(1, Relaxed), batcher.clone());
        tokio::spawn(async move { request(id, lookup_time(id, true), &batcher).await });
    }
}

/// Keeps one CPU busy: each client sends its next request when it has an answer.
async fn send_flat_out(model: Model) {
    let batcher = start_batcher(model);
    for batcher in std::iter::repeat_n(batcher, CLIENTS_PER_CPU) {
        tokio::spawn(async move {
            loop {
                let id = NEXT_ID.fetch_add(1, Relaxed);
                request(id, lookup_time(id, false), &batcher).await;
            }
        });
    }
}

pub fn run(arguments: &[String], model: Model) -> Result<(), Box<dyn Error>> {
    let (load, reads_stdin) = match arguments {
        [load] => (load.as_str(), false),
        [load, option] if option == "--stdin" => (load.as_str(), true),
        _ => ("", false),
    };
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_time().build()?;
    match load {
        "--serve" => _ = runtime.spawn(send_steadily(model)),
        "--saturate" => {
            for _ in 0..runtime.metrics().num_workers() {
                runtime.spawn(send_flat_out(model));
            }
        }
        _ => {
            eprintln!("{USAGE}");
            std::process::exit(2);
        }
    }
    if !reads_stdin {
        runtime.block_on(std::future::pending::<()>());
    }
    for line in std::io::stdin().lines() {
        line?;
        println!("{}", SERVED.load(Relaxed));
    }
    Ok(())
}
