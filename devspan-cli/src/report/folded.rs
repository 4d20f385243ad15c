//! `step;kernel 41200`: each path of the call tree with its self time in nanoseconds.

use anyhow::{Result, ensure};
use devspan::__raw::{self as raw, text};
use devspan::Node;

use crate::console;
use crate::run::Run;
use crate::run::clock::Clock;

pub fn render(run: &Run, clock: Clock) -> Result<String> {
    let mut stacks = Stacks { clock, lines: Vec::new(), is_partial: false };
    for profile in &run.profiles {
        let root = profile.summary.profiler().map(|name| frame(&text::printable(name)) + ";");
        stacks.add(&root.unwrap_or_default(), &profile.summary.tree());
    }
    ensure!(!stacks.lines.is_empty(), "no span in the call tree has a {} time", clock.name());
    if stacks.is_partial {
        let clock = clock.name();
        console::warn(&format!("only some calls have a {clock} time, so frames may be too narrow"));
    }
    stacks.lines.sort_unstable();
    Ok(stacks.lines.concat())
}

struct Stacks {
    clock: Clock,
    lines: Vec<String>,
    is_partial: bool,
}

impl Stacks {
    fn add(&mut self, callers: &str, nodes: &[Node]) {
        for node in nodes {
            let (name, measures) = raw::parts_of_row(node.row());
            let stack = format!("{callers}{}", frame(&text::name(name)));
            if let Some(stats) = self.clock.raw_stats(measures) {
                self.lines.push(format!("{stack} {}\n", stats.self_time));
                self.is_partial |= self.clock.is_partial(measures);
            }
            self.add(&(stack + ";"), node.children());
        }
    }
}

/// The format has no escapes, so whatever its readers would take for syntax is spelled out.
fn frame(name: &str) -> String {
    let last_word = name.rfind(' ').map_or(name.len(), |space| space + 1);
    let ends_in_a_count = name[last_word..].parse::<f64>().is_ok();
    let mut frame = String::new();
    for (at, c) in name.char_indices() {
        let rest = &name[at + c.len_utf8()..];
        let is_syntax = match c {
            ';' => true,
            // A comment.
            '#' => at == 0,
            // Such as `_[k]`, which marks a frame of the kernel.
            '_' => matches!(rest, "[k]" | "[w]" | "[i]" | "[j]"),
            _ if c.is_whitespace() => {
                at == 0 || rest.is_empty() || (ends_in_a_count && at + 1 == last_word)
            }
            _ => false,
        };
        if is_syntax { frame.extend(c.escape_unicode()) } else { frame.push(c) }
    }
    frame
}
