//! The syntax of Chrome's trace format. Each *trace event* has a *phase*, which says what kind of
//! event it is, and lies on a *track*, which a viewer shows as one line.
//!
//! ```text
//! {"displayTimeUnit":"ns","traceEvents":[
//! {"ph":"M","pid":7,"tid":0,"name":"process_name","args":{"name":"train"}},
//! {"ph":"X","pid":7,"tid":1,"name":"step","cat":"host","ts":12.500,"dur":3.250}
//! ],"otherData":{"dropped":0,"complete":true}}
//! ```

use crate::format::json::{self, Object, Value};
use crate::sys::PerProcess;
use crate::text::Name;

/// It comes before each event but the first, and is in none.
pub const SEPARATOR: &str = ",\n";

/// Nanoseconds, written as the microseconds that the format wants.
pub struct Time(pub u64);

/// Text that is JSON already.
pub struct Quoted(String);

/// Starts a file with the event that names the process.
pub fn begin(out: &mut String, name: &str) {
    out.push_str("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
    first_event(out, "M", 0, "process_name").object("args").field("name", name);
}

/// Starts an event that follows another. The caller adds the fields that its phase needs.
pub fn event<'a>(out: &'a mut String, phase: &str, track: u64, name: impl Value) -> Object<'a> {
    out.push_str(SEPARATOR);
    first_event(out, phase, track, name)
}

pub fn name_track(out: &mut String, track: u64, name: &str) {
    event(out, "M", track, "thread_name").object("args").field("name", name);
}

/// Adds the fields of an event that has a start and an end.
pub fn stretch(event: &mut Object<'_>, category: &str, [start, end]: [u64; 2]) {
    event.field("cat", category).field("ts", Time(start)).field("dur", Time(end - start));
}

fn first_event<'a>(out: &'a mut String, phase: &str, track: u64, name: impl Value) -> Object<'a> {
    static PID: PerProcess<u64> = PerProcess::new(|_| std::process::id().into());
    let mut event = json::object(out);
    event.field("ph", phase).field("pid", *PID).field("tid", track).field("name", name);
    event
}

/// What makes the file valid. Viewers hide `otherData`, so a loss is also marked at `time`.
/// It is unknown how much a full disk has `dropped`.
pub fn ending(dropped: Option<u64>, is_closed: bool, time: u64) -> String {
    let mut out = String::new();
    let mut mark =
        |name: &str| _ = event(&mut out, "i", 0, name).field("ts", Time(time)).field("s", "p");
    if let Some(dropped @ 1..) = dropped {
        mark(&format!("devspan dropped {dropped} records"));
    }
    if !is_closed {
        mark("devspan: the timeline is incomplete");
    }
    out.push_str("\n],\"otherData\":");
    let is_complete = is_closed && dropped == Some(0);
    json::object(&mut out).optional("dropped", dropped).field("complete", is_complete);
    out + "}\n"
}

impl Quoted {
    /// `label`, or `label[key]`.
    pub fn name(Name { label, key }: &Name) -> Self {
        let text = key.as_ref().map_or_else(|| label.to_string(), |key| format!("{label}[{key}]"));
        let mut quoted = String::new();
        text.write(&mut quoted);
        Self(quoted)
    }
}

impl Value for Quoted {
    fn write(&self, out: &mut String) {
        out.push_str(&self.0);
    }
}

impl Value for Time {
    fn write(&self, out: &mut String) {
        (self.0 / 1_000).write(out);
        out.push('.');
        out.extend([100, 10, 1].map(|unit| char::from(b'0' + (self.0 / unit % 10) as u8)));
    }
}
