//! What a listening process and the `devspan` command say to each other.
//!
//! The command connects to the process's socket and sends one *request* line. The process sends one
//! *answer* line. After `ok` it sends a run file of windows, or a timeline, until the command shuts
//! down its writing side or goes away. It then restores its settings, completes the file and
//! closes.
//!
//! ```text
//! → devspan 1 windows interval_ms=1000 kernels=0
//! ← devspan 1 ok
//! ← {"kind":"header",…}
//! ```

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::RangeInclusive;

pub const VERSION: u32 = 1;
/// Of a request or an answer, in bytes, with its line end.
pub const LONGEST_LINE: usize = 1_024;
pub const INTERVALS_MS: RangeInclusive<u64> = 50..=3_600_000;
/// Names the folder in which each user's folder of sockets is made, in place of `/tmp`.
pub const FOLDER_VARIABLE: &str = "DEVSPAN_SOCKETS";

/// None has a path in it, so no client can make the process write a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Only the run file's header. It switches nothing on.
    Header,
    Windows {
        interval_ms: u64,
        kernels: bool,
    },
    Timeline,
}

/// The folder of one user's sockets, below `parent`.
pub fn folder(parent: Option<&str>, user: u32) -> String {
    format!("{}/devspan-{user}", parent.unwrap_or("/tmp"))
}

pub fn socket_name(pid: u32) -> String {
    format!("{pid}.sock")
}

impl Request {
    pub fn line(self) -> String {
        line(&match self {
            Self::Header => "header".into(),
            Self::Windows { interval_ms, kernels } => {
                format!("windows interval_ms={interval_ms} kernels={}", u8::from(kernels))
            }
            Self::Timeline => "timeline".into(),
        })
    }

    /// The error is the reason for the refusal.
    pub fn parse(line: &str) -> Result<Self, String> {
        let windows = |interval: &str, kernels| {
            let interval_ms = interval.strip_prefix("interval_ms=")?.parse().ok()?;
            INTERVALS_MS.contains(&interval_ms).then_some(Self::Windows { interval_ms, kernels })
        };
        let words: Vec<_> = content(line, "the command", "the process")?.split(' ').collect();
        let request = match words[..] {
            ["header"] => Some(Self::Header),
            ["timeline"] => Some(Self::Timeline),
            ["windows", interval, "kernels=0"] => windows(interval, false),
            ["windows", interval, "kernels=1"] => windows(interval, true),
            _ => None,
        };
        request.ok_or_else(|| "the request is not one that the process knows".into())
    }
}

/// The line that accepts a request, or refuses it for a reason.
pub fn answer(outcome: Result<(), &str>) -> String {
    let Err(reason) = outcome else { return line("ok") };
    let reason = reason.chars().map(|c| if c.is_control() { ' ' } else { c });
    line(&"refused ".chars().chain(reason).take(LONGEST_LINE / 5).collect::<String>())
}

/// The error is the process's reason, or what is wrong with its answer.
pub fn parse_answer(line: &str) -> Result<(), String> {
    match content(line, "the process", "the command")? {
        "ok" => Ok(()),
        other => Err(other.strip_prefix("refused ").unwrap_or(other).into()),
    }
}

/// Every version's lines start like this, so that each side can name the other's.
fn line(content: &str) -> String {
    format!("devspan {VERSION} {content}\n")
}

fn content<'a>(line: &'a str, sender: &str, reader: &str) -> Result<&'a str, String> {
    let parts = line.trim_end().strip_prefix("devspan ").and_then(|rest| rest.split_once(' '));
    match parts.and_then(|(version, content)| Some((version.parse::<u32>().ok()?, content))) {
        Some((VERSION, content)) => Ok(content),
        Some((other, _)) => Err(format!(
            "{sender} speaks version {other} of devspan's protocol, and {reader} version {VERSION}. \
             Use the command of the release that the program was built with"
        )),
        None => Err(format!("{sender} does not speak devspan's protocol")),
    }
}
