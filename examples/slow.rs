//! A slow and a mended GPU program for each of devspan's findings. `docs/slow.md` explains them.
//! It needs a CUDA driver, or the simulated one.
//!
//! ```sh
//! DEVSPAN_KERNELS=1 cargo run --release --example slow --features profile -- wait
//! DEVSPAN_KERNELS=1 cargo run --release --example slow --features profile -- wait --mended
//! ```

#[path = "slow/bench.rs"]
mod bench;
#[path = "slow/programs.rs"]
mod programs;

use std::process::ExitCode;

use bench::{Bench, Result};
use devspan::{Profiler, Stream, Summary};
pub use programs::PROGRAMS;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if let Err(error) = run(&arguments) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Runs the program that the arguments name, and prints its lines and its totals.
pub fn run(arguments: &[String]) -> Result<Summary> {
    let (name, options) = arguments.split_first().ok_or_else(usage)?;
    let program = PROGRAMS.iter().find(|program| program.name == name).ok_or_else(usage)?;
    let (mut version, mut names_its_stream) = (program.slow, false);
    for option in options {
        match option.as_str() {
            "--mended" => version = program.mended,
            "--stream" => names_its_stream = true,
            _ => return Err(usage().into()),
        }
    }

    let bench = Bench::open()?;
    // On the simulator's virtual clock, the figures do not depend on the machine or its load.
    let _entered =
        rig::is_virtual().then(|| Profiler::with_clock("simulated", rig::now_ns).enter());
    let stream = names_its_stream.then(|| Stream::from_cudarc(&bench.stream)).transpose()?;
    let _current = stream.as_ref().map(Stream::make_current);
    // The first iteration has the set-up, and the loading of CUPTI.
    devspan::set_warmup(1);

    version(&bench)?;

    devspan::flush();
    let totals = devspan::totals();
    eprintln!("\n{totals:100}");
    Ok(totals)
}

fn usage() -> String {
    let names = PROGRAMS.map(|program| program.name).join("|");
    format!("usage: slow {names} [--mended] [--stream]")
}
