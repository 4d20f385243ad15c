//! A file that `record` writes, and that stays valid whenever the command is killed.
//!
//! Each write adds whole lines or events, and then an *ending*, such as the brackets that close a
//! JSON trace. The next write replaces that ending.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub struct Output {
    pub path: PathBuf,
    /// The same for all names of the file, unless it has no name on a disk.
    pub real_path: Option<PathBuf>,
    /// Absent while there is no such file.
    file: Option<File>,
    /// False for a pipe, which cannot be overwritten and so gets only the last ending.
    is_regular: bool,
    /// The bytes written so far, without the ending.
    length: u64,
    ending: Vec<u8>,
}

impl Output {
    /// Finds out that `path` can be written, and leaves it as it is until the first write.
    pub fn check(path: &Path) -> Result<Self> {
        let checked = || -> io::Result<_> {
            let (file, is_new) = match File::options().write(true).open(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => (File::create(path)?, true),
                file => (file?, false),
            };
            let (is_regular, real_path) = (file.metadata()?.is_file(), path.canonicalize().ok());
            let file = (!is_new).then_some(file);
            if is_new {
                fs::remove_file(real_path.as_deref().unwrap_or(path))?;
            }
            let (path, ending) = (path.into(), Vec::new());
            Ok(Self { path, real_path, file, is_regular, length: 0, ending })
        };
        checked().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn is_begun(&self) -> bool {
        self.length > 0
    }

    pub fn append(&mut self, records: &[u8], ending: &[u8]) -> Result<()> {
        self.write(records, ending).with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Leaves the last ending in place for good.
    pub fn close(mut self) -> Result<()> {
        let ending = std::mem::take(&mut self.ending);
        if self.is_regular { Ok(()) } else { self.append(&ending, b"") }
    }

    fn write(&mut self, records: &[u8], ending: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(File::create(&self.path)?),
        };
        if self.is_regular {
            if self.length == 0 {
                file.set_len(0)?;
            }
            let bytes = [records, ending].concat();
            let written = put(file, self.length, &bytes);
            if written.is_err() {
                // The old ending has had room on the disk, and so has room again.
                _ = put(file, self.length, &self.ending);
                _ = file.set_len(self.length + self.ending.len() as u64);
            } else if bytes.len() < self.ending.len() {
                file.set_len(self.length + bytes.len() as u64)?;
            }
            written?;
        } else {
            file.write_all(records)?;
        }
        self.length += records.len() as u64;
        ending.clone_into(&mut self.ending);
        Ok(())
    }
}

fn put(file: &mut File, at: u64, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(at))?;
    file.write_all(bytes)
}
