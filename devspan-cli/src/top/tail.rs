//! Follows a run file as it grows, like `tail -F`: when a new run replaces it, that one is
//! followed.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Take};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use devspan::__raw::run_file::{Header, LONGEST_LINE};

use super::watch::Watch;
use crate::file;
use crate::whole_lines::WholeLines;

/// Of a longer file, only this much of the end is read.
const TAIL: u64 = 8 << 20;

pub struct Tail {
    path: PathBuf,
    pub header: Header,
    lines: WholeLines<Take<File>>,
    /// The offset of the next line.
    next: u64,
    /// The file's length at the last look.
    length: u64,
}

impl Tail {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display();
        let found = fs::metadata(path).with_context(|| format!("cannot open {name}"))?;
        ensure!(found.is_file(), "{name} is no regular file, so it cannot be followed");
        let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
        let mut line = Vec::new();
        let read = BufReader::new((&file).take(LONGEST_LINE as u64)).read_until(b'\n', &mut line);
        let next = read.with_context(|| format!("cannot read {name}"))? as u64;
        ensure!(next > 0, "{name}:1: the file is empty, and a run file starts with a header");
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        let header = file::header(line).with_context(|| format!("{name}:1"))?;
        (&file).seek(SeekFrom::Start(next))?;
        let lines = WholeLines::new(file.take(0));
        Ok(Self { path: path.into(), header, lines, next, length: next })
    }

    /// Gives `watch` the whole lines that are new.
    pub fn catch_up(&mut self, watch: &Mutex<Watch>) -> Result<()> {
        let watch = || watch.lock().expect("a panic ends the command");
        // Between two runs there is no file, or one without a header.
        if let Ok(fresh) = Self::open(&self.path)
            && (fresh.header != self.header || self.file().metadata()?.len() < self.length)
        {
            watch().restart(fresh.header.clone());
            *self = fresh;
        }
        let found = self.file().metadata()?;
        if found.len().saturating_sub(self.length) > TAIL {
            let next = line_start(self.file(), found.len() - TAIL)?.max(self.next);
            if next > self.next {
                watch().skip();
            }
            let mut file = self.file().try_clone()?;
            file.seek(SeekFrom::Start(next))?;
            (self.lines, self.next, self.length) = (WholeLines::new(file.take(0)), next, next);
        }
        // Without a limit, a fast writer could keep this loop going for ever.
        self.lines.input().set_limit(found.len().saturating_sub(self.length));
        self.length = self.length.max(found.len());

        let age = found.modified().ok().and_then(|time| time.elapsed().ok());
        let written =
            age.and_then(|age| Instant::now().checked_sub(age)).unwrap_or_else(Instant::now);
        loop {
            let place = || format!("{}, the line at byte {}", self.path.display(), self.next);
            let Some(line) = self.lines.next().with_context(place)? else { return Ok(()) };
            watch().add(line, written).with_context(place)?;
            self.next += line.len() as u64;
        }
    }

    fn file(&mut self) -> &File {
        self.lines.input().get_ref()
    }
}

/// The start of the line that the byte at `offset` is in.
fn line_start(mut file: &File, offset: u64) -> io::Result<u64> {
    let (mut end, mut piece) = (offset, vec![0; 64 << 10]);
    while end > 0 && offset - end <= LONGEST_LINE as u64 {
        let start = end.saturating_sub(piece.len() as u64);
        let piece = &mut piece[..(end - start) as usize];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(piece)?;
        if let Some(at) = piece.iter().rposition(|&byte| byte == b'\n') {
            return Ok(start + at as u64 + 1);
        }
        end = start;
    }
    Ok(end)
}
