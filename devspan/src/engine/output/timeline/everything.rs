//! Writes each item of the timeline as it comes.

use std::io;

use super::canvas::Canvas;
use super::item::{Content, TimelineItem};
use crate::engine::output::file::OutFile;
use crate::engine::output::info::Stage;
use crate::engine::output::sink::{Item, Pause, Writer};
use crate::sys::stderr;

/// A busy loop would fill a disk in minutes, with a file that no viewer opens.
const LONGEST_FILE: u64 = 1 << 30;

#[derive(Default)]
pub struct Everything(Canvas);

impl Writer for Everything {
    type Item = TimelineItem;
    const FILE: &str = "timeline";

    fn begin(&mut self, file: &mut OutFile) -> io::Result<()> {
        self.0.begin(file);
        self.0.save(file, false)
    }

    fn write(&mut self, item: TimelineItem, file: &mut OutFile) -> io::Result<()> {
        match item.content {
            // It is drawn once, when its end is known.
            Content::Iteration(iteration) if iteration.stage == Stage::Open => {}
            _ if file.len() < LONGEST_FILE => return self.0.draw(&item, file),
            _ => self.0.dropped += item.records(),
        }
        Ok(())
    }

    fn pause(&mut self, why: Pause, dropped: u64, file: &mut OutFile) -> io::Result<()> {
        if file.len() >= LONGEST_FILE {
            let message = "the timeline has reached 1 GiB and takes no more. \
                           DEVSPAN_TRACE_SLOWEST=5 keeps only the five slowest iterations.";
            stderr::warn_once(message.into());
        }
        self.0.dropped += dropped;
        self.0.save(file, why == Pause::Close)
    }
}
