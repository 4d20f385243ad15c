//! A *grid* is text in aligned columns, each with a title and then a *cell* for each row.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use super::fit::{BRANCHES, shortened, wrapped};
use super::width;

/// A longer cell runs over, so that one long label does not widen every line.
const WIDEST_COLUMN: usize = 120;
/// Less of a name would not say which it is.
const NARROWEST_TEXT: usize = 10;
const GAP: &str = "  ";

type Cell = Option<String>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// Columns of equal length.
#[derive(Clone, Default)]
pub struct Grid {
    columns: Vec<Column>,
    spare: &'static [&'static str],
    /// The remarks that found no room beside their rows, and the width to wrap them to.
    below: Option<(Column, usize)>,
}

#[derive(Clone)]
pub struct Column {
    pub align: Align,
    /// The title, then a cell per row.
    pub cells: Vec<String>,
    width: usize,
}

impl Grid {
    /// The title of a column that is never left out. It moves below its rows instead.
    pub const REMARKS: &str = "notes";

    /// `spare` has the titles of the columns that give way where room is short, least useful first.
    pub fn with_spare(spare: &'static [&'static str]) -> Self {
        Self { spare, ..Self::default() }
    }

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
        let width = cells.iter().map(|cell| width(cell)).max().unwrap_or(0);
        self.columns.push(Column { align, width, cells });
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Makes it at most `room` wide, if its figures allow, and gives the titles that it has lost.
    pub fn fit(&mut self, room: usize) -> Vec<String> {
        let mut given_up = self.to_give_up(room);
        let find = |title| self.columns.iter().position(|it| it.cells[0] == title);
        if let Some(at) = find(Self::REMARKS).filter(|_| given_up.contains(&Self::REMARKS)) {
            // Remarks are wide, so their room may let other columns stay.
            self.below = Some((self.columns.remove(at), room));
            given_up = self.to_give_up(room);
        }
        let is_lost = |column: &Column| given_up.contains(&&*column.cells[0]);
        let lost = self.columns.iter().filter(|it| is_lost(it)).map(|it| it.cells[0].clone());
        let lost = lost.collect();
        self.columns.retain(|column| !is_lost(column));
        self.shorten_text(room);
        lost
    }

    fn width(&self) -> usize {
        self.columns.iter().map(|it| it.width + GAP.len()).sum::<usize>().saturating_sub(GAP.len())
    }

    fn to_give_up(&self, room: usize) -> Vec<&'static str> {
        let (mut width, mut titles) = (self.width(), Vec::new());
        for &title in self.spare {
            let column = self.columns.iter().find(|it| it.cells[0] == title);
            if let Some(column) = column.filter(|_| width > room) {
                width = width.saturating_sub(column.width + GAP.len());
                titles.push(title);
            }
        }
        titles
    }

    fn shorten_text(&mut self, room: usize) {
        for _ in room..self.width() {
            let texts = self.columns.iter_mut().filter(|it| it.align == Align::Left);
            match texts.max_by_key(|it| it.width).filter(|it| it.width > NARROWEST_TEXT) {
                Some(widest) => widest.width -= 1,
                None => break,
            }
        }
        for Column { cells, width, .. } in &mut self.columns {
            for cell in cells.iter_mut() {
                *cell = shortened(cell, *width);
            }
        }
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.columns.first().map_or(0, |column| column.cells.len());
        for at in 0..lines {
            let mut line = String::new();
            for column in &self.columns {
                let cell = column.cells[at].as_str();
                let padding = column.width.min(WIDEST_COLUMN).saturating_sub(width(cell));
                let padding = " ".repeat(padding);
                line.extend(match column.align {
                    Align::Left => [cell, &padding, GAP],
                    Align::Right => [&padding, cell, GAP],
                });
            }
            write!(f, "{}{}", if at == 0 { "" } else { "\n" }, line.trim_end())?;
            if let Some((remarks, room)) = self.below.as_ref().filter(|_| at > 0) {
                let depth = line.chars().take_while(|c| BRANCHES.contains(c)).count();
                let indent = " ".repeat(depth.min(room / 2) + GAP.len());
                let remarks = Some(&remarks.cells[at]).filter(|it| !it.is_empty());
                let room = room.saturating_sub(indent.len());
                for line in remarks.iter().flat_map(|it| wrapped(&alloc::format!("({it})"), room)) {
                    write!(f, "\n{indent}{line}")?;
                }
            }
        }
        Ok(())
    }
}
