//! Reads a printed table.
#![allow(dead_code, reason = "each test target uses a part of it")]

use std::fmt::Display;

pub struct Table(pub String);

impl Table {
    pub fn of(summary: impl Display) -> Self {
        Self(summary.to_string())
    }

    /// The titles, and then the cells of each line. A line's first cell is its label.
    fn grid(&self) -> impl Iterator<Item = Vec<&str>> {
        let lines = self.0.lines().skip_while(|line| !line.starts_with("label  "));
        lines.take_while(|line| line.contains("  ")).map(|line| {
            let cells = line.trim_start_matches([' ', '│', '├', '└', '─']).split("  ");
            cells.map(str::trim).filter(|cell| !cell.is_empty()).collect()
        })
    }

    pub fn has_column(&self, title: &str) -> bool {
        self.grid().next().is_some_and(|titles| titles.contains(&title))
    }

    /// Each line's label with its figure in this column, if it has one.
    pub fn column(&self, title: &str) -> Vec<(&str, &str)> {
        let mut grid = self.grid();
        let at = grid.next().and_then(|titles| titles.iter().position(|&it| it == title));
        let cells = grid.filter_map(|cells| Some((cells[0], cells[at?])));
        cells.filter(|&(_, cell)| cell != "-").collect()
    }

    #[track_caller]
    pub fn cell(&self, label: &str, title: &str) -> Option<&str> {
        self.line(label);
        self.column(title).into_iter().find(|cell| cell.0 == label).map(|cell| cell.1)
    }

    /// Whether the first line of this label has this note.
    #[track_caller]
    pub fn has_note(&self, label: &str, note: &str) -> bool {
        self.line(label).last().unwrap().split(", ").any(|it| it == note)
    }

    #[track_caller]
    fn line(&self, label: &str) -> Vec<&str> {
        let line = self.grid().skip(1).find(|cells| cells[0] == label);
        line.unwrap_or_else(|| panic!("no {label} in\n{}", self.0))
    }
}

pub fn percent(cell: &str) -> f64 {
    cell.trim_end_matches('%').parse().unwrap()
}
