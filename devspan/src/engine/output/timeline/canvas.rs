//! A *canvas* draws the timeline's items as trace events. It gives a track to each thread, to each
//! row of a stream and to each profiler's iterations, and names the track when it is first used.

use std::io;

use super::chrome::{self, Quoted, Time, stretch};
use super::item::{Author, Content, Execution, Item, Note, Placement, Shape, Slice, new_id};
use super::item::{Detail, DriverCall, GpuWork};
use super::open::OpenSlices;
use super::rows::{Block, Rows};
use super::work::WorkTracks;
use crate::engine::model::{CallId, Kin, NodeId, StreamId};
use crate::engine::output::file::OutFile;
use crate::engine::output::info::{IterationInfo, ProfilerInfo, Stage};
use crate::engine::output::padded::Endings;
use crate::engine::output::sink::{Pause, Payload, Writer};
use crate::engine::output::time_axis::Mapping;
use crate::format::json::Object;
use crate::summary::Record;
use crate::sys::{QuickMap, lock, settings, stderr};
use crate::text;

/// Two anchors can disagree by their round trips and their drift. A larger overlap is real.
const ANCHOR_ERROR_NANOS: u64 = 100_000;
/// A table that reaches its limit starts again. The file stays valid, with some tracks twice.
const MOST_REMEMBERED: usize = 65_536;
const MOST_STREAMS: usize = 256;
/// A busy loop would fill a disk in minutes, with a file that no viewer opens.
const LONGEST_FILE: u64 = 1 << 30;

#[derive(Default)]
pub struct Canvas {
    labels: Labels,
    named_threads: QuickMap<u64, ()>,
    /// By profiler.
    iteration_tracks: QuickMap<(u64, &'static str), u64>,
    streams: QuickMap<StreamKey, StreamRows>,
    work_tracks: WorkTracks,
    open_slices: OpenSlices,
    async_slices: u64,
    /// The end of the latest slice.
    latest: u64,
    /// The records that are missing from the file.
    pub dropped: u64,
}

/// By profiler and node.
type Labels = QuickMap<(u64, NodeId), Quoted>;

#[derive(PartialEq, Eq, Hash)]
struct StreamKey {
    profiler: u64,
    thread: u64,
    stream: Option<StreamId>,
    is_aligned: bool,
}

#[derive(Default)]
struct StreamRows {
    rows: Rows,
    tracks: Vec<u64>,
}

impl Canvas {
    pub fn open(&self, file: &mut OutFile) {
        let program = std::env::current_exe().unwrap_or_default();
        let mut name = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        name.extend(settings::rank().map(|rank| format!(" (rank {rank})")));
        chrome::begin(&mut file.text, &name);
    }

    pub fn draw(&mut self, item: &Item, file: &mut OutFile) -> io::Result<()> {
        let out = &mut file.text;
        match &item.content {
            Content::Slices(author, page, details) => {
                self.name_thread(out, author);
                let mut details = details.iter().peekable();
                for (at, slice) in page.0.iter().enumerate() {
                    let detail = details.next_if(|(own, _)| *own == at).map(|(_, detail)| detail);
                    self.slice(out, author, slice, detail, &item.mapping);
                }
            }
            Content::Execution(execution) => self.execution(out, execution, item),
            Content::DriverCall(call) => self.driver_call(out, call, &item.mapping),
            Content::GpuWork(work) => self.gpu_work(out, work, item),
            Content::Note(note) => self.note(out, note, &item.mapping),
            Content::Open(calls, now) => self.open_slices.replace(calls, *now, item),
            Content::Iteration(iteration) => self.iteration(out, iteration, item),
        }
        if file.is_worth_a_write() { self.save(file, false) } else { Ok(()) }
    }

    /// Leaves a valid file behind. A pipe can only be ended once, by the last call.
    pub fn save(&self, file: &mut OutFile, is_last: bool) -> io::Result<()> {
        let ending =
            self.open_slices.ending_in(&chrome::ending(Some(self.dropped), is_last, self.latest));
        let if_cut = &chrome::ending(None, false, self.latest);
        file.write_before(Endings { usual: &ending, if_cut }, chrome::SEPARATOR, is_last)
    }

    fn name_thread(&mut self, out: &mut String, author: &Author) {
        make_room(&mut self.named_threads, MOST_REMEMBERED);
        if self.named_threads.insert(author.track, ()).is_none() {
            let name = if author.thread_name.is_empty() { "thread" } else { &author.thread_name };
            name_track(out, author.track, name, &author.profiler);
        }
    }

