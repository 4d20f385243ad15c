//! Copies a timeline as it arrives, so that its file is valid JSON after each write.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use devspan::__raw::run_file::LONGEST_LINE;
use serde::Deserialize;

use super::output::Output;

/// It stands between two events, and never inside one.
const SEPARATOR: &[u8] = b",\n";
/// It begins the last line of a whole trace.
const CLOSING: &[u8] = b"],\"otherData\":";

#[derive(Deserialize)]
struct Event {
    ts: Option<f64>,
}

#[derive(Deserialize)]
struct OtherData {
    #[serde(default)]
    dropped: u64,
}

/// Returns how many records the process has dropped, or none if the trace is cut short.
pub fn copy(mut input: impl Read, mut output: Output, pid: u32) -> Result<Option<u64>> {
    let outcome = copy_events(&mut input, &mut output, pid);
    let closed = output.close();
    outcome.and_then(|dropped| closed.map(|()| dropped))
}

fn copy_events(input: &mut impl Read, output: &mut Output, pid: u32) -> Result<Option<u64>> {
    let (mut piece, mut held, mut time) = (vec![0; 256 << 10], Vec::new(), 0.0);
    loop {
        let count = input.read(&mut piece).context("the timeline is incomplete")?;
        if count == 0 {
            break;
        }
        held.extend(&piece[..count]);
        ensure!(held.len() <= LONGEST_LINE, "what the process sends is no timeline");
        let events = &held[..whole_events(&held)];
        if !events.is_empty() {
            time = last_event(events).and_then(|event| event.ts).map_or(time, |it| it.max(time));
            output.append(events, ending(pid, time).as_bytes())?;
            held.drain(..events.len());
        }
    }
    let other_data = last_line(held.trim_ascii_end()).strip_prefix(CLOSING);
    let other_data = other_data.and_then(|it| serde_json::from_slice(it.strip_suffix(b"}")?).ok());
    let Some(OtherData { dropped }) = other_data else { return Ok(None) };
    output.append(&held, b"")?;
    Ok(Some(dropped))
}

/// The length of `text` up to the end of its last event that is known to be whole.
fn whole_events(text: &[u8]) -> usize {
    match last_event(text) {
        Some(_) => text.len(),
        None => text.windows(SEPARATOR.len()).rposition(|it| it == SEPARATOR).unwrap_or(0),
    }
}

fn last_event(text: &[u8]) -> Option<Event> {
    serde_json::from_slice(last_line(text)).ok()
}

fn last_line(text: &[u8]) -> &[u8] {
    text.rsplit(|&byte| byte == b'\n').next().unwrap_or(text)
}

/// As the library ends a timeline that is not closed. Viewers hide `otherData`, so it has a mark too.
fn ending(pid: u32, time: f64) -> String {
    let name = "devspan: the timeline is incomplete";
    let mark =
        format!(r#"{{"ph":"i","pid":{pid},"tid":0,"name":"{name}","ts":{time:.3},"s":"p"}}"#);
    format!(",\n{mark}\n],\"otherData\":{{\"complete\":false}}}}\n")
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    const TRACE: &str = "{\"traceEvents\":[\n{\"ph\":\"M\",\"args\":{\"name\":\"核\"}},\n\
        {\"ph\":\"X\",\"name\":\"a},\\n\",\"ts\":1.500},\n{\"ph\":\"X\",\"name\":\"b\",\"ts\":7.250}\n\
        ],\"otherData\":{\"dropped\":3,\"complete\":false}}\n";

    fn copied(input: impl Read) -> (Option<u64>, String) {
        let file = tempfile::NamedTempFile::new().unwrap();
        let dropped = copy(input, Output::check(file.path()).unwrap(), 7).unwrap();
        (dropped, std::fs::read_to_string(file.path()).unwrap())
    }

    #[test]
    fn a_trace_is_copied_exactly_wherever_its_pieces_end() {
        for at in 0..TRACE.len() {
            let (first, second) = TRACE.as_bytes().split_at(at);
            assert_eq!(copied(first.chain(second)), (Some(3), TRACE.into()), "{at}");
        }
    }

    #[test]
    fn a_trace_that_is_cut_anywhere_after_its_first_event_is_valid_and_marked() {
        for at in TRACE.find(",\n").unwrap() + 2..TRACE.len() - 1 {
            let (dropped, text) = copied(&TRACE.as_bytes()[..at]);
            let trace: Value = serde_json::from_str(&text).expect(&text);
            let mark = trace["traceEvents"].as_array().unwrap().last().unwrap();
            assert_eq!(mark["name"], "devspan: the timeline is incomplete");
            assert_eq!((dropped, &trace["otherData"]["complete"]), (None, &false.into()));
        }
    }
}
