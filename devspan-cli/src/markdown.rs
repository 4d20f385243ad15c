//! Tables as GitHub's Markdown. Nothing that a user wrote becomes markup, a link or a mention.

use devspan::__raw::{Align, Grid, Section};

pub fn render(sections: Vec<Section>) -> String {
    let mut blocks = Vec::new();
    for Section { title, grid, notes } in sections {
        blocks.extend(title.map(|title| format!("### {}", prose(&title))));
        blocks.extend(table(&grid));
        blocks.extend(notes.iter().map(|note| prose(note)));
    }
    blocks.join("\n\n") + "\n"
}

pub fn table(grid: &Grid) -> Option<String> {
    let columns = grid.columns();
    let line = |cell: &dyn Fn(Align, &[String]) -> String| {
        let cells = columns.iter().map(|column| cell(column.align, &column.cells));
        format!("| {} |", cells.collect::<Vec<_>>().join(" | "))
    };
    let mut lines = vec![
        line(&|_, cells| cells[0].clone()),
        line(&|align, _| if align == Align::Left { "---" } else { "--:" }.into()),
    ];
    lines.extend((1..columns.first()?.cells.len()).map(|at| {
        line(&|align, cells| match align {
            Align::Left => code(&cells[at]),
            // Two estimates would strike out what is between them.
            Align::Right => cells[at].replace('~', "\\~"),
        })
    }));
    Some(lines.join("\n"))
}

fn code(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    if !text.contains(['`', '|']) {
        return format!("`{text}`");
    }
    // Readers of Markdown disagree on a backslash before a bar, but not on entities.
    let spell = |c: char| match c.is_ascii_punctuation() {
        true => format!("&#{};", u32::from(c)),
        false => c.into(),
    };
    format!("<code>{}</code>", text.chars().map(spell).collect::<String>())
}

pub fn prose(text: &str) -> String {
    let mut out = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let starts_a_list = "+-".contains(c) && before.trim_end().ends_with('.');
        out.extend((starts_a_list || "\\`*_[]<>|~&$#".contains(c)).then_some('\\'));
        out.push(c);
        // Mentions, issues, emoji and bare links are found after escapes are undone. A word joiner
        // breaks them up, and is not seen.
        let is_trigger = "@#".contains(c)
            || (c == ':' && !before.ends_with(':') && !after.starts_with([' ', ':']))
            || (c == '.' && before.ends_with("www"));
        out.extend(is_trigger.then_some("&#8288;"));
    }
    out
}
