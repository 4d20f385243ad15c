//! Reads a run file that is still being written, and holds a line back until its end has come.

use std::io::{self, BufRead, BufReader, Read};

use devspan::__raw::run_file::LONGEST_LINE;

pub struct WholeLines<R> {
    input: BufReader<R>,
    line: Vec<u8>,
}

impl<R: Read> WholeLines<R> {
    pub fn new(input: R) -> Self {
        Self { input: BufReader::with_capacity(64 << 10, input), line: Vec::new() }
    }

    pub fn input(&mut self) -> &mut R {
        self.input.get_mut()
    }

    /// The next line with its line end, or none at the input's end. The part of a line that comes
    /// before that end, or before an error, is kept for the next call.
    pub fn next(&mut self) -> io::Result<Option<&[u8]>> {
        const LONGEST: usize = LONGEST_LINE + "\r\n".len();
        if self.line.ends_with(b"\n") {
            self.line.clear();
        }
        let room = LONGEST - self.line.len();
        (&mut self.input).take(room as u64).read_until(b'\n', &mut self.line)?;
        match self.line.ends_with(b"\n") {
            true => Ok(Some(&self.line)),
            false if self.line.len() < LONGEST => Ok(None),
            false => Err(io::Error::other(format!(
                "a line is longer than {} MiB, which no line of a run file is",
                LONGEST_LINE >> 20
            ))),
        }
    }
}
