//! Catches the signals that ask the command to stop, so that it can first restore the terminal,
//! complete a file or remove a folder.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use anyhow::{Context, Result};
use signal_hook::consts::signal;
use signal_hook::{flag, low_level};

const SIGNALS: &[i32] = &[
    signal::SIGINT,
    signal::SIGTERM,
    #[cfg(unix)]
    signal::SIGHUP,
    #[cfg(unix)]
    signal::SIGQUIT,
];

/// Holds the number of the signal that has come, or 0.
pub struct Signals(Arc<AtomicUsize>);

impl Signals {
    pub fn catch() -> Result<Self> {
        Self::catch_these(SIGNALS)
    }

    /// Lets a second Ctrl-C end the command at once.
    pub fn catch_once() -> Result<Self> {
        obey_second_ctrl_c()?;
        Self::catch()
    }

    /// The same for Ctrl-C and SIGTERM alone. To catch SIGHUP would undo `nohup`, also for children.
    pub fn catch_interrupts_once() -> Result<Self> {
        obey_second_ctrl_c()?;
        Self::catch_these(&[signal::SIGINT, signal::SIGTERM])
    }

    fn catch_these(signals: &[i32]) -> Result<Self> {
        let number = Arc::default();
        for &signal in signals {
            flag::register_usize(signal, Arc::clone(&number), signal as usize)
                .context("cannot catch signals")?;
        }
        Ok(Self(number))
    }

    pub fn has_come(&self) -> bool {
        self.0.load(SeqCst) != 0
    }

    /// Dies of the signal that has come, if any, so that the caller's shell knows of it.
    pub fn obey(&self) {
        if self.has_come() {
            _ = low_level::emulate_default_handler(self.0.load(SeqCst) as i32);
        }
    }
}

fn obey_second_ctrl_c() -> Result<()> {
    let has_come = Arc::new(AtomicBool::new(false));
    flag::register_conditional_default(signal::SIGINT, Arc::clone(&has_come))
        .and_then(|_| flag::register(signal::SIGINT, has_come))
        .context("cannot catch signals")?;
    Ok(())
}
