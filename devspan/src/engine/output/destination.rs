//! A *destination* is the path that a pattern such as `run.%r.jsonl` stands for in this process. To
//! *claim* it is to open a file, there or beside it, that no other process writes.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process;

use super::{archive, os};
use crate::sys::{rank, stderr};

/// Processes on other hosts, or in other containers, can have the same ID.
const MOST_NAMESAKES: u32 = 10_000;
/// Each try after the second means that another process came and went in between.
const MOST_TRIES: u32 = 8;

#[derive(Clone)]
pub struct Destination {
    /// Absolute, since the program may change its directory before the file is opened.
    pub path: PathBuf,
    has_rank: bool,
    has_pid: bool,
    /// The parent of this forked process has chosen it.
    is_inherited: bool,
    pattern: String,
}

impl Destination {
    pub const ACCEPTED: &str = "the path of a file, in which any % is part of %r, %p, %h or %%";

    pub fn parse(pattern: &str) -> Option<Self> {
        let (mut name, mut has_rank, mut has_pid) = (String::new(), false, false);
        let mut chars = pattern.chars();
        while let Some(c) = chars.next() {
            if c != '%' {
                name.push(c);
                continue;
            }
            let letter = chars.next()?;
            name += &match letter {
                'r' => rank().unwrap_or(0).to_string(),
                'p' => process::id().to_string(),
                'h' => os::host_name().replace(['/', '\\'], "_"),
                '%' => "%".into(),
                _ => return None,
            };
            has_rank |= letter == 'r';
            has_pid |= letter == 'p';
        }
        // A daemon changes its directory before it writes.
        let folder = std::env::current_dir().unwrap_or_default();
        let path = std::path::absolute(&name).unwrap_or_else(|_| PathBuf::from(&name));
        let pattern = Path::new(&folder.to_string_lossy().replace('%', "%%")).join(pattern);
        let (is_inherited, pattern) = (false, pattern.to_string_lossy().into());
        (!name.is_empty()).then_some(Self { path, has_rank, has_pid, is_inherited, pattern })
    }

    /// Absent for a pipe and the like, whose reader expects one writer.
    pub fn for_a_child(self) -> Option<Self> {
        let is_shared = self.is_a_stream() || os::duplicate_if_shared(&self.path).is_some();
        let own = if self.has_pid { Self::parse(&self.pattern)? } else { self };
        (!is_shared).then_some(Self { is_inherited: true, ..own })
    }

    /// Also gives the file's path if it is this writer's alone, so that it can be rewritten.
    pub fn open(&self) -> io::Result<(File, Option<PathBuf>)> {
        match os::duplicate_if_shared(&self.path) {
            Some(shared) => Ok((shared, None)),
            None if self.is_a_stream() => {
                Ok((File::options().append(true).open(&self.path)?, None))
            }
            None => self.claim().map(|(file, path)| (file, Some(path))),
        }
    }

    fn claim(&self) -> io::Result<(File, PathBuf)> {
        // Ranks may run on hosts that share no locks, or one after the other.
        let wanted = match rank() {
            Some(rank @ 1..) if !self.has_rank && !self.has_pid => marked(&self.path, rank),
            _ => self.path.clone(),
        };
        let file = match self {
            Self { has_pid: true, .. } => create(&wanted)?,
            Self { is_inherited: true, .. } => None,
            _ => take_over(&wanted)?,
        };
        match file {
            Some(file) => Ok((file, wanted)),
            None => create_beside(&wanted),
        }
    }

    fn is_a_stream(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|found| !found.is_file())
    }
}

/// Moves the file of an earlier run aside. Absent if its writer is still running.
fn take_over(path: &Path) -> io::Result<Option<File>> {
    for _ in 0..MOST_TRIES {
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        if !os::try_lock(&file) {
            break;
        }
        match fs::metadata(path).ok().filter(|found| os::is_same(&file, found)) {
            Some(found) if found.len() == 0 => return Ok(Some(file)),
            Some(_) => archive::move_aside(path, &file).map_err(|error| {
                io::Error::new(error.kind(), format!("cannot move the last run's aside: {error}"))
            })?,
            // Another process has moved it since it was opened.
            None => {}
        }
    }
    Ok(None)
}

/// Absent if the file exists.
fn create(path: &Path) -> io::Result<Option<File>> {
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(None),
        created => created.map(|file| os::try_lock(&file).then_some(file)),
    }
}

fn create_beside(taken: &Path) -> io::Result<(File, PathBuf)> {
    let with_pid = marked(taken, format_args!("pid{}", process::id()));
    for namesakes in 0..MOST_NAMESAKES {
        let path = if namesakes == 0 { with_pid.clone() } else { marked(&with_pid, namesakes) };
        if let Some(file) = create(&path)? {
            let (taken, own) = (taken.display(), path.display());
            stderr::warn_once(format!("{taken} has another writer, so this one writes {own}."));
            return Ok((file, path));
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}

/// `run.jsonl` becomes `run.MARK.jsonl`.
fn marked(path: &Path, mark: impl std::fmt::Display) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!(".{mark}"));
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}
