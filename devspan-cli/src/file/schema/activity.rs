//! Parses `activity`: what a GPU did, for a part or for a whole iteration. The names of its sums
//! come from the library's `ActivitySums`, so it is read field by field.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use devspan::__raw::{ActivitySums, RawActivity};
use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::stats::Stats;

pub struct Activity(pub Box<devspan::Activity>);

#[derive(Deserialize)]
struct Wait {
    call: String,
    time: u64,
}

#[derive(Deserialize)]
struct Kernel {
    name: String,
    time: Stats,
}

impl<'de> Deserialize<'de> for Activity {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Fields)
    }
}

struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = Activity;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut fields: M) -> Result<Activity, M::Error> {
        let (mut raw, mut seen) = (RawActivity::default(), Vec::new());
        while let Some(field) = fields.next_key::<String>()? {
            match field.as_str() {
                "devices" => raw.devices = fields.next_value()?,
                "peak" => raw.peak = fields.next_value()?,
                "waits" => {
                    let entry = |Wait { call, time }| (call, time);
                    raw.waits = by_name(fields.next_value()?, entry, "a wait")?;
                }
                "own_kernels" => {
                    let entry = |Kernel { name, time }| (name, devspan::Stats(time.0));
                    raw.own_kernels = by_name(fields.next_value()?, entry, "a kernel")?;
                }
                name => match raw.sums.fields().find(|sum| sum.0 == name) {
                    Some((_, sum)) => *sum = fields.next_value()?,
                    None => {
                        fields.next_value::<IgnoredAny>()?;
                        continue;
                    }
                },
            }
            if seen.contains(&field) {
                return Err(Error::custom(format!("duplicate field `{field}`")));
            }
            seen.push(field);
        }
        if !parts_fit(&raw.sums) {
            return Err(Error::custom("an overlap is longer than the time that it is a part of"));
        }
        Ok(Activity(Box::new(devspan::Activity(raw))))
    }
}

fn by_name<T, V, E: Error>(
    items: Vec<T>,
    entry: impl Fn(T) -> (String, V),
    what: &str,
) -> Result<BTreeMap<Arc<str>, V>, E> {
    let mut all = BTreeMap::new();
    for (name, value) in items.into_iter().map(entry) {
        if all.insert(name.into(), value).is_some() {
            return Err(E::custom(format!("{what} is there twice")));
        }
    }
    Ok(all)
}

fn parts_fit(sums: &ActivitySums) -> bool {
    sums.in_other_paths.max(sums.in_other_iterations).max(sums.in_either) <= sums.active
        && sums.communication_overlapped <= sums.communication
}
