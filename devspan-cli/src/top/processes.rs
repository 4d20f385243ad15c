//! The list of the processes that listen.

use anyhow::Result;
use devspan::__raw::{Align, Grid, text};

use crate::{attach, console};

pub fn print() -> Result<()> {
    let pids = attach::pids()?;
    if pids.is_empty() {
        return console::print(
            "No process of this user listens. Start one with DEVSPAN_LISTEN=1, or give a run file.\n",
        );
    }
    let command = |&pid: &u32| match attach::header(pid) {
        Ok(header) => header.command.join(" "),
        Err(error) => format!("({})", error.root_cause()),
    };
    let mut grid = Grid::default();
    grid.column("PID", Align::Right, pids.iter().map(|pid| Some(pid.to_string())));
    grid.column(
        "command",
        Align::Left,
        pids.iter().map(|pid| Some(text::printable(&command(pid)))),
    );
    console::print(&format!("{grid}\n"))
}
