//! From the paths on the command line to open files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::console::Progress;
use crate::file::{self, Source};

/// A folder stands for the `.jsonl` files in it.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let mut found = fs::read_dir(path)
            .and_then(|entries| entries.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>())
            .with_context(|| format!("cannot list {}", path.display()))?;
        found.retain(|file| file.extension().is_some_and(|extension| extension == "jsonl"));
        ensure!(!found.is_empty(), "{}: the folder has no .jsonl file", path.display());
        found.sort();
        files.append(&mut found);
    }
    let mut seen = HashSet::new();
    for file in &files {
        let is_new = seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone()));
        ensure!(is_new, "{} is given twice, and would count twice", name(file));
    }
    Ok(files)
}

pub fn name(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { path.display().to_string() }
}

pub fn progress_through<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> Progress {
    let size = |file: &PathBuf| Some(file.metadata().ok().filter(|it| it.is_file())?.len());
    Progress::new(files.into_iter().map(size).sum())
}

pub fn open(path: &Path, progress: &mut Progress) -> Result<impl BufRead> {
    let input: Box<dyn Read> = if is_stdin(path) {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).with_context(|| format!("cannot open {}", path.display()))?)
    };
    Ok(BufReader::with_capacity(256 << 10, Watched { input, progress }))
}

pub fn beginning(path: &Path) -> Result<Source> {
    file::beginning(&name(path), open(path, &mut Progress::new(None))?)
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

struct Watched<'a> {
    input: Box<dyn Read>,
    progress: &'a mut Progress,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&bytes| self.progress.advance(bytes))
    }
}
