//! Cuts text into writes at its line ends, so that another writer's text can only come between
//! lines.

/// A pipe takes a write of this size whole or not at all.
pub const ATOMIC: usize = if cfg!(target_vendor = "apple") { 512 } else { 4_096 };

/// The lines of `text` that fit in `wanted` bytes, or else its first line, cut off at `most`.
pub fn first(text: &[u8], wanted: usize, most: usize) -> &[u8] {
    if text.len() <= wanted {
        return text;
    }
    let (text, is_end) = (&text[..text.len().min(most.max(wanted))], |&byte: &u8| byte == b'\n');
    let end = text[..wanted].iter().rposition(is_end).or_else(|| text.iter().position(is_end));
    end.map_or(text, |end| &text[..=end])
}
