//! An empty span in devspan and in its peers. README.md has the method.
//!
//! ```sh
//! cargo run --release --manifest-path benches/peers/Cargo.toml
//! ```

mod measure;
mod peers;
#[path = "../../common/resident.rs"]
mod resident;
mod sockets;
#[path = "../../common/timing.rs"]
mod timing;

use std::os::unix::process::CommandExt;
use std::process::{self, Command, Stdio};
use std::{env, panic};

use serde_json::{from_slice, json};

use measure::{Alone, SPANS_ALONE, Times};
use peers::ENTRIES;

const INTERLEAVED: &str = "interleaved";

fn main() {
    // At an ordinary exit, Tracy would wait for ever for a viewer that is still connected.
    panic::set_hook(Box::new(|failure| {
        eprintln!("{failure}");
        process::abort();
    }));
    let Some(part) = env::args().nth(1) else { return print_table() };
    match ENTRIES.iter().find(|entry| entry.name == part) {
        Some(entry) => println!("{}", json!(measure::alone(entry))),
        None if part == INTERLEAVED => println!("{}", json!(measure::interleaved(&ENTRIES))),
        None => panic!("this program takes no arguments"),
    }
}

fn print_table() {
    let (floor, times): (f64, Vec<Times>) = from_slice(&run_part(INTERLEAVED)).unwrap();
    println!(
        "| Library | ns | × floor | Read-out aside | CPU of all threads | Lost | Memory growth | Read-out |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|---|");
    for (entry, Times { nanos, floors, recording_floors }) in ENTRIES.iter().zip(times) {
        let Alone { cpu_floors, lost, grown_kib } = from_slice(&run_part(entry.name)).unwrap();
        println!(
            "| {} | {nanos:.1} | {floors:.2} | {recording_floors:.2} | {cpu_floors:.2} | {} | {:.1} MiB | {} |",
            entry.name,
            lost.map_or("unknown".into(), |lost| lost.to_string()),
            grown_kib as f64 / 1024.0,
            entry.read_out,
        );
    }
    println!("\nThe floor is {floor:.1} ns. Loss and growth are over {SPANS_ALONE} spans.");
}

/// Runs this program again, free of any variables that would configure a library.
fn run_part(part: &str) -> Vec<u8> {
    let mut command = Command::new(env::current_exe().unwrap());
    command.arg(part).env_clear().env(peers::HOTPATH_SERVER_OFF, "true");
    // SAFETY: it makes only system calls, which may be made after a fork.
    unsafe { command.pre_exec(sockets::close_on_exec) };
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "`{part}` failed: {}", output.status);
    output.stdout
}
