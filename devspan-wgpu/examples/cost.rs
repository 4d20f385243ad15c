//! Measures what the extra submissions of a span cost, on this machine's first adapter.
//!
//! `cargo run --release --example cost --features profile`

use std::error::Error;
use std::time::{Duration, Instant};

use devspan::{Profiler, Timer, span};

const CALLS: u32 = 100;
const ROUNDS: usize = 51;

fn main() -> Result<(), Box<dyn Error>> {
    if !devspan::ENABLED {
        return Err("there are no spans to measure without --features profile".into());
    }
    let adapter =
        pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let required_features = devspan_wgpu::features(&adapter);
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
    let stream = devspan_wgpu::stream(&device)?.with_waiting_spans();
    let profiler = Profiler::new("cost");
    let (_entered, _current) = (profiler.enter(), stream.make_current());

    let submit = || {
        queue.submit([device.create_command_encoder(&Default::default()).finish()]);
    };
    println!("{}: per call, median of {ROUNDS} rounds of {CALLS}", stream.name());
    let cases: [(&str, &dyn Fn()); 3] = [
        ("an empty submission", &submit),
        ("the same in a span", &|| span!("timed", { submit() })),
        ("the same in a `host` span", &|| span!("host", host, { submit() })),
    ];
    for (what, call) in cases {
        let (mut host, mut finished) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let began = Instant::now();
            (0..CALLS).for_each(|_| call());
            host.push(began.elapsed() / CALLS);
            device.poll(wgpu::PollType::wait_indefinitely())?;
            profiler.take_summary();
            finished.push(began.elapsed() / CALLS);
        }
        println!(
            "{what:26} host {:>8.1?}, until finished {:>8.1?}",
            median(host),
            median(finished)
        );
    }

    let empty_timer = |_| Timer::start(&stream)?.stop().sync_and_get_time();
    let readings = (0..1_001).map(empty_timer).collect::<Result<_, _>>()?;
    println!("a timer around nothing reads {:.1?}, median of 1001", median(readings));
    Ok(())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}
