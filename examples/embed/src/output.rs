//! Writes embeddings as JSON Lines.

use std::io::{self, BufWriter, Write};

use devspan::profiled;
use serde::Serialize;

use crate::input::Line;
use crate::model::Embedding;

#[derive(Serialize)]
struct Record<'a> {
    line: u64,
    text: &'a str,
    truncated: bool,
    embedding: &'a [f32],
}

#[profiled("write", host)]
pub fn write(writer: impl Write, lines: &[Line], embeddings: &[Embedding]) -> io::Result<()> {
    let mut writer = BufWriter::new(writer);
    for (line, embedding) in lines.iter().zip(embeddings) {
        let record = Record {
            line: line.number,
            text: &line.text,
            truncated: embedding.truncated,
            embedding: &embedding.vector,
        };
        serde_json::to_writer(&mut writer, &record)?;
        writeln!(writer)?;
    }
    writer.flush()
}
