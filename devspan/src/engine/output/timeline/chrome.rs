//! The syntax of Chrome's trace format.
//!
//! ```text
//! {"displayTimeUnit":"ns","traceEvents":[
//! {"ph":"M","pid":7,"tid":0,"name":"process_name","args":{"name":"train"}},
//! {"ph":"X","pid":7,"tid":1,"name":"step","cat":"host","ts":12.500,"dur":3.250}
//! ],"otherData":{"dropped":0}}
//! ```

use crate::format::json::{self, Object, Value};

/// Nanoseconds, written as the microseconds that the format wants.
pub struct Time(pub u64);

/// Text that is JSON already.
pub struct Quoted(String);

/// Writes the events of one process.
#[derive(Clone, Copy)]
pub struct Process(u64);

impl Default for Process {
    fn default() -> Self {
        Self(std::process::id().into())
    }
}

impl Process {
    pub fn begin(self, out: &mut String, name: &str) {
        out.push_str("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
        self.object(out, "M", 0, "process_name", |event| {
            event.object("args", |args| _ = args.field("name", name));
        });
    }

    pub fn name_track(self, out: &mut String, track: u64, name: &str) {
        self.event(out, "M", track, "thread_name", |event| {
            event.object("args", |args| _ = args.field("name", name));
        });
    }

    pub fn event(
        self,
        out: &mut String,
        phase: &str,
        track: u64,
        name: impl Value,
        fill: impl FnOnce(&mut Object<'_>),
    ) {
        out.push_str(",\n");
        self.object(out, phase, track, name, fill);
    }

    /// What completes the file. Viewers hide `otherData`, so a loss is also marked at `time`.
    pub fn ending(self, dropped: u64, time: u64) -> String {
        let mut out = String::new();
        if dropped > 0 {
            self.event(&mut out, "i", 0, format!("devspan dropped {dropped} records"), |event| {
                event.field("ts", Time(time)).field("s", "p");
            });
        }
        out + &format!("\n],\"otherData\":{{\"dropped\":{dropped}}}}}\n")
    }

    fn object(
        self,
        out: &mut String,
        phase: &str,
        track: u64,
        name: impl Value,
        fill: impl FnOnce(&mut Object<'_>),
    ) {
        json::object(out, |event| {
            fill(
                event
                    .field("ph", phase)
                    .field("pid", self.0)
                    .field("tid", track)
                    .field("name", name),
            );
        });
    }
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
