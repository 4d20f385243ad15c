//! A comparison on the terminal.
//!
//! ```text
//! Time per iteration
//! label   clock  of     base     new  change      95% interval  calls  verdict
//! kernel  gpu    p10  10.0ms  12.0ms  +20.0%  +12.1% to +28.4%      1  REGRESSION
//! ```

use super::comparison::Comparison;
use super::wording;
use crate::console::{BOLD, styled};

pub fn render(comparison: &Comparison<'_>, room: Option<usize>) -> String {
    let mut lines = Vec::new();
    for profiler in &comparison.profilers {
        let rows = wording::shown(profiler);
        let mut grid = wording::grid(&rows);
        if let Some(room) = room {
            grid.fit(room);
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
