//! A *section* is one table of a frame, as lines of text.

use super::columns::Columns;

/// How a line stands out. No meaning rests on it alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Titles,
    Alarming,
    Faint,
}

pub type Line = (Tone, String);

pub struct Section {
    /// It stays in place when the rows scroll.
    pub titles: String,
    pub rows: Vec<Line>,
}

impl Section {
    /// `tones` has one for each row. If there are none, it says `otherwise`.
    pub fn new(
        columns: Columns,
        width: usize,
        tones: impl IntoIterator<Item = Tone>,
        otherwise: &str,
    ) -> Self {
        let mut lines = columns.lines(width).into_iter();
        let titles = lines.next().unwrap_or_else(|| otherwise.into());
        Self { titles, rows: tones.into_iter().zip(lines).collect() }
    }

    pub fn height(&self) -> usize {
        1 + self.rows.len()
    }

    /// At most `height` lines. It brings `scroll` within the rows.
    pub fn lines(self, height: usize, scroll: &mut usize) -> Vec<Line> {
        let fits = self.height() <= height;
        let room = if fits { self.rows.len() } else { height.saturating_sub(2) };
        *scroll = (*scroll).min(self.rows.len() - room);
        let hidden = match (*scroll, self.rows.len() - room - *scroll) {
            (0, below) => format!("(+{below} more)"),
            (above, 0) => format!("({above} above)"),
            (above, below) => format!("({above} above, +{below} more)"),
        };
        let rows = self.rows.into_iter().skip(*scroll).take(room);
        let lines = [(Tone::Titles, self.titles)].into_iter().chain(rows);
        lines.chain((!fits).then_some((Tone::Faint, hidden))).take(height).collect()
    }
}
