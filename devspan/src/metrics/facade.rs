//! The calls into the `metrics` facade. Each version of it has a recorder of its own, so every
//! version that a feature names gets everything.

use std::sync::Arc;
use std::time::Duration;

/// A name and a value.
pub type Label = (&'static str, Arc<str>);

/// Runs `$call` once for each version, with `$facade` as the name of its crate.
macro_rules! in_each_version {
    ($facade:ident => $call:expr) => {
        #[cfg(feature = "metrics")]
        {
            use ::metrics as $facade;
            $call;
        }
        #[cfg(feature = "metrics-0_24")]
        {
            use ::metrics_0_24 as $facade;
            $call;
        }
    };
}

pub fn count(name: &'static str, labels: &[Label], more: u64) {
    in_each_version!(it => it::counter!(name, convert(labels, it::Label::new)).increment(more));
}

pub fn sample(name: &'static str, labels: &[Label], time: Duration) {
    in_each_version!(it => it::histogram!(name, convert(labels, it::Label::new)).record(time));
}

/// Records each length as many times as it says.
pub fn samples(name: &'static str, labels: &[Label], lengths: &[(Duration, usize)]) {
    in_each_version!(it => {
        let histogram = it::histogram!(name, convert(labels, it::Label::new));
        for &(length, times) in lengths {
            histogram.record_many(length, times);
        }
    });
}

pub fn set(name: &'static str, labels: &[Label], value: f64) {
    in_each_version!(it => it::gauge!(name, convert(labels, it::Label::new)).set(value));
}

pub fn describe_counter(name: &'static str, text: &str) {
    in_each_version!(it => it::describe_counter!(name, text.to_owned()));
}

pub fn describe_seconds(name: &'static str, text: &str) {
    in_each_version!(it => it::describe_histogram!(name, it::Unit::Seconds, text.to_owned()));
}

pub fn describe_gauge(name: &'static str, text: &'static str) {
    in_each_version!(it => it::describe_gauge!(name, text));
}

fn convert<T>(labels: &[Label], new: fn(&'static str, Arc<str>) -> T) -> Vec<T> {
    labels.iter().map(|(name, value)| new(name, Arc::clone(value))).collect()
}
