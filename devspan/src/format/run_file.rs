//! The lines of a run file. docs/files.md is the specification, and a promise.
//!
//! ```text
//! {"kind":"header","format":"devspan-run","version":1,"command":["train"],"host":"n1",…}
//! {"kind":"iteration","iteration":0,"wall":900,"paths":[{"label":"step"}],"parts":[{"path":0,…}]}
//! ```
//!
//! Each function appends one whole line of at most [`LONGEST_LINE`] bytes.

use alloc::string::String;
use alloc::vec::Vec;

use super::json::{self, Object};
use crate::summary::{Activity, OpenCall, Scalars, Stats, estimated, keep_oldest, narrow};
use crate::summary::{Measures, Path, RawEvent, RawLag, RawScalars, RawSummary, Reason};

pub const FORMAT: &str = "devspan-run";
pub const VERSION: u64 = 1;
/// In bytes, without the line end.
pub const LONGEST_LINE: usize = 16 << 20;

/// The header keeps this many bytes of arguments. Escapes can make them six times as long.
const LONGEST_COMMAND: usize = 64 << 10;
/// Of a host's, a job's or a device's name, in characters.
const LONGEST_NAME: usize = 256;
const MOST_DEVICES: usize = 1_024;
const MOST_OPEN_PER_LABEL: usize = 16;

/// Who wrote a file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub command: Vec<String>,
    pub host: String,
    pub pid: u64,
    pub rank: Option<u64>,
    pub world_size: Option<u64>,
    pub job: Option<String>,
    pub file_number: Option<u64>,
    pub start_unix_ms: u64,
    pub devices: Vec<String>,
    /// The file is complete only if its last line is an `end` line.
    pub marks_end: bool,
}

/// What a line says about an iteration besides its summary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    /// Tells profilers of one name apart. The global profiler has 0.
    pub profiler_id: u64,
    pub is_warmup: bool,
    /// The iteration was still open. A later line of that profiler and number replaces this one.
    pub is_unfinished: bool,
}

pub fn write_header(out: &mut String, header: &Header) {
    let mut room = LONGEST_COMMAND;
    let fitting = header.command.iter().take_while(|argument| {
        room = room.saturating_sub(argument.len() + 1);
        room > 0
    });
    line(out, "header")
        .field("format", FORMAT)
        .field("version", VERSION)
        .field("command", &header.command[..fitting.count()])
        .field("host", shortened(&header.host))
        .field("pid", header.pid)
        .optional("rank", header.rank)
        .optional("world_size", header.world_size)
        .optional("job", header.job.as_deref().map(shortened))
        .optional("file_number", header.file_number)
        .nonzero("marks_end", header.marks_end)
        .field("start_unix_ms", header.start_unix_ms)
        .objects("devices", header.devices.iter().take(MOST_DEVICES), |device, name| {
            device.field("name", shortened(name));
        });
}

/// For a device that the header does not list.
pub fn write_device(out: &mut String, name: &str) {
    line(out, "device").field("name", shortened(name));
}

/// Why lines are missing.
#[derive(Clone, Copy)]
pub enum Dropped {
    SlowDisk,
    TooLong,
}

pub fn write_dropped(out: &mut String, iterations: u64, why: Dropped) {
    let reason = match why {
        Dropped::SlowDisk => "slow_disk",
        Dropped::TooLong => "too_long",
    };
    line(out, "dropped").field("iterations", iterations).field("reason", reason);
}

pub const END: &str = "{\"kind\":\"end\"}\n";
/// Takes back the `end` of a flush.
pub const RESUMED: &str = "{\"kind\":\"resumed\"}\n";

