//! Parses single calls: the slowest of a part, and the open ones of a line.

use std::sync::Arc;

use devspan::__raw::{Name, RawCall, RawOpenCall, Slowest};
use serde::Deserialize;

mostly_optional!(Call {
    length: u64, ended_unix_ms: u64;
    tag: Option<String>,
});

mostly_optional!(OpenCall {
    label: String, age: u64;
    key, tag: Option<String>,
    unlisted: u64,
});

pub fn slowest(calls: Vec<Call>) -> Slowest {
    let mut slowest = Slowest::NONE;
    for Call { length, ended_unix_ms, tag } in calls {
        slowest.add(RawCall { length, ended_unix_ms, tag: tag.map(Arc::new) });
    }
    slowest
}

impl From<OpenCall> for devspan::OpenCall {
    fn from(OpenCall { label, age, key, tag, unlisted }: OpenCall) -> Self {
        let name = Name { label: label.into(), key: key.map(Arc::from) };
        Self(RawOpenCall { name, tag: tag.map(Arc::new), age, unlisted })
    }
}
