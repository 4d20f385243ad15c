//! Reads the user's file one line at a time.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Bounds the memory that a file without line breaks can take. The model reads far less.
const MAX_LINE_BYTES: u64 = 1 << 20;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The lines of a file that are not blank.
pub struct Lines {
    path: PathBuf,
    reader: BufReader<File>,
    number: u64,
}

pub struct Line {
    /// Counts from 1 and includes blank lines, as an editor does.
    pub number: u64,
    pub text: String,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "{} is a folder", path.display());
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self { path: path.to_owned(), reader: BufReader::new(file), number: 0 })
    }

    fn read_line(&mut self) -> Result<Option<Line>> {
        loop {
            self.number += 1;
            let mut bytes = Vec::new();
            let mut limited = self.reader.by_ref().take(MAX_LINE_BYTES + 1);
            let length = limited.read_until(b'\n', &mut bytes)? as u64;
            if length == 0 {
                return Ok(None);
            }
            ensure!(
                length <= MAX_LINE_BYTES,
                "longer than 1 MiB; split it into sentences or paragraphs"
            );
            let text = decode(&bytes)?;
            if !text.is_empty() {
                return Ok(Some(Line { number: self.number, text: text.to_owned() }));
            }
        }
    }
}

impl Iterator for Lines {
    type Item = Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_line()
            .with_context(|| format!("{}, line {}", self.path.display(), self.number))
            .transpose()
    }
}

/// The text of one line, without the white space around it.
fn decode(bytes: &[u8]) -> Result<&str> {
    let text = str::from_utf8(bytes).context("not UTF-8; save the file as UTF-8")?;
    // UTF-16 can pass for UTF-8 with NUL characters between the letters.
    ensure!(!text.contains('\0'), "NUL character; save the file as plain UTF-8 text");
    let text = text.trim_start_matches(BYTE_ORDER_MARK).trim();
    // Otherwise a whole file with such line ends would silently become one embedding.
    ensure!(
        !text.contains('\r'),
        "carriage return without a line feed; save the file with LF or CRLF line ends"
    );
    Ok(text)
}
