//! ```text
//! Time per iteration. Mean wall: 10.3ms → 12.3ms
//! label   clock  of       base     new  change      95% interval  calls  verdict
//! kernel  gpu    floor  10.0ms  12.0ms  +20.0%  +12.1% to +28.4%      1  REGRESSION
//! ```

use devspan::__raw::Grid;

use super::comparison::Comparison;
use super::wording::{self, Column};
use crate::console::{BOLD, styled};

pub fn render(comparison: &Comparison<'_>) -> String {
    let mut lines = Vec::new();
    for profiler in &comparison.profilers {
        let (rows, mut grid) = (wording::shown(profiler), Grid::default());
        for Column { title, align, cells } in wording::columns(&rows) {
            grid.column(title, align, cells.into_iter());
        }
        let styles = [BOLD].into_iter().chain(rows.iter().map(|row| wording::verdict(row).1));
        lines.push(styled(BOLD, &wording::title(profiler)));
        lines.extend(styles.zip(grid.to_string().lines()).map(|(style, line)| styled(style, line)));
        lines.extend(wording::remarks(profiler));
        lines.push(String::new());
    }
    lines.extend(wording::legend(comparison));
    lines.extend(wording::conclusion(comparison).map(|(text, style)| styled(style, &text)));
    lines.join("\n") + "\n"
}
