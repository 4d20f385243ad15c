//! Counts the instructions of each operation under callgrind, and fails if one is over its line in
//! `ceilings.txt`. Unlike times, the counts do not depend on the machine's load. For x86-64 Linux.
//!
//! ```sh
//! cargo run --release --manifest-path benches/instructions/Cargo.toml
//! ```

mod cases;
#[path = "../../overhead/free_device.rs"]
mod free_device;
#[path = "../../overhead/labels.rs"]
mod labels;
mod patient_clock;
#[path = "../../overhead/polled.rs"]
mod polled;

use std::error::Error;
use std::process::{Command, ExitCode};
use std::{env, fs};

use cases::{CASES, Case};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const NO_FAST_PATH: &str = "devspan chose the monotonic clock, so spans would bypass the fast path: \
    either `tsc` is not among the kernel's clock sources, or calibration gave up";

fn main() -> ExitCode {
    let outcome = match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => check_all(),
        [name, operations] => run_one(name, operations),
        _ => Err("this takes no arguments, or the name of a case and a count".into()),
    };
    if let Err(error) = outcome {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn check_all() -> Result<()> {
    println!("| Operation | Instructions | Ceiling |\n|---|--:|--:|");
    let mut over = Vec::new();
    for case in &CASES {
        // The difference leaves out what only the first operations do.
        let (short, long) = (count(case, case.operations)?, count(case, 3 * case.operations)?);
        let each = (long - short) / (2 * case.operations) as f64;
        let ceiling = ceiling(case.name)?;
        println!("| {} | {each:.1} | {ceiling} |", case.name);
        if each < 1.0 {
            return Err("callgrind counted nothing: has `counted` been renamed or inlined?".into());
        }
        if each > ceiling {
            over.push(case.name);
        }
    }
    if over.is_empty() {
        return Ok(());
    }
    let over = over.join(", ");
    Err(format!("over the ceiling in benches/instructions/ceilings.txt: {over}").into())
}

fn ceiling(name: &str) -> Result<f64> {
    let number = |line: &str| line.strip_prefix(name)?.strip_prefix(" = ")?.parse().ok();
    let found = include_str!("../ceilings.txt").lines().find_map(number);
    Ok(found.ok_or(format!("ceilings.txt has no line `{name} = NUMBER`"))?)
}

/// Runs this program again under callgrind, and returns the instructions inside `counted`.
fn count(case: &Case, operations: u64) -> Result<f64> {
    let counts = tempfile::NamedTempFile::new()?;
    let mut valgrind = Command::new("valgrind");
    // A trace file or an attached Nsight would rightly turn the fast path off.
    valgrind.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
    valgrind.args(["--quiet", "--tool=callgrind", "--toggle-collect=*cases::counted*"]);
    valgrind.arg(format!("--callgrind-out-file={}", counts.path().display()));
    valgrind.arg(env::current_exe()?).args([case.name, &operations.to_string()]);
    if !valgrind.status().map_err(|error| format!("cannot run valgrind: {error}"))?.success() {
        return Err(format!("`{}` failed under valgrind", case.name).into());
    }
    let counts = fs::read_to_string(counts)?;
    let total = counts.lines().find_map(|line| line.strip_prefix("totals: "));
    Ok(total.ok_or("callgrind wrote no total")?.parse()?)
}

fn run_one(name: &str, operations: &str) -> Result<()> {
    let case = CASES.iter().find(|case| case.name == name).ok_or(format!("no case `{name}`"))?;
    if spans_read_the_monotonic_clock() {
        return Err(NO_FAST_PATH.into());
    }
    (case.run)(operations.parse()?);
    Ok(())
}

fn spans_read_the_monotonic_clock() -> bool {
    const SPANS: u64 = 100;
    let spans = || (0..SPANS).for_each(|_| devspan::span!("probe", {}));
    spans();
    let before = patient_clock::readings();
    spans();
    let readings = patient_clock::readings() - before;
    devspan::end_iteration();
    readings >= SPANS
}
