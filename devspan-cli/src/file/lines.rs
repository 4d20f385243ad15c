//! Splits a saved run file into lines of bounded length. It accepts CRLF, blank lines and byte
//! order marks, which an editor may have added.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, ensure};
use devspan::__raw::run_file::LONGEST_LINE;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Lines<'a, R> {
    file: &'a str,
    input: R,
    number: u64,
    buffer: Vec<u8>,
}

pub struct Line<'a> {
    pub bytes: &'a [u8],
    /// Only the last line can lack a line end.
    pub is_ended: bool,
    file: &'a str,
    number: u64,
}

impl<'a, R: BufRead> Lines<'a, R> {
    pub fn new(file: &'a str, input: R) -> Self {
        Self { file, input, number: 0, buffer: Vec::new() }
    }

    /// The next line that is not blank.
    pub fn next(&mut self) -> Result<Option<Line<'_>>> {
        let file = self.file;
        loop {
            self.number += 1;
            self.buffer.clear();
            let mut bounded = (&mut self.input).take((LONGEST_LINE + "\r\n".len()) as u64);
            let read = bounded.read_until(b'\n', &mut self.buffer);
            if read.with_context(|| format!("cannot read {file}"))? == 0 {
                return Ok(None);
            }
            let is_ended = self.buffer.pop_if(|last| *last == b'\n').is_some();
            self.buffer.pop_if(|last| *last == b'\r');
            ensure!(
                self.buffer.len() <= LONGEST_LINE,
                "{file}:{}: the line is longer than {} MiB, which no line of a run file is",
                self.number,
                LONGEST_LINE >> 20,
            );
            if self.buffer.starts_with(BYTE_ORDER_MARK) {
                self.buffer.drain(..BYTE_ORDER_MARK.len());
            }
            if !self.buffer.trim_ascii().is_empty() {
                return Ok(Some(Line { bytes: &self.buffer, is_ended, file, number: self.number }));
            }
        }
    }
}

impl Line<'_> {
    /// `run.jsonl:7`
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.number)
    }
}
