//! Names what the target and the features allow together. `src/lib.rs` picks modules by these names.

use std::env;

/// Where there is a clock, a C library and a dynamic loader, and the C code of `nvtx` compiles.
/// Cargo.toml lists the same systems.
const MEASURING_SYSTEMS: [&str; 5] = ["linux", "windows", "macos", "android", "ios"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");

    let is_set = |name| env::var_os(name).is_some();
    let system = env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();
    let can_measure = MEASURING_SYSTEMS.contains(&system.as_str());

    // Bare metal belongs to no family, or to `wasm` with the system `none`.
    alias("has_std", is_set("CARGO_CFG_TARGET_FAMILY") && system != "none");
    alias("has_engine", can_measure && is_set("CARGO_FEATURE_PROFILE"));
    alias("has_timers", can_measure && is_set("CARGO_FEATURE_TIMERS"));
}

fn alias(name: &str, holds: bool) {
    println!("cargo::rustc-check-cfg=cfg({name})");
    if holds {
        println!("cargo::rustc-cfg={name}");
    }
}
