//! A request handler on a multi-threaded tokio runtime.
//!
//! `cargo run --release --example tokio_server --features profile`
//!
//! `host` is each call's latency, and `busy` is the part of it that a thread spent in its polls.
//! Slow lookups run into a timeout, and show as cancelled.
//!
//! With `--serve` it is a server that runs under its own load, for `devspan top` and `devspan record`.

#[path = "tokio_server/serve.rs"]
mod serve;

use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;
use std::time::Duration;

use devspan::{Interval, future, interval, profiled};
use tokio::time::{sleep, timeout};

const REQUESTS: u64 = 64;
const PATIENCE: Duration = Duration::from_millis(50);

/// Stands in for a database, in which one record in sixteen never arrives.
struct Store {
    latency: Duration,
}

#[profiled]
impl Store {
    async fn fetch(&self, id: u64) -> Vec<u8> {
        if id.is_multiple_of(16) {
            std::future::pending::<()>().await;
        }
        sleep(self.latency).await;
        id.to_le_bytes().repeat(16 * 1024)
    }
}

#[profiled(bytes = record.len() as u64)]
fn digest(record: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(record);
    hasher.finish()
}

#[profiled]
async fn handle(store: Arc<Store>, id: u64, queued: Interval) -> Option<u64> {
    queued.end();
    let record = timeout(PATIENCE, store.fetch(id)).await.ok()?;
    let digest = digest(&record);
    future!("respond", sleep(Duration::from_millis(2))).await;
    Some(digest)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    if !arguments.is_empty() {
        return serve::run(&arguments, digest);
    }
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(4).enable_time().build()?;
    let store = Arc::new(Store { latency: Duration::from_millis(10) });
    let spawn = |id| runtime.spawn(handle(Arc::clone(&store), id, interval!("queued")));

    let mut answered = 0;
    for request in Vec::from_iter((0..REQUESTS).map(spawn)) {
        answered += runtime.block_on(request)?.iter().count();
    }
    println!("answered {answered} of {REQUESTS} requests");
    println!("{}", devspan::totals());
    Ok(())
}
