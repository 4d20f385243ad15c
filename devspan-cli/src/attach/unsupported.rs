//! The twin of `socket.rs` for systems without Unix sockets.

use std::io;
use std::time::Duration;

use anyhow::{Result, bail};

const UNSUPPORTED: &str = "attaching to a process is unsupported on this system, which is no Unix. \
    Start the program with DEVSPAN_OUT=run.jsonl and DEVSPAN_WINDOW=1s, and use `devspan top run.jsonl`";

pub enum Socket {}

impl Socket {
    pub fn connect(_: u32, _: Duration) -> Result<Self> {
        bail!(UNSUPPORTED)
    }

    pub fn send(&mut self, _: &[u8]) -> io::Result<()> {
        match *self {}
    }

    pub fn receive(&mut self, _: &mut [u8]) -> io::Result<usize> {
        match *self {}
    }

    pub fn stop_sending(&self) {
        match *self {}
    }
}

pub fn pids() -> Result<Vec<u32>> {
    bail!(UNSUPPORTED)
}
