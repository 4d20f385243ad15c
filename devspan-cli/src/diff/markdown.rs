//! A comparison for a pull request: the answer, then the rows that changed, with the others folded.

use super::comparison::{Change, Comparison, Verdict};
use super::wording;
use crate::markdown::{self, prose};

/// In one table. GitHub refuses a comment of over 65,536 characters.
const MOST_ROWS: usize = 100;

pub fn render(comparison: &Comparison<'_>) -> String {
    let mut blocks = Vec::new();
    blocks.extend(wording::conclusion(comparison).map(|(text, _)| format!("**{}**", prose(&text))));
    for profiler in &comparison.profilers {
        let (mut changed, others): (Vec<_>, Vec<_>) = wording::shown(profiler)
            .into_iter()
            .partition(|row| row.verdict > Verdict::WithinNoise && !row.is_minor);
        changed.sort_by_key(|row| std::cmp::Reverse(row.verdict));
        blocks.push(format!("### {}", prose(&wording::title(profiler))));
        blocks.extend(table(&changed));
        blocks.extend(wording::remarks(profiler).iter().map(|remark| prose(remark)));
        blocks.extend(table(&others).map(|table| {
            let summary = format!("Rows without a clear change, or minor: {}", others.len());
            format!("<details><summary>{summary}</summary>\n\n{table}\n\n</details>")
        }));
    }
    let legend = wording::legend(comparison).into_iter().map(|line| format!("- {line}"));
    blocks.push(legend.collect::<Vec<_>>().join("\n"));
    blocks.join("\n\n") + "\n"
}

fn table(rows: &[&Change<'_>]) -> Option<String> {
    let (rows, rest) = rows.split_at(rows.len().min(MOST_ROWS));
    let table = markdown::table(&wording::grid(rows))?;
    Some(if rest.is_empty() { table } else { format!("{table}\n\nAnd {} more.", rest.len()) })
}
