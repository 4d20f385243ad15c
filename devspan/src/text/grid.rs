//! A *grid* is text in aligned columns, each with a title and then a *cell* for each row.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use super::width;

/// A longer cell runs over, so that one long label does not widen every line.
const WIDEST_COLUMN: usize = 120;

type Cell = Option<String>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// Columns of equal length.
#[derive(Default)]
pub struct Grid {
    columns: Vec<Column>,
}

struct Column {
    align: Align,
    width: usize,
    /// The title, then a cell per row.
    cells: Vec<String>,
}

impl Grid {
    /// Adds a column, unless all its cells are absent.
    pub fn column(&mut self, title: &str, align: Align, cells: impl Iterator<Item = Cell>) {
        let cells: Vec<_> = cells.collect();
        if cells.iter().all(Option::is_none) {
            return;
        }
        let absent = if align == Align::Right { "-" } else { "" };
        let cells: Vec<String> = core::iter::once(title.into())
            .chain(cells.into_iter().map(|cell| cell.unwrap_or_else(|| absent.into())))
            .collect();
        let widest = cells.iter().map(|cell| width(cell)).max().unwrap_or(0);
        self.columns.push(Column { align, width: widest.min(WIDEST_COLUMN), cells });
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.columns.first().map_or(0, |column| column.cells.len());
        for at in 0..lines {
            let mut line = String::new();
            for column in &self.columns {
                let cell = column.cells[at].as_str();
                let padding = " ".repeat(column.width.saturating_sub(width(cell)));
                line.extend(match column.align {
                    Align::Left => [cell, &padding, "  "],
                    Align::Right => [&padding, cell, "  "],
                });
            }
            write!(f, "{}{}", if at == 0 { "" } else { "\n" }, line.trim_end())?;
        }
        Ok(())
    }
}
