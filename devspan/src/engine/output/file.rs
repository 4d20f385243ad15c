//! An open output file, which only ever grows by whole *records*: lines or trace events.
//!
//! Its *ending* is the text after the last record that makes the file valid as it stands. The next
//! write of records replaces it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use super::destination::Destination;
use super::os;
use super::padded::{Endings, Padded};
use crate::sys::lines;

/// The size of one write. Each is a sign of life to whoever waits for a flush.
const PIECE: usize = 64 << 10;
const NAP: Duration = Duration::from_millis(2);

pub struct OutFile {
    /// Whole records that are yet to be written.
    pub text: String,
    file: File,
    /// Absent for a pipe, a terminal and the like.
    path: Option<PathBuf>,
    /// The bytes of whole records in the file.
    pub len: u64,
    ending: String,
    padded: Padded,
    /// It is an attached command's socket. A write that times out is then an error, and is not
    /// tried again.
    pub is_a_guest: bool,
    writes: Arc<AtomicU64>,
}

impl OutFile {
    pub fn open(to: &Destination, writes: Arc<AtomicU64>) -> io::Result<Self> {
        let (file, path) = to.open()?;
        Ok(Self::new(file, path, writes))
    }

    fn new(file: File, path: Option<PathBuf>, writes: Arc<AtomicU64>) -> Self {
        let (text, len, ending, padded, is_a_guest) = Default::default();
        Self { text, file, path, len, ending, padded, is_a_guest, writes }
    }

    pub fn of_guest(socket: File, writes: Arc<AtomicU64>) -> Self {
        Self { is_a_guest: true, ..Self::new(socket, None, writes) }
    }

    pub fn can_rewrite(&self) -> bool {
        self.path.is_some()
    }

    pub fn is_worth_a_write(&self) -> bool {
        self.text.len() >= 4 * PIECE
    }

    /// Tells whoever waits for a flush that the writer is at work.
    pub fn note_progress(&self) {
        self.writes.fetch_add(1, Relaxed);
    }

    /// Writes `text` before an ending that must stay last. Each record but the first starts with
    /// `separator`. A pipe cannot take an ending back, so it gets one only when the write
    /// `is_last`.
    pub fn write_before(
        &mut self,
        endings: Endings<'_>,
        separator: &str,
        is_last: bool,
    ) -> io::Result<()> {
        if !self.can_rewrite() {
            self.text += if is_last { endings.usual } else { "" };
            return self.write_lines("", false);
        }
        let written = self.padded.write(&self.file, &self.text, separator, endings);
        self.len = self.padded.records;
        self.text.clear();
        self.note_progress();
        let trimmed =
            if is_last || written.is_err() { self.padded.trim(&self.file) } else { Ok(()) };
        written.and(trimmed)
    }

    /// Writes `text`. If the file `ends` there for now, `ending` follows, but only in a file where
    /// the next call can overwrite it.
    pub fn write_lines(&mut self, ending: &str, ends: bool) -> io::Result<()> {
        let last = if ends && self.can_rewrite() { ending } else { "" };
        if self.text.is_empty() && last == self.ending {
            return Ok(());
        }
        let records = self.text.len();
        self.text.push_str(last);
        self.put(&self.text).inspect_err(|_| _ = self.keep_whole_lines(records, ending))?;
        self.len += records as u64;
        self.text.clear();
        last.clone_into(&mut self.ending);
        Ok(())
    }

    /// Replaces all of the file with what `fill` writes. Where it can, it fills a *draft* and
    /// renames that, so that a process that is killed meanwhile leaves the file as it was.
    pub fn rewrite(&mut self, fill: impl Fn(&mut Self) -> io::Result<()>) -> io::Result<()> {
        if let Some(path) = self.path.as_ref().and_then(|path| path.canonicalize().ok()) {
            let mut draft = path.clone().into_os_string();
            draft.push(".draft");
            // A killed process may have left one.
            let _ = fs::remove_file(&draft);
            let replaced = File::create_new(&draft).and_then(|file| {
                os::try_lock(&file);
                file.set_permissions(self.file.metadata()?.permissions())?;
                let mut new = Self::new(file, self.path.clone(), Arc::clone(&self.writes));
                fill(&mut new)?;
                fs::rename(&draft, &path).map(|()| *self = new)
            });
            if replaced.is_ok() {
                return replaced;
            }
            let _ = fs::remove_file(&draft);
        }
        if self.can_rewrite() {
            self.file.set_len(0)?;
            self.file.rewind()?;
        }
        (self.len, self.padded) = Default::default();
        fill(self)
    }

    fn put(&self, text: &str) -> io::Result<()> {
        let mut file = &self.file;
        if !self.ending.is_empty() {
            file.seek(SeekFrom::Start(self.len))?;
        }
        // A stream may have other writers, and a reader who takes little at a time.
        let wanted = if self.can_rewrite() { PIECE } else { lines::ATOMIC };
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            match file.write(lines::first(rest, wanted, PIECE)) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(count) => {
                    rest = &rest[count..];
                    self.note_progress();
                }
                // The program has made its descriptor non-blocking.
                Err(error) if error.kind() == ErrorKind::WouldBlock && !self.is_a_guest => {
                    thread::sleep(NAP)
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Ends the file at a whole line, after a full disk has cut short a write of this many bytes.
    /// It leaves out a last `ending`, which would pass the file off as complete.
    fn keep_whole_lines(&self, records: usize, ending: &str) -> io::Result<()> {
        if !self.can_rewrite() {
            return Ok(());
        }
        let written = self.file.metadata()?.len().saturating_sub(self.len) as usize;
        let fitting = &self.text.as_bytes()[..written.min(records)];
        let lines = &fitting[..fitting.iter().rposition(|&it| it == b'\n').map_or(0, |at| at + 1)];
        self.file
            .set_len(self.len + lines.strip_suffix(ending.as_bytes()).unwrap_or(lines).len() as u64)
    }
}
