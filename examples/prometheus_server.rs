//! A server that ends no iteration, and gives Prometheus the latency of its requests.
//!
//! `cargo run --example prometheus_server --features profile,metrics -- 9464`
//!
//! It handles a few seconds of made-up requests and then answers scrapes on 127.0.0.1 until it is
//! killed. Without a port it takes a free one. To show what devspan's histogram should say, it also
//! times each request by itself, and serves those quantiles as `true_request_seconds`.

use std::error::Error;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use devspan::span;
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder};

const WORKERS: u64 = 16;
const REQUESTS_PER_WORKER: u64 = 400;

fn main() -> Result<(), Box<dyn Error>> {
    let bounds = devspan::metrics::call_buckets(Duration::from_millis(1)..Duration::from_secs(10));
    let prometheus = PrometheusBuilder::new()
        .set_buckets_for_metric(Matcher::Prefix("devspan_call_".into()), &bounds)?
        .install_recorder()?;
    devspan::metrics::start();

    let port = std::env::args().nth(1).map_or(Ok(0), |port| port.parse())?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    println!("serving http://{}/metrics", listener.local_addr()?);

    let truth = Arc::new(OnceLock::new());
    let found = Arc::clone(&truth);
    thread::spawn(move || found.set(as_gauges(handle_all())));
    for scraper in listener.incoming() {
        let text = prometheus.render() + truth.get().map_or("", String::as_str);
        if let Err(error) = scraper.and_then(|scraper| answer(&scraper, &text)) {
            eprintln!("a scrape failed: {error}");
        }
    }
    Ok(())
}

/// Gives the length of each request.
fn handle_all() -> Vec<Duration> {
    let work = |worker| (0..REQUESTS_PER_WORKER).map(move |at| handle(at * WORKERS + worker));
    let workers = (0..WORKERS).map(|worker| thread::spawn(move || Vec::from_iter(work(worker))));
    Vec::from_iter(workers).into_iter().flat_map(|worker| worker.join().unwrap()).collect()
}

/// Most requests take about 12 ms, and three in a hundred about ten times as long.
fn handle(id: u64) -> Duration {
    let mut random = fastrand::Rng::with_seed(id);
    let micros = random.u64(8_000..16_000) * if random.u8(..100) < 3 { 10 } else { 1 };
    span!("request", tag = id, {
        let start = Instant::now();
        thread::sleep(Duration::from_micros(micros));
        start.elapsed()
    })
}

fn as_gauges(mut lengths: Vec<Duration>) -> String {
    lengths.sort();
    let gauge = |percent: usize| {
        let seconds = lengths[(lengths.len() * percent).div_ceil(100) - 1].as_secs_f64();
        format!("true_request_seconds{{percentile=\"{percent}\"}} {seconds}\n")
    };
    format!("true_requests {}\n{}{}", lengths.len(), gauge(50), gauge(99))
}

/// Just enough HTTP for a scraper. A real server uses the exporter's feature `http-listener`.
fn answer(mut scraper: &TcpStream, text: &str) -> io::Result<()> {
    scraper.set_read_timeout(Some(Duration::from_secs(1)))?;
    scraper.set_write_timeout(Some(Duration::from_secs(1)))?;
    for line in BufReader::new(scraper.take(1 << 16)).lines() {
        if line?.is_empty() {
            break;
        }
    }
    let head = "HTTP/1.1 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\nConnection: close";
    write!(scraper, "{head}\r\nContent-Length: {}\r\n\r\n{text}", text.len())
}
