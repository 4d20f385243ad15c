//! Connects to a process that runs with DEVSPAN_LISTEN=1. `devspan::__raw::attach` has the
//! protocol.
//!
//! An *attachment* is one connection. The process records what was asked for while it lasts.

#[cfg_attr(not(unix), path = "unsupported.rs")]
mod socket;

use std::io::{self, ErrorKind, Read};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use devspan::__raw::attach::{self, INTERVALS_MS, LONGEST_LINE, Request};
use devspan::__raw::run_file::Header;

use crate::whole_lines::WholeLines;
use crate::{console, file};
use socket::Socket;
pub use socket::pids;

/// A read that gets nothing returns after this, so that its caller can decide to leave.
const READ_TIMEOUT: Duration = Duration::from_millis(20);
/// How long the command waits for an answer, or for the rest of the data after it has left.
const PATIENCE: Duration = Duration::from_secs(10);
/// The process loads CUPTI before it answers.
const PATIENCE_FOR_KERNELS: Duration = Duration::from_secs(60);
/// One stopped process must not hold up the list of all.
const PATIENCE_FOR_A_HEADER: Duration = Duration::from_secs(2);

/// Reads what the process sends. Once `should_leave` says so, it asks the process to finish, and
/// reads on to the end.
pub struct Attachment<F> {
    socket: Socket,
    should_leave: F,
    has_left: bool,
    patience: Duration,
}

/// The value of `--interval`.
pub fn interval(text: &str) -> Result<Duration, &'static str> {
    let is_allowed = |time: &Duration| {
        u64::try_from(time.as_millis()).is_ok_and(|millis| INTERVALS_MS.contains(&millis))
    };
    let time = humantime::parse_duration(text).ok().filter(is_allowed);
    time.ok_or("expected a time from 50ms to 1h, such as 250ms or 2s")
}

/// The value of an option that takes any length of time.
pub fn length(text: &str) -> Result<Duration, &'static str> {
    let time = humantime::parse_duration(text).ok().filter(|time| !time.is_zero());
    time.ok_or("expected a time above 0 with its unit, such as 500ms, 10s or 5m")
}

/// Gets a run file with a window for each `interval`.
pub fn windows<F: Fn() -> bool>(
    pid: u32,
    interval: Duration,
    kernels: bool,
    should_leave: F,
) -> Result<Attachment<F>> {
    if kernels {
        console::warn(&format!(
            "CUPTI cannot be unloaded. It stays in process {pid} until that ends, \
             and Nsight cannot profile the process beside it"
        ));
    }
    let request = Request::Windows { interval_ms: interval.as_millis() as u64, kernels };
    let patience = if kernels { PATIENCE_FOR_KERNELS } else { PATIENCE };
    Attachment::new(pid, request, patience, should_leave)
}

pub fn timeline<F: Fn() -> bool>(pid: u32, should_leave: F) -> Result<Attachment<F>> {
    Attachment::new(pid, Request::Timeline, PATIENCE, should_leave)
}

/// Gets the header of its run file, and switches nothing on.
pub fn header(pid: u32) -> Result<Header> {
    let attachment = Attachment::new(pid, Request::Header, PATIENCE_FOR_A_HEADER, || true)?;
    file::header(WholeLines::new(attachment).next()?.context("the process sent no header")?)
}

impl<F: Fn() -> bool> Attachment<F> {
    fn new(pid: u32, request: Request, patience: Duration, should_leave: F) -> Result<Self> {
        let mut socket = Socket::connect(pid, READ_TIMEOUT)?;
        // A process that refuses may have closed already, and its reason can still be read.
        _ = socket.send(request.line().as_bytes());
        answer(&mut socket, patience).with_context(|| format!("cannot attach to process {pid}"))?;
        Ok(Self { socket, should_leave, has_left: false, patience })
    }

    /// Whether the command asked to finish. If the data ends without that, the process closed first.
    pub fn has_left(&self) -> bool {
        self.has_left
    }
}

impl<F: Fn() -> bool> Read for Attachment<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut silent_since = Instant::now();
        loop {
            if !self.has_left && (self.should_leave)() {
                self.socket.stop_sending();
                (self.has_left, silent_since) = (true, Instant::now());
            }
            match self.socket.receive(buffer) {
                Err(error) if error.kind() == ErrorKind::ConnectionReset => return Ok(0),
                Err(error) if is_silence(&error) => {}
                outcome => return outcome,
            }
            if self.has_left && silent_since.elapsed() > self.patience {
                return Err(io::Error::other(no_answer(self.patience)));
            }
        }
    }
}

/// Reads byte by byte, since all that follows the line is the caller's.
fn answer(socket: &mut Socket, patience: Duration) -> Result<()> {
    let (began, mut line, mut byte) = (Instant::now(), Vec::new(), [0]);
    while !line.ends_with(b"\n") && line.len() < LONGEST_LINE {
        match socket.receive(&mut byte) {
            Ok(1) => line.extend(byte),
            Err(error) if is_silence(&error) && began.elapsed() < patience => {}
            Err(error) if is_silence(&error) => bail!(no_answer(patience)),
            _ if line.is_empty() => bail!("the process closed the connection without an answer"),
            _ => break,
        }
    }
    attach::parse_answer(&String::from_utf8_lossy(&line)).map_err(|reason| anyhow!(reason))
}

fn is_silence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}

fn no_answer(patience: Duration) -> String {
    format!("the process has not answered for {}s. It may be stopped", patience.as_secs())
}
