//! JSON that is also safe on a terminal and inside a `<script>` element.

use anyhow::Result;
use devspan::__raw::text;
use serde::Serialize;

/// Fields may be added within a version. Any other change gets a new one.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    contents: T,
}

/// What `--format json` prints.
pub fn document(contents: &impl Serialize) -> Result<String> {
    Ok(escaped(&serde_json::to_string_pretty(&Versioned { version: VERSION, contents })?) + "\n")
}

pub fn compact(value: &impl Serialize) -> Result<String> {
    Ok(escaped(&serde_json::to_string(value)?))
}

/// These characters occur only inside strings, where an escape means the same.
fn escaped(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        if c == '<' || (c != '\n' && text::steers_a_terminal(c)) {
            out += &format!("\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
    }
    out
}
