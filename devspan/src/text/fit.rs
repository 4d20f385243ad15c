//! Text that must not be wider than its *room*, in terminal columns.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::width;

/// What a label's place in the tree is drawn with.
pub const BRANCHES: [char; 5] = [' ', '│', '├', '└', '─'];

/// With `…` for its middle. More of the end stays, since paths and keys differ there.
pub fn shortened(text: &str, room: usize) -> String {
    if width(text) <= room {
        return text.into();
    }
    let name = text.trim_start_matches(BRANCHES);
    let branches = &text[..text.len() - name.len()];
    let branches = end(branches, room.saturating_sub(width(name)).max(room / 3));
    let room = room.saturating_sub(width(branches));
    if width(name) <= room {
        return format!("{branches}{name}");
    }
    let head = start(name, room / 3);
    format!("{branches}{head}…{}", end(name, room.saturating_sub(width(head) + 1)))
}

/// Lines that break at spaces where they can. All but the first are indented.
pub fn wrapped(mut text: &str, room: usize) -> Vec<String> {
    let (mut lines, mut indent) = (Vec::new(), "");
    loop {
        // Two columns hold any character, so each line takes some.
        let fitting = start(text, room.saturating_sub(indent.len()).max(2));
        if fitting.len() == text.len() || fitting.is_empty() {
            lines.push(format!("{indent}{text}"));
            return lines;
        }
        let ends_a_word = text[fitting.len()..].starts_with(' ');
        let space = fitting.rfind(' ').filter(|&at| at > 0 && !ends_a_word);
        let (line, rest) = text.split_at(space.unwrap_or(fitting.len()));
        lines.push(format!("{indent}{}", line.trim_end()));
        (text, indent) = (rest.trim_start(), "   ");
    }
}

fn start(text: &str, room: usize) -> &str {
    &text[..bytes_within(text.chars(), room)]
}

fn end(text: &str, room: usize) -> &str {
    &text[text.len() - bytes_within(text.chars().rev(), room)..]
}

fn bytes_within(letters: impl Iterator<Item = char>, room: usize) -> usize {
    let mut used = 0;
    let fits = |letter: &char| {
        // This selector widens the symbol before it.
        used += if *letter == '\u{fe0f}' { 1 } else { width(letter.encode_utf8(&mut [0; 4])) };
        used <= room
    };
    letters.take_while(fits).map(char::len_utf8).sum()
}
