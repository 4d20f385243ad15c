//! A *section* is a title, a grid and the notes below it. It may lack any of them.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::fit::wrapped;
use super::grid::Grid;

#[derive(Default)]
pub struct Section {
    pub title: Option<String>,
    pub grid: Grid,
    pub notes: Vec<String>,
}

impl Section {
    pub fn titled(title: String, grid: Grid) -> Self {
        Self { title: Some(title), grid, notes: Vec::new() }
    }

    /// Says how many rows the grid lacks, if any.
    pub fn with_more(mut self, more: usize) -> Self {
        self.notes.extend((more > 0).then(|| format!("(+{more} more)")));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.title.is_none() && self.grid.columns().is_empty() && self.notes.is_empty()
    }

    /// The lines of the title and of the columns' titles, and then the others. Without a limit to
    /// the `room`, all is whole.
    pub fn lines(mut self, room: Option<usize>) -> [Vec<String>; 2] {
        let lost = room.map_or(Vec::new(), |room| self.grid.fit(room));
        if !lost.is_empty() {
            self.notes.insert(0, format!("No room for: {}.", lost.join(", ")));
        }
        let wrap = |text: &String| wrapped(text, room.unwrap_or(usize::MAX));
        let grid = self.grid.to_string();
        let mut rows = grid.lines().map(String::from);
        let headings = self.title.iter().flat_map(wrap).chain(rows.next()).collect();
        [headings, rows.chain(self.notes.iter().flat_map(wrap)).collect()]
    }
}

impl From<Grid> for Section {
    fn from(grid: Grid) -> Self {
        Self { grid, ..Self::default() }
    }
}