    fn slice(
        &mut self,
        out: &mut String,
        author: &Author,
        slice: &Slice,
        detail: Option<&Detail>,
        mapping: &Mapping,
    ) {
        let [start, end] = slice.ticks.map(|tick| mapping.time_of(tick));
        let end = end.max(start);
        self.latest = self.latest.max(end);
        let category = match slice.shape {
            Shape::Visit => return,
            Shape::Span | Shape::Overlapping => "host",
            Shape::Poll => "poll",
            Shape::Future | Shape::CancelledFuture => "future",
            Shape::Interval => "interval",
        };
        let name = label(&mut self.labels, &author.profiler, slice.node);
        let tag = detail.and_then(|detail| detail.tag.as_deref());
        if matches!(slice.shape, Shape::Span | Shape::Poll) {
            let event = &mut chrome::event(out, "X", author.track, name);
            stretch(event, category, [start, end]);
            arrow(event, "flow_out", slice.flow);
            if let Some(tag) = tag {
                event.object("args").field("tag", tag);
            }
            return;
        }
        // Viewers nest the slices that have one ID, and give the others rows of their own.
        let kin = detail.map(|detail| detail.kin).filter(|_| category == "future");
        self.async_slices += 1;
        let id = format!("{:#x}", kin.map_or(self.async_slices, |kin| kin.line.0));
        for (phase, time) in [("b", start), ("e", end)] {
            let event = &mut chrome::event(out, phase, author.track, name);
            event.field("cat", category).field("ts", Time(time)).object("id2").field("local", &id);
            if phase == "b" {
                arrow(event, "flow_out", slice.flow);
                let hex = |id: CallId| (id != CallId::NONE).then(|| format!("{:#x}", id.0));
                let Kin { own, parent, .. } = kin.unwrap_or_default();
                if kin.is_some() || tag.is_some() {
                    let mut args = event.object("args");
                    args.optional("tag", tag)
                        .optional("call", hex(own))
                        .optional("parent", hex(parent));
                }
            } else if slice.shape == Shape::CancelledFuture {
                event.object("args").field("cancelled", true);
            }
        }
    }

    fn execution(&mut self, out: &mut String, execution: &Execution, item: &Item) {
        let Item { profiler, mapping, .. } = item;
        let Execution { place, thread, started, recorded, flow, placement, length } = *execution;
        let launched = mapping.time_of(started);
        let end_of = |start: u64| start.saturating_add(length);
        let (start, into_graph) = match placement {
            Placement::Lag(lag) => (launched.saturating_add_signed(lag), [0, 0]),
            Placement::InGraph(at) => (launched.saturating_add(at), [at, end_of(at)]),
            Placement::Unknown => (launched, [0, 0]),
        };
        let order = [0, 1].map(|end| (mapping.time_of(recorded[end]), into_graph[end]));
        let block = Block { order, time: [start, end_of(start)] };

        let is_aligned = matches!(placement, Placement::Lag(_));
        let key = StreamKey { profiler: profiler.id, thread, stream: place.stream, is_aligned };
        if !self.streams.contains_key(&key) {
            make_room(&mut self.streams, MOST_STREAMS);
        }
        let StreamRows { rows, tracks } = self.streams.entry(key).or_default();
        let leeway = if is_aligned { ANCHOR_ERROR_NANOS } else { u64::MAX };
        // Viewers refuse an arrow that does not point forwards.
        let Some((row, time)) = rows.place(block, launched.saturating_add(1), leeway) else {
            self.dropped += 1;
            return;
        };
        while tracks.len() <= row {
            let stream = place.stream.map(|id| lock(&profiler.tree).stream(id).to_string());
            let mut name = stream.unwrap_or_default();
            name.extend((!is_aligned).then_some(", earliest possible starts"));
            name.extend((!tracks.is_empty()).then(|| format!(", row {}", tracks.len() + 1)));
            tracks.push(new_track(out, &name, profiler));
        }

        self.latest = self.latest.max(time[1]);
        let event = &mut chrome::event(
            out,
            "X",
            tracks[row],
            label(&mut self.labels, profiler, place.node),
        );
        stretch(event, "device", time);
        arrow(event, "flow_in", flow);
        if time[1] - time[0] != length {
            event.object("args").field("measured_ns", length);
        }
    }

    fn driver_call(&mut self, out: &mut String, call: &DriverCall, mapping: &Mapping) {
        self.name_thread(out, &call.author);
        let [start, end] = call.ticks.map(|tick| mapping.time_of(tick));
        let event = &mut chrome::event(out, "X", call.author.track, &*call.name);
        stretch(event, "driver", [start, end.max(start)]);
        arrow(event, "flow_out", call.flow);
    }

