//! Changes that leave a line valid JSON. Random bytes seldom do, and so stop in the reader.

use fastrand::Rng;
use serde_json::{Value, json};

/// The fields that a file leaves out when they are 0, among others.
const DICTIONARY: &str = include_str!("../../dictionaries/run_file");

/// Absent when it is the turn of libFuzzer's own changes.
pub fn of_json(input: &[u8], seed: u32) -> Option<Vec<u8>> {
    let random = &mut Rng::with_seed(seed.into());
    let mut lines = Vec::from_iter(str::from_utf8(input).ok()?.lines().map(String::from));
    let at = random.choice(0..lines.len())?;
    match random.u8(..16) {
        0..4 => return None,
        4 => drop(lines.remove(at)),
        5 | 6 => lines.insert(random.usize(at..lines.len()), lines[at].clone()),
        // Further ranks, or repeats of the run.
        7 => lines.extend_from_within(..),
        _ => {
            let mut value: Value = serde_json::from_str(&lines[at]).ok()?;
            (0..random.u8(1..4)).for_each(|_| change(&mut value, random));
            // `kind` comes first in a real file, and the harness knows a header by that.
            let kind = value.as_object_mut()?.remove("kind")?;
            lines[at] = format!(r#"{{"kind":{kind},{}"#, &value.to_string()[1..]);
        }
    }
    Some((lines.join("\n") + "\n").into())
}

fn change(value: &mut Value, random: &mut Rng) {
    let goes_deeper = random.u8(..5) > 0;
    match value {
        Value::Array(items) if !items.is_empty() => {
            let at = random.usize(..items.len());
            match (goes_deeper, random.bool()) {
                (true, _) => change(&mut items[at], random),
                (false, true) => items.push(items[at].clone()),
                (false, false) => drop(items.remove(at)),
            }
        }
        Value::Object(fields) if !fields.is_empty() => {
            let name = fields.keys().nth(random.usize(..fields.len())).unwrap().clone();
            match (goes_deeper, random.u8(..4)) {
                (true, _) => change(&mut fields[&name], random),
                (false, 0) => drop(fields.remove(&name)),
                (false, 1) => drop(fields.insert(field(random), fields[&name].clone())),
                (false, _) => drop(fields.insert(field(random), number(random).into())),
            }
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::String(_) => *value = text(random).into(),
        _ if goes_deeper => *value = number(random).into(),
        _ => *value = [json!(text(random)), json!(-1e308), json!(true)][random.usize(..3)].take(),
    }
}

fn field(random: &mut Rng) -> String {
    let name = |line: &'static str| line.strip_prefix(r#"",\""#)?.strip_suffix(r#"\":""#);
    random.choice(Vec::from_iter(DICTIONARY.lines().filter_map(name))).unwrap().into()
}

fn number(random: &mut Rng) -> u64 {
    match random.u8(..4) {
        0 => random.u64(..3),
        1 => u64::MAX - random.u64(..2),
        2 => (1 << random.u32(..64)) - random.u64(..2),
        _ => random.u64(..) >> random.u32(..64),
    }
}

fn text(random: &mut Rng) -> String {
    let texts = ["", "step", "cuda:0", "NaN", "-inf", "核\u{1b}[2J\u{202e}\n;,\"", "</script>"];
    random.choice(texts).filter(|_| random.u8(..4) > 0).map_or(u128::MAX.to_string(), String::from)
}
