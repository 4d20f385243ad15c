//! Fits columns into a width. Text is cut with a mark. A number is whole, or its column is left out.

use devspan::__raw::text;

const GAP: &str = "  ";
/// Most times have six characters, so columns keep still as they change.
const NARROWEST_NUMBERS: usize = 6;
/// Text is cut to this before any column is left out.
const NARROW_TEXT: usize = 16;
/// The length of the longest tag, so that a wide terminal shows each whole.
const WIDEST_TEXT: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Number,
    /// Text that is never cut, such as a time of day.
    Stamp,
    /// It loses its start first, and is cut to half of `NARROW_TEXT`.
    Sparkline,
}

pub struct Column {
    kind: Kind,
    /// The highest is the first to be left out.
    rank: u8,
    /// The title, then a cell for each row.
    cells: Vec<String>,
    width: usize,
}

#[derive(Default)]
pub struct Columns(Vec<Column>);

impl Columns {
    /// Adds a column, unless all its cells are absent.
    pub fn add(
        &mut self,
        title: &str,
        kind: Kind,
        rank: u8,
        cells: impl Iterator<Item = Option<String>>,
    ) {
        let cells = Vec::from_iter(cells);
        if cells.iter().all(Option::is_none) {
            return;
        }
        let (absent, least) = if kind == Kind::Number { ("-", NARROWEST_NUMBERS) } else { ("", 0) };
        let cells = cells.into_iter().map(|cell| cell.unwrap_or_else(|| absent.into()));
        let cells = Vec::from_iter([title.into()].into_iter().chain(cells));
        let width = cells.iter().map(|cell| text::width(cell)).fold(least, usize::max);
        self.0.push(Column { kind, rank, cells, width: width.min(WIDEST_TEXT) });
    }

    /// The titles, then a line for each row.
    pub fn lines(mut self, width: usize) -> Vec<String> {
        let needed = |columns: &[Column]| {
            let widths = columns.iter().map(|it| it.narrow_width() + GAP.len());
            widths.sum::<usize>().saturating_sub(GAP.len())
        };
        while self.0.len() > 1 && needed(&self.0) > width {
            let last = (0..self.0.len()).max_by_key(|&at| self.0[at].rank);
            self.0.remove(last.unwrap_or(0));
        }
        let mut spare = width.saturating_sub(needed(&self.0));
        let mut by_rank = Vec::from_iter(&mut self.0);
        by_rank.sort_by_key(|column| column.rank);
        for column in by_rank {
            let more = spare.min(column.width - column.narrow_width());
            (column.width, spare) = (width.min(column.narrow_width() + more), spare - more);
        }
        let line =
            |at| Vec::from_iter(self.0.iter().map(|it| it.cell(at))).join(GAP).trim_end().into();
        (0..self.0.first().map_or(0, |column| column.cells.len())).map(line).collect()
    }
}

impl Column {
    fn narrow_width(&self) -> usize {
        match self.kind {
            Kind::Text => self.width.min(NARROW_TEXT),
            Kind::Sparkline => self.width.min(NARROW_TEXT / 2),
            Kind::Number | Kind::Stamp => self.width,
        }
    }

    fn cell(&self, at: usize) -> String {
        let cell = &self.cells[at];
        let cell = match self.kind {
            Kind::Sparkline if at > 0 => {
                cell.chars().skip(cell.chars().count().saturating_sub(self.width)).collect()
            }
            _ => cut(cell, self.width),
        };
        let padding = " ".repeat(self.width.saturating_sub(text::width(&cell)));
        if self.kind == Kind::Number { padding + &cell } else { cell + &padding }
    }
}

/// `text`, or as much of it as fits before `…`.
pub fn cut(text: &str, width: usize) -> String {
    if text::width(text) <= width {
        return text.into();
    }
    let ends = text.char_indices().map(|(at, _)| at);
    let end = ends.take_while(|&at| text::width(&text[..at]) < width).last();
    end.map_or_else(String::new, |end| format!("{}…", &text[..end]))
}

/// `text` in lines that break between words. All but the first are indented.
pub fn wrapped(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if text::width(line) + 1 + text::width(word) <= width => {
                line.extend([" ", word])
            }
            Some(_) => lines.push(format!("   {word}")),
            None => lines.push(word.into()),
        }
    }
    lines
}
