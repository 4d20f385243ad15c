//! The router example from start to exit, with `profile` against without. It builds both itself.
//!
//! ```sh
//! cargo bench --bench whole_run                  # on the CPU
//! cargo bench --bench whole_run -- --size 256    # with these arguments for the router instead
//! ```

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, mem, thread};

/// A short run is the harder case, as start-up and the final table weigh more in it. It also makes
/// for many pairs, each over before the machine's load has changed much.
const DEFAULT_ARGUMENTS: [&str; 3] = ["--cpu", "--size", "64"];
const MEASURE_FOR: Duration = Duration::from_secs(80);
const FEWEST_PAIRS: usize = 10;

#[derive(Clone, Copy, Default)]
struct Run {
    wall: Duration,
    cpu: Duration,
}

fn main() -> io::Result<()> {
    let mut arguments: Vec<_> = env::args().skip(1).filter(|text| text != "--bench").collect();
    if arguments.is_empty() {
        arguments = DEFAULT_ARGUMENTS.map(String::from).into();
    }
    let folder = tempfile::tempdir()?;
    let routers = [build("", folder.path().join("0"))?, build("profile", folder.path().join("1"))?];

    let pairs = time_pairs(&routers, &arguments)?;
    println!("| `router {}` | without `profile` | with | ratio |", arguments.join(" "));
    println!("|---|--:|--:|---|");
    print_times("Wall time", &pairs, |run| run.wall);
    // It leaves out the waits for a core, so other load moves it less.
    print_times("CPU time", &pairs, |run| run.cpu);

    let counts = thread::scope(|threads| {
        let arguments = &arguments;
        let count = |router| threads.spawn(move || count_instructions(router, arguments));
        routers.each_ref().map(PathBuf::as_path).map(count).map(|thread| thread.join().unwrap())
    });
    match counts {
        [Ok(without), Ok(with)] => {
            println!("| Instructions | {without} | {with} | {:.4} |", with as f64 / without as f64);
        }
        [Err(error), _] | [_, Err(error)] => println!("| Instructions | | | valgrind: {error} |"),
    }
    Ok(())
}

fn print_times(name: &str, pairs: &[[Run; 2]], time: fn(Run) -> Duration) {
    let millis = || pairs.iter().map(|pair| pair.map(|run| time(run).as_secs_f64() * 1e3));
    let [without, with] = [0, 1].map(|side| median(millis().map(|pair| pair[side])).value);
    let Median { value, low, high } = median(millis().map(|[without, with]| with / without));
    println!(
        "| {name}, median of {} pairs | {without:.2} ms | {with:.2} ms \
         | {value:.4} (95%: {low:.4} to {high:.4}) |",
        pairs.len()
    );
}

/// Cargo writes both builds to one path, so each is copied to its own.
fn build(features: &str, copy: PathBuf) -> io::Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    // With several units, the two builds can inline the router's own functions differently, and that
    // changes its time by far more than the spans do.
    cargo.env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1");
    succeed(cargo.args(["build", "--release", "--example", "router", "--features", features]))?;
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../release/examples/router");
    fs::copy(built, &copy)?;
    let records = !Command::new(&copy).args(DEFAULT_ARGUMENTS).output()?.stderr.is_empty();
    assert_eq!(records, !features.is_empty(), "another build has replaced the router");
    Ok(copy)
}

/// Runs the two routers back to back. They take turns to go first.
fn time_pairs(routers: &[PathBuf; 2], arguments: &[String]) -> io::Result<Vec<[Run; 2]>> {
    let (began, mut pairs) = (Instant::now(), Vec::new());
    while pairs.len() < FEWEST_PAIRS || began.elapsed() < MEASURE_FOR {
        let (first, mut pair) = (pairs.len() % 2, [Run::default(); 2]);
        for side in [first, 1 - first] {
            let (cpu_before, start) = (cpu_time_of_children(), Instant::now());
            succeed(silence(Command::new(&routers[side]).args(arguments)))?;
            pair[side] = Run { wall: start.elapsed(), cpu: cpu_time_of_children() - cpu_before };
        }
        pairs.push(pair);
    }
    Ok(pairs)
}

fn cpu_time_of_children() -> Duration {
    // SAFETY: the struct holds only integers, and is a place for the call's result.
    let usage = unsafe {
        let mut usage = mem::zeroed();
        assert_eq!(libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage), 0);
        usage
    };
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1_000);
    duration(usage.ru_utime) + duration(usage.ru_stime)
}

/// Under valgrind devspan may settle for the monotonic clock, which can only raise the count.
fn count_instructions(router: &Path, arguments: &[String]) -> io::Result<u64> {
    let counts = router.with_extension("callgrind");
    let mut valgrind = Command::new("valgrind");
    valgrind.arg("--tool=callgrind").arg(format!("--callgrind-out-file={}", counts.display()));
    succeed(silence(valgrind.arg(router).args(arguments)))?;
    let counts = fs::read_to_string(counts)?;
    let total = counts.lines().find_map(|line| line.strip_prefix("totals: ")?.parse().ok());
    total.ok_or_else(|| io::Error::other("its output has no total"))
}

fn silence(command: &mut Command) -> &mut Command {
    command.stdout(Stdio::null()).stderr(Stdio::null())
}

fn succeed(command: &mut Command) -> io::Result<()> {
    let status = command.status()?;
    status.success().then_some(()).ok_or_else(|| io::Error::other(format!("{command:?}: {status}")))
}

/// With its 95% confidence interval, which assumes nothing about the shape of the noise.
struct Median {
    value: f64,
    low: f64,
    high: f64,
}

fn median(values: impl Iterator<Item = f64>) -> Median {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    // How many values lie below the true median is binomial, with a deviation of √n / 2.
    let count = values.len();
    let outside = ((count as f64 - 1.96 * (count as f64).sqrt() - 1.0) / 2.0) as usize;
    Median { value: values[count / 2], low: values[outside], high: values[count - 1 - outside] }
}
