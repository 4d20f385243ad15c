//! The syntax of Chrome's trace format. Each *trace event* has a *phase*, which says what kind of
//! event it is, and lies on a *track*, which a viewer shows as one line.
//!
//! ```text
//! {"displayTimeUnit":"ns","traceEvents":[
//! {"ph":"M","pid":7,"tid":0,"name":"process_name","args":{"name":"train"}},
//! {"ph":"X","pid":7,"tid":1,"name":"step","cat":"host","ts":12.500,"dur":3.250}
//! ],"otherData":{"dropped":0}}
//! ```

use std::sync::LazyLock;

use crate::format::json::{self, Object, Value};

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
    out.push_str(",\n");
    first_event(out, phase, track, name)
}

fn first_event<'a>(out: &'a mut String, phase: &str, track: u64, name: impl Value) -> Object<'a> {
    static PID: LazyLock<u64> = LazyLock::new(|| std::process::id().into());
    let mut event = json::object(out);
    event.field("ph", phase).field("pid", *PID).field("tid", track).field("name", name);
    event
}

/// What completes the file. Viewers hide `otherData`, so a loss is also marked at `time`.
pub fn ending(dropped: u64, time: u64) -> String {
    let mut out = String::new();
    if dropped > 0 {
        let name = format!("devspan dropped {dropped} records");
        event(&mut out, "i", 0, name).field("ts", Time(time)).field("s", "p");
    }
    out + &format!("\n],\"otherData\":{{\"dropped\":{dropped}}}}}\n")
}

impl Quoted {
    pub fn new(text: &str) -> Self {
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
