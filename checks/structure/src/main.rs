//! `structure SRC LAYERS` checks the layout of the library whose `lib.rs` is in the folder `SRC`.
//!
//! It prints each *breach* of a rule, and fails if there is one. The rules are in [`rules`].

mod names;
mod rules;
mod source;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use source::{Crate, Mode};

fn main() -> Result<ExitCode, String> {
    let [_, src, layers] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: structure SRC LAYERS".into());
    };
    let layers = fs::read_to_string(layers).map_err(|error| format!("{layers}: {error}"))?;
    let breaches = check(Path::new(src), &layers)?;
    for breach in &breaches {
        println!("{breach}");
    }
    println!("{src}: {} to mend", breaches.len());
    Ok(ExitCode::from(u8::from(!breaches.is_empty())))
}

fn check(src: &Path, layers: &str) -> Result<Vec<String>, String> {
    let mut all = Vec::new();
    for mode in [Mode::Real, Mode::Twins] {
        for breach in rules::breaches(&Crate::read(src, mode)?, layers) {
            if !all.contains(&breach) {
                all.push(breach);
            }
        }
    }
    Ok(all)
}
