//! For a pull request: the answer, then the rows that changed, with the others folded away.

use devspan::__raw::Align;

use super::comparison::{Change, Comparison, Verdict};
use super::wording;

/// In one table. GitHub refuses a comment of over 65,536 characters.
const MOST_ROWS: usize = 100;

pub fn render(comparison: &Comparison<'_>) -> String {
    let mut blocks = Vec::new();
    blocks
        .extend(wording::conclusion(comparison).map(|(text, _)| format!("**{}**", escaped(&text))));
    for profiler in &comparison.profilers {
        let (mut changed, others): (Vec<_>, Vec<_>) = wording::shown(profiler)
            .into_iter()
            .partition(|row| row.verdict > Verdict::WithinNoise && !row.is_minor);
        changed.sort_by_key(|row| std::cmp::Reverse(row.verdict));
        blocks.push(format!("#### {}", escaped(&wording::title(profiler))));
        blocks.extend(table(&changed));
        blocks.extend(wording::remarks(profiler).iter().map(|remark| escaped(remark)));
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
    let columns = wording::columns(rows);
    let line = |cell: &dyn Fn(&wording::Column) -> String| {
        format!("| {} |", columns.iter().map(cell).collect::<Vec<_>>().join(" | "))
    };
    let mut lines = vec![
        line(&|column| column.title.into()),
        line(&|column| if column.align == Align::Right { "--:" } else { "---" }.into()),
    ];
    for (at, row) in rows.iter().enumerate() {
        lines.push(line(&|column| match &column.cells[at] {
            Some(cell) if row.verdict == Verdict::Regression => format!("**{}**", escaped(cell)),
            Some(cell) => escaped(cell),
            None => String::new(),
        }));
    }
    lines.extend((!rest.is_empty()).then(|| format!("\nAnd {} more.", rest.len())));
    (!rows.is_empty()).then(|| lines.join("\n"))
}

/// A label must not end a cell, start a link or a tag, or notify somebody.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    for c in text.trim().chars() {
        match c {
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => out.extend(['\\', c]),
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            // GitHub links these after it has read the escapes, unless something follows unseen.
            '@' | '#' => out += &format!("\\{c}&#8203;"),
            _ => out.push(c),
        }
    }
    out
}