/// Writes nothing if the line would be too long. The error is the length that it would have.
pub fn write_iteration(
    out: &mut String,
    summary: &RawSummary,
    standing: Standing,
) -> Result<(), usize> {
    let start = out.len();
    let is_sampled = summary.parts.iter().any(|part| part.measures.details.weight.passed_over > 0);
    let scaled = is_sampled.then(|| estimated(summary.clone()));
    let parts = scaled.as_ref().unwrap_or(summary).parts.iter().zip(&summary.parts);
    let mut object = line(out, if standing.is_unfinished { "unfinished" } else { "iteration" });
    object
        .field("iteration", summary.iteration)
        .optional("profiler", summary.profiler.as_deref())
        .nonzero("profiler_id", standing.profiler_id)
        .nonzero("window", summary.is_window)
        .nonzero("warmup", standing.is_warmup)
        .optional("totals_of", summary.totals_of)
        .field("wall", narrow(summary.wall.as_nanos()))
        .nonzero("stream_time", narrow(summary.stream_time.as_nanos()))
        .nonzero("threads", u64::from(summary.threads))
        .objects("paths", &summary.paths, path)
        .objects("parts", parts, |object, (part, measured)| {
            object.field("path", part.path as u64).optional("stream", part.stream.as_deref());
            measures(object, &part.measures);
            sample(object, &part.measures, &measured.measures);
        })
        .objects("events", &summary.events.0, |object, (name, it)| event(object, name, &it.0));
    activity(&mut object, summary.activity.as_deref());
    open_calls(&mut object, &summary.open);
    drop(object);
    let length = out.len() - start - "\n".len();
    if length > LONGEST_LINE {
        out.truncate(start);
        return Err(length);
    }
    Ok(())
}

fn line<'a>(out: &'a mut String, kind: &str) -> Object<'a> {
    let mut line = json::line(out);
    line.field("kind", kind);
    line
}

fn shortened(name: &str) -> &str {
    name.char_indices().nth(LONGEST_NAME).map_or(name, |(end, _)| &name[..end])
}

fn path(object: &mut Object<'_>, path: &Path) {
    object
        .field("label", &*path.name.label)
        .optional("key", path.name.key.as_deref())
        .optional("parent", path.parent.map(|parent| parent as u64))
        .nonzero("interval", path.is_interval)
        .optional("stride", (path.stride > 1).then_some(u64::from(path.stride)));
}

fn measures(object: &mut Object<'_>, measures: &Measures) {
    let details = &*measures.details;
    object.nonzero("calls", measures.calls);
    for (name, times) in clocks(measures) {
        stats(&mut object.object(name), times);
    }
    object.objects("slowest", measures.slowest.calls(), |object, call| {
        object.field("length", call.0.length).field("ended_unix_ms", call.0.ended_unix_ms);
        object.optional("tag", call.tag());
    });
    object.nonzero("cancelled", details.cancelled).nonzero("asked", details.asked);
    for (reason, calls) in Reason::ALL.into_iter().zip(details.lost) {
        object.nonzero(reason.name(), calls);
    }
    object.nonzero("synchronised", details.synchronised);
    if details.lag != RawLag::default() {
        lag(&mut object.object("lag"), &details.lag);
    }
    let [bytes, flops, items] = details.work;
    object.nonzero("bytes", bytes).nonzero("flops", flops).nonzero("items", items);
    device_work(object, details.device_work);
    object.nonzero("overhead", measures.overhead).nonzero("earlier", details.earlier.time);
    object.nonzero("earlier_calls", details.earlier.calls);
    object.nonzero("in_warmup", details.earlier.in_warmup);
    if details.cpu.calls > 0 {
        object.object("cpu").field("calls", details.cpu.calls).nonzero("time", details.cpu.time);
    }
    let jobs = Vec::from_iter(details.jobs.times());
    object.optional("jobs", Some(&jobs[..]).filter(|jobs| !jobs.is_empty()));
    activity(object, details.activity.as_deref());
}

fn open_calls(object: &mut Object<'_>, calls: &[OpenCall]) {
    let mut calls = calls.to_vec();
    keep_oldest(&mut calls, MOST_OPEN_PER_LABEL);
    object.objects("open", &calls, |object, call| {
        object.field("label", call.label()).optional("key", call.key());
        object.optional("tag", call.tag()).field("age", call.0.age);
        object.nonzero("unlisted", call.unlisted());
    });
}