    fn gpu_work(&mut self, out: &mut String, work: &GpuWork, item: &Item) {
        let add_track = |name: String| {
            let track = new_id();
            chrome::name_track(out, track, &name);
            track
        };
        let Some((track, time)) = self.work_tracks.place(work, &item.mapping, add_track) else {
            return self.dropped += 1;
        };
        self.latest = self.latest.max(time[1]);
        let short =
            if work.bytes == 0 { text::kernel::short(&work.name) } else { work.name.to_string() };
        let event = &mut chrome::event(out, "X", track, &short);
        stretch(event, "work", time);
        arrow(event, "flow_in", work.flow);
        let mut args = event.object("args");
        args.field("in", label(&mut self.labels, &item.profiler, work.node));
        args.nonzero("bytes", work.bytes)
            .optional("kernel", (*short != *work.name).then_some(&*work.name));
    }

    fn note(&mut self, out: &mut String, note: &Note, mapping: &Mapping) {
        let Note { author, tick, name, record } = note;
        let time = Time(mapping.time_of(*tick));
        self.name_thread(out, author);
        if let Record::Scalar(value) = record
            && value.is_finite()
        {
            let mut event = chrome::event(out, "C", author.track, title(name, &author.profiler));
            event.field("cat", "event").field("ts", time).object("args").field("value", value);
            return;
        }
        // A duration is a mark too: nothing says when that time passed.
        let mut event = chrome::event(out, "i", author.track, &**name);
        event.field("cat", "event").field("ts", time).field("s", "t");
        match record {
            Record::Event => {}
            Record::Duration(it) => _ = event.object("args").field("duration_ns", it.as_nanos()),
            Record::Scalar(value) => _ = event.object("args").field("value", value),
        }
    }

    fn iteration(&mut self, out: &mut String, iteration: &IterationInfo, item: &Item) {
        make_room(&mut self.iteration_tracks, MOST_REMEMBERED);
        let noun = if iteration.is_window { "window" } else { "iteration" };
        let track = self.iteration_tracks.entry((item.profiler.id, noun));
        let track = *track.or_insert_with(|| new_track(out, &format!("{noun}s"), &item.profiler));
        let [start, end] = iteration.ticks.map(|tick| item.mapping.time_of(tick));
        let event = &mut chrome::event(out, "X", track, format!("{noun} {}", iteration.number));
        stretch(event, noun, [start, end.max(start)]);
        let mut args = event.object("args");
        args.field(noun, iteration.number).nonzero("warmup", iteration.is_warmup);
        args.nonzero("unfinished", iteration.stage != Stage::Finished);
    }
}

/// Without a flight recorder, the canvas itself is the writer, and draws each item as it arrives.
impl Writer<Item> for Canvas {
    fn begin(&mut self, file: &mut OutFile) -> io::Result<()> {
        self.open(file);
        self.save(file, false)
    }

    fn write(&mut self, item: Item, file: &mut OutFile) -> io::Result<()> {
        match item.content {
            // It is drawn once, when its end is known.
            Content::Iteration(iteration) if iteration.stage == Stage::Open => {}
            _ if file.len < LONGEST_FILE => return self.draw(&item, file),
            _ => self.dropped += item.records(),
        }
        Ok(())
    }

    fn pause(&mut self, why: Pause, dropped: u64, file: &mut OutFile) -> io::Result<()> {
        if file.len >= LONGEST_FILE {
            let message = "the timeline has reached 1 GiB and takes no more. \
                           DEVSPAN_TRACE_SLOWEST=5 keeps only the five slowest iterations.";
            stderr::warn_once(message.into());
        }
        self.dropped += dropped;
        self.save(file, why == Pause::Close)
    }
}

fn label<'a>(labels: &'a mut Labels, profiler: &ProfilerInfo, node: NodeId) -> &'a Quoted {
    make_room(labels, 4 * MOST_REMEMBERED);
    labels
        .entry((profiler.id, node))
        .or_insert_with(|| Quoted::name(lock(&profiler.tree).name_at(node)))
}

fn make_room<K, V>(table: &mut QuickMap<K, V>, most: usize) {
    if table.len() >= most {
        table.clear();
    }
}

fn new_track(out: &mut String, name: &str, profiler: &ProfilerInfo) -> u64 {
    let track = new_id();
    name_track(out, track, name, profiler);
    track
}

fn name_track(out: &mut String, track: u64, name: &str, profiler: &ProfilerInfo) {
    chrome::name_track(out, track, &title(name, profiler));
}

fn title(name: &str, profiler: &ProfilerInfo) -> String {
    profiler.name.as_ref().map_or_else(|| name.into(), |profiler| format!("{name} ({profiler})"))
}

fn arrow(event: &mut Object<'_>, end: &'static str, flow: u64) {
    if flow != 0 {
        event.field("bind_id", format!("{flow:#x}")).field(end, true);
    }
}
