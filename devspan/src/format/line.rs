//! `[PROFILE] kernel=41.2us(gpu=1.23s) commit=45.6ms #7`

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;

use super::{text, units};
use crate::summary::Summary;
use crate::summary::row::Row;

/// A line is printed in every iteration, so a key per request must not make it pages long.
const MOST_KEYS_PER_LABEL: usize = 64;

impl Summary {
    /// The summary in one line: `prefix kernel=41.2us(gpu=1.23s) commit=45.6ms #7`.
    ///
    /// `gpu>=1.23s` is the total of only some of the calls, and `gpu=pending` says why there is
    /// none. `~` marks an estimate. Events follow as `loss:0.250`, `load:12.0ms` or `retry:3x`.
    ///
    /// Of a label's keys, only the 64 largest are listed. `request[+936 more]` counts the rest.
    pub fn line(&self, prefix: &str) -> String {
        let mut line = String::from(prefix);
        if !line.is_empty() {
            line.push(' ');
        }
        let mut keys = BTreeMap::<&str, usize>::new();
        for row in self.rows() {
            if row.key().is_some() {
                let count = keys.entry(row.label()).or_default();
                *count += 1;
                if *count > MOST_KEYS_PER_LABEL {
                    continue;
                }
            }
            let host = row.host().map_or("-".into(), units::total);
            let relation = if row.host_is_partial() { ">=" } else { "=" };
            line += &format!("{}{relation}{host}{} ", text::name(&row.name), device(row));
        }
        for (label, count) in keys.into_iter().filter(|&(_, count)| count > MOST_KEYS_PER_LABEL) {
            line += &format!("{}[+{} more] ", text::label(label), count - MOST_KEYS_PER_LABEL);
        }
        for (name, event) in self.events() {
            line += &format!("{}:{} ", text::label(name), units::event(event));
        }
        line + &format!("#{}", self.iteration())
    }
}

fn device(row: &Row) -> String {
    let commonest_reason = row.untimed().reasons().max_by_key(|&(_, count)| count);
    match (row.device(), commonest_reason) {
        (Some(device), _) => {
            let relation = if row.device_is_partial() { ">=" } else { "=" };
            format!("(gpu{relation}{})", units::total(device))
        }
        (None, Some((reason, _))) => format!("(gpu={})", reason.name()),
        (None, None) => String::new(),
    }
}