fn activity(object: &mut Object<'_>, activity: Option<&Activity>) {
    let Some(Activity(raw)) = activity else { return };
    let mut object = object.object("activity");
    for (name, sum) in { raw.sums }.fields() {
        object.nonzero(name, *sum);
    }
    object.nonzero("devices", raw.devices).nonzero("peak", raw.peak);
    object.objects("waits", &raw.waits, |wait, (call, time)| {
        wait.field("call", &**call).field("time", time);
    });
    object.objects("own_kernels", &raw.own_kernels, |kernel, (name, time)| {
        stats(&mut kernel.field("name", &**name).object("time"), time);
    });
}

/// Writes the weight of a part's timed calls. If the estimate has changed their figures, the
/// `measured` ones follow too, so that a reader can estimate anew over many iterations.
fn sample(object: &mut Object<'_>, scaled: &Measures, measured: &Measures) {
    let weight = measured.details.weight;
    object.nonzero("passed_over", weight.passed_over).nonzero("recursive", weight.recursive);
    if core::ptr::eq(scaled, measured) || scaled.all_stats().eq(measured.all_stats()) {
        return;
    }
    let object = &mut object.object("measured");
    for (name, Stats(raw)) in clocks(measured) {
        let mut times = object.object(name);
        times.nonzero("total", raw.total).nonzero("self", raw.self_time);
        times.nonzero("self_estimate", raw.self_is_estimate);
    }
    device_work(object, measured.details.device_work);
}

/// The times on each clock that has any, with the name of their field.
fn clocks(measures: &Measures) -> impl Iterator<Item = (&'static str, &Stats)> {
    let Measures { host, details, .. } = measures;
    let all = [("host", host), ("device", &details.device), ("busy", &details.busy)];
    all.into_iter().filter_map(|(name, times)| Some((name, times.as_ref()?)))
}

fn device_work(object: &mut Object<'_>, [bytes, flops, items]: [u128; 3]) {
    object.nonzero("device_bytes", bytes).nonzero("device_flops", flops);
    object.nonzero("device_items", items);
}

/// Sums that do not fit into their fields are repeated in full under `wide`.
fn wide(object: &mut Object<'_>, sums: &[u128]) {
    object.optional("wide", sums.iter().any(|&sum| sum > u64::MAX.into()).then_some(sums));
}

fn stats(object: &mut Object<'_>, Stats(raw): &Stats) {
    object
        .field("count", raw.count)
        .nonzero("total", narrow(raw.total))
        .optional("sum", (raw.sum != raw.total).then_some(narrow(raw.sum)))
        .nonzero("self", narrow(raw.self_time))
        .nonzero("min", raw.min)
        .nonzero("max", raw.max)
        .nonzero("estimate", raw.is_estimate)
        .nonzero("self_estimate", raw.self_is_estimate)
        .field("histogram", &raw.histogram.buckets()[..]);
    wide(object, &[raw.total, raw.sum, raw.self_time]);
}

fn lag(object: &mut Object<'_>, lag: &RawLag) {
    let [queued, drained, in_step] = lag.votes;
    object.nonzero("calls", lag.calls);
    object.nonzero("at_start", narrow(lag.at_start)).nonzero("at_end", narrow(lag.at_end));
    object.nonzero("queued", queued).nonzero("drained", drained).nonzero("in_step", in_step);
    let [queued, drained, in_step] = lag.voted_time;
    object.nonzero("queued_time", narrow(queued)).nonzero("drained_time", narrow(drained));
    object.nonzero("in_step_time", narrow(in_step));
    wide(object, &[lag.at_start, lag.at_end, queued, drained, in_step]);
}

fn event(object: &mut Object<'_>, name: &str, event: &RawEvent) {
    object.field("name", name).nonzero("count", event.count);
    if let Some(durations) = &event.durations {
        stats(&mut object.object("durations"), durations);
    }
    if let Some(Scalars(RawScalars { count, sum, min, max, last })) = event.scalars {
        let mut scalars = object.object("scalars");
        scalars.field("count", count).field("sum", sum);
        scalars.field("min", min).field("max", max).field("last", last);
    }
}
