//! Spans of the `tracing` crate. A subscriber is global, so each test runs in a child process.
#![cfg(feature = "tracing")]

#[cfg(feature = "profile")]
mod recording;
mod subscribers;

fn child() -> rig::Child {
    rig::child().driver(rig::Driver::None)
}

/// The labels that have been recorded, in order of name.
fn labels() -> Vec<String> {
    let summary = devspan::take_summary();
    let mut labels: Vec<_> = summary.rows().iter().map(|row| row.label().to_owned()).collect();
    labels.sort();
    labels
}
