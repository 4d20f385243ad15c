//! `[PROFILE] kernel=41.2us(gpu=1.23s) commit=45.6ms #7`

use alloc::format;
use alloc::string::String;

use super::{text, units};
use crate::summary::Summary;
use crate::summary::row::Row;

impl Summary {
    /// The summary in one line: `prefix kernel=41.2us(gpu=1.23s) commit=45.6ms #7`.
    ///
    /// `gpu>=1.23s` is the total of only some of the calls, and `gpu=pending` says why there is
    /// none. `~` marks an estimate. Events follow as `loss:0.250`, `load:12.0ms` or `retry:3x`.
    pub fn line(&self, prefix: &str) -> String {
        let mut line = String::from(prefix);
        if !line.is_empty() {
            line.push(' ');
        }
        for row in self.rows() {
            let host = row.host().map_or("-".into(), units::total);
            let relation = if row.measures.host_is_partial() { ">=" } else { "=" };
            line += &format!("{}{relation}{host}{} ", text::name(&row.name), device(row));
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
