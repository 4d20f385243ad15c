//! The first line of a run file, and what to say of a file that starts otherwise.

use anyhow::{Result, bail, ensure};
use devspan::__raw::run_file::{FORMAT, Header, VERSION};
use serde::Deserialize;

use super::{Device, parse};

pub fn header(line: &[u8]) -> Result<Header> {
    match parse::<Stamp>(line) {
        Ok(Stamp { format, version }) if format == FORMAT => ensure!(
            version == VERSION,
            "the file has format version {version}, and devspan {} reads only version {VERSION}. \
             `cargo install devspan-cli` gets the newest devspan",
            env!("CARGO_PKG_VERSION"),
        ),
        Err(error) if String::from_utf8_lossy(line).contains(FORMAT) => return Err(error),
        _ => bail!("not a devspan run file: {}", other_kind_of_file(line)),
    }
    let line: HeaderLine = parse(line)?;
    Ok(Header {
        command: line.command,
        host: line.host,
        pid: line.pid,
        rank: line.rank,
        world_size: line.world_size,
        job: line.job,
        file_number: line.file_number,
        start_unix_ms: line.start_unix_ms,
        devices: line.devices.into_iter().map(|device| device.name).collect(),
        marks_end: line.marks_end,
    })
}

fn other_kind_of_file(first_line: &[u8]) -> &'static str {
    match first_line {
        [0x1f, 0x8b, ..] => "it is compressed. Pipe it through zcat, and give - as the file",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it is UTF-16. Save it as UTF-8",
        _ if first_line.starts_with(br#"{"kind":"#) => "its first line, the header, is missing",
        _ => "it does not start with the header that DEVSPAN_OUT writes",
    }
}

/// The part of the header that every version has.
#[derive(Deserialize)]
struct Stamp {
    format: String,
    version: u64,
}

#[derive(Deserialize)]
struct HeaderLine {
    command: Vec<String>,
    host: String,
    pid: u64,
    rank: Option<u64>,
    world_size: Option<u64>,
    job: Option<String>,
    file_number: Option<u64>,
    start_unix_ms: u64,
    #[serde(default)]
    devices: Vec<Device>,
    #[serde(default)]
    marks_end: bool,
}
