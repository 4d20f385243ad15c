//! Keeps a JSON file valid at every moment, although its closing brackets, the *ending*, must come
//! last.
//!
//! If the process is killed, the system can cut a write short at the end of any page. So the file
//! is grown ahead with blanks, and the ending stands after those. Records are written over the
//! blanks, and none lies across two pages:
//!
//! ```text
//! [record][record]   |[record][record] |[record]          |          ending]
//! ```
//!
//! One moment is unsafe. Moving the ending takes two writes, and a kill between them leaves it in
//! the file twice.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

pub const PAGE: usize = 4_096;
/// The file grows by an eighth at a time, within these bounds.
const LEAST_GROWTH: u64 = 64 << 10;
const MOST_GROWTH: u64 = 16 << 20;

/// The parts of such a file, in bytes.
#[derive(Default)]
pub struct Padded {
    pub records: u64,
    size: u64,
    /// At most a page.
    ending: String,
}

/// The text that makes a file valid.
#[derive(Clone, Copy)]
pub struct Endings<'a> {
    pub usual: &'a str,
    /// Takes its place when the disk is full.
    pub if_cut: &'a str,
}

impl Padded {
    /// Adds `text`, in which each record but the file's first starts with `separator`. If the disk
    /// is full it keeps the records that fit.
    pub fn write(
        &mut self,
        file: &File,
        text: &str,
        separator: &str,
        endings: Endings<'_>,
    ) -> io::Result<()> {
        let Endings { usual: ending, if_cut } = endings;
        let text = &paginated(text, separator, self.records);
        let longest = ending.len().max(if_cut.len()).max(self.ending.len());
        let needed = self.records + (text.len() + longest) as u64;
        if self.size == 0 {
            // Nothing can be put after the ending of a file that has no beginning.
            let first = text.find(separator).unwrap_or(text.len());
            put(file, 0, &[&text[..first], ending].concat())
                .inspect_err(|_| _ = file.set_len(0))?;
            (self.records, self.size) = (first as u64, (first + ending.len()) as u64);
            self.ending = ending.into();
            return self.write(file, &text[first..], separator, endings);
        }
        let grown = if needed > self.size { self.grow(file, needed) } else { Ok(()) };
        let (text, ending) = match grown {
            Ok(()) => (&text[..], ending),
            Err(_) => {
                let room = ((self.size - self.records) as usize)
                    .checked_sub(if_cut.len().max(self.ending.len()));
                let Some(room) = room else { return grown };
                let starts = text.match_indices(separator).map(|(at, _)| at);
                (&text[..starts.take_while(|&at| at <= room).last().unwrap_or(0)], if_cut)
            }
        };
        put(file, self.records, text)?;
        self.records += text.len() as u64;
        if ending != self.ending {
            let width = ending.len().max(self.ending.len());
            put(file, self.size - width as u64, &(" ".repeat(width - ending.len()) + ending))?;
            ending.clone_into(&mut self.ending);
        }
        grown
    }

    /// Takes out the blanks before the ending.
    pub fn trim(&mut self, file: &File) -> io::Result<()> {
        put(file, self.records, &self.ending)?;
        self.size = self.records + self.ending.len() as u64;
        file.set_len(self.size)
    }

    /// Adds blanks, as many as the disk takes, and moves the ending behind them.
    fn grow(&mut self, file: &File, needed: u64) -> io::Result<()> {
        let growth = (self.size / 8).clamp(LEAST_GROWTH, MOST_GROWTH);
        let wanted = (needed + growth).next_multiple_of(PAGE as u64);
        let blanks = " ".repeat(LEAST_GROWTH as usize);
        let mut starts = (self.size..wanted).step_by(blanks.len());
        let filled = starts
            .try_for_each(|at| put(file, at, &blanks[..blanks.len().min((wanted - at) as usize)]));
        let (size, length) = (file.metadata()?.len().clamp(self.size, wanted), self.ending.len());
        if size >= self.size + length as u64 {
            put(file, size - length as u64, &self.ending)?;
            put(file, self.size - length as u64, &blanks[..length])?;
            self.size = size;
        }
        filled.or_else(|error| if self.size >= needed { Ok(()) } else { Err(error) })
    }
}

/// `text` as it is to be written at `offset`, with blanks wherever a record would cross two pages.
fn paginated(mut text: &str, separator: &str, offset: u64) -> String {
    let mut out = String::with_capacity(text.len() + text.len() / 16);
    loop {
        let room = PAGE - ((offset + out.len() as u64) % PAGE as u64) as usize;
        if text.len() <= room {
            return out + text;
        }
        let starts_at = |&at: &usize| text.as_bytes()[at..].starts_with(separator.as_bytes());
        let fitting = (1..=room).rev().find(starts_at);
        // A record that is longer than a page cannot be kept safe.
        let too_long =
            || (room == PAGE).then(|| (room..text.len()).find(starts_at).unwrap_or(text.len()));
        let (now, rest) = text.split_at(fitting.or_else(too_long).unwrap_or(0));
        out += now;
        out.extend(std::iter::repeat_n(' ', room.saturating_sub(now.len())));
        text = rest;
    }
}

fn put(mut file: &File, at: u64, text: &str) -> io::Result<()> {
    file.seek(SeekFrom::Start(at))?;
    file.write_all(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_record_that_fits_a_page_crosses_two() {
        let record = |number: usize| format!(",\n<{}>", "核".repeat(number * 37 % 1_500));
        let text: String = (0..500).map(record).collect();
        for offset in [0, 1, 4_000, 4_095, 8_192] {
            let padded = paginated(&text, ",\n", offset as u64);
            assert_eq!(padded.replace(' ', ""), text);
            for ((start, _), (end, _)) in padded.match_indices(',').zip(padded.match_indices('>')) {
                assert!(end - start >= PAGE || (offset + start) / PAGE == (offset + end) / PAGE);
            }
        }
    }
}
