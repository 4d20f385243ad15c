//! What it costs to leave devspan on in a server: dormant, and under a budget of 1%.
//!
//! usage: cargo bench --bench services --features profile

#[path = "common/timing.rs"]
mod timing;

use std::hint::black_box;
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use devspan::{Profiler, Row, Stats, Stream, span};
use rig::{Driver, DriverEnv, Gpu, us};
use timing::{BATCH, floor, median, nanos_per};

const PAIRS: usize = 41;
/// Long enough for two periods of the budget.
const ROUND: Duration = Duration::from_millis(300);

fn main() {
    let again = |part: &str, variables: &[(&str, &str)]| {
        let (driver, mut again) =
            (DriverEnv::new(Driver::RealClock), Command::new(env::current_exe().unwrap()));
        let output =
            driver.apply(again.arg(part).envs(variables.iter().copied())).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    match env::args().nth(1).as_deref() {
        Some("span") => print!("{}", floors_of_a_span()),
        Some("budget") => under_a_budget(),
        _ => {
            let floors = |listens| {
                again("span", &[("DEVSPAN", "0"), ("DEVSPAN_LISTEN", listens)]).parse().unwrap()
            };
            let (off, dormant) =
                (0..PAIRS).map(|_| -> (f64, f64) { (floors("0"), floors("1")) }).unzip();
            println!(
                "Floors for a call with a span: {:.3} switched off, {:.3} dormant\n",
                median(off),
                median(dormant)
            );
            print!("{}", again("budget", &[("DEVSPAN_BUDGET", "1%")]));
        }
    }
}

fn floors_of_a_span() -> f64 {
    let call = black_box::<fn()>(|| span!("empty", {}));
    call();
    thread::sleep(Duration::from_millis(5));
    median(
        (0..200).map(|_| nanos_per(BATCH, || (0..BATCH).for_each(|_| call())) / floor()).collect(),
    )
}

/// A chain of multiplications, which takes as long whatever else the core does.
#[inline(never)]
fn work(steps: u64) {
    let factor = black_box(0x9e37_79b9_7f4a_7c15u64);
    black_box(
        (0..steps).fold(black_box(1u64), |value, _| (value ^ value >> 7).wrapping_mul(factor)),
    );
    // The next piece of work must not begin under this one.
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction.
    unsafe {
        std::arch::x86_64::_mm_lfence()
    };
}

fn under_a_budget() {
    let steps = (1e3 / nanos_per(10_000_000, || work(10_000_000))) as u64;
    println!(
        "{:<40}{:>9}{:>18}{:>9}{:>8}",
        "Under a budget of 1%", "longer", "quartiles", "total", "timed"
    );
    compare(
        "1 µs spans of one label",
        Row::host,
        None,
        || work(steps),
        || span!("one", { work(steps) }),
    );
    let four = || {
        span!("a", { work(steps) });
        span!("b", { work(steps) });
        span!("c", { work(steps) });
        span!("d", { work(steps) });
    };
    compare(
        "1 µs spans of four labels in turn",
        Row::host,
        None,
        || (0..4).for_each(|_| work(steps)),
        four,
    );

    let gpu = Gpu::new();
    let cuda = gpu.non_blocking_stream();
    let _current = Stream::from_cudarc(&cuda).unwrap().make_current();
    // The host waits after each 100, so no round inherits a backlog.
    let hundred = |launch: &dyn Fn()| ((0..100).for_each(|_| launch()), gpu.synchronize()).1;
    let launch = || gpu.launch(&cuda, us(10));
    let (plain, profiled) = (|| hundred(&launch), || hundred(&|| span!("launch", { launch() })));
    compare("10 µs kernels, bound by the device", Row::device, Some(1e6), plain, profiled);
    let launch = || (gpu.launch(&cuda, us(2)), work(6 * steps)).1;
    let (plain, profiled) = (|| hundred(&launch), || hundred(&|| span!("launch", { launch() })));
    compare("10 µs launches, bound by the host", Row::host, None, plain, profiled);
}

/// The true total of one `profiled` call is `true_nanos`, or else the time of `plain`.
fn compare(
    name: &str,
    clock: fn(&Row) -> Option<&Stats>,
    true_nanos: Option<f64>,
    plain: impl Fn(),
    profiled: impl Fn(),
) {
    let _entered = Profiler::new(name).enter();
    let calls =
        (ROUND.as_nanos() as f64 / nanos_per(100, || (0..100).for_each(|_| plain()))) as u64;
    let (mut ratios, mut errors, mut counts) = (Vec::new(), Vec::new(), [0, 0]);
    for _ in 0..PAIRS {
        let without = nanos_per(calls, || (0..calls).for_each(|_| plain()));
        ratios.push(nanos_per(calls, || (0..calls).for_each(|_| profiled())) / without - 1.0);
        let summary = devspan::take_summary();
        let times = || summary.rows().iter().filter_map(clock);
        let total: f64 = times().map(|it| it.total().as_nanos() as f64).sum();
        errors.push(total / (calls as f64 * true_nanos.unwrap_or(without)) - 1.0);
        counts[0] += times().map(Stats::count).sum::<u64>();
        counts[1] += summary.rows().iter().map(Row::count).sum::<u64>();
    }
    ratios.sort_by(f64::total_cmp);
    let [low, longer, high] = [1, 2, 3].map(|quarter| 100.0 * ratios[PAIRS * quarter / 4]);
    let (error, stride) = (100.0 * median(errors), counts[1] / counts[0]);
    println!(
        "{name:<40}{longer:>+8.2}%{low:>+8.2} to {high:>+5.2}%{error:>+8.1}%{:>8}",
        format!("1/{stride}")
    );
}
