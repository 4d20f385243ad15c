//! Folded stacks, for flame graph tools. Each line, such as `step;kernel 41200`, is a path of the
//! call tree with its self time in nanoseconds.
//!
//! On the clock of active time, the kernels are frames below the span that launched them.

use anyhow::{Result, ensure};
use devspan::__raw::{self as raw, text};
use devspan::Node;

use crate::console;
use crate::run::clock::Clock;
use crate::run::own_active::OwnActive;
use crate::run::{Profile, Run};

pub fn render(run: &Run, clock: Clock) -> Result<String> {
    let mut stacks = Stacks { clock, lines: Vec::new(), sum: 0, is_partial: false };
    let mut active = 0;
    for Profile { summary, own_active, .. } in &run.profiles {
        let root = summary.profiler().map(|name| frame(&text::printable(name)) + ";");
        stacks.add(&root.unwrap_or_default(), &summary.tree(), own_active);
        active += summary.activity().map_or(0, |whole| whole.active().as_nanos());
    }
    let name = clock.name();
    let article = if clock == Clock::Active { "an" } else { "a" };
    ensure!(!stacks.lines.is_empty(), "no span in the call tree has {article} {name} time");
    if stacks.is_partial {
        console::warn(&format!(
            "only some calls have {article} {name} time, so frames may be too narrow"
        ));
    }
    if clock == Clock::Active && stacks.sum > active + active / 100 {
        console::warn("some work ran side by side, so frames may be wider than their active time");
    }
    stacks.lines.sort_unstable();
    Ok(stacks.lines.concat())
}

struct Stacks {
    clock: Clock,
    lines: Vec<String>,
    sum: u128,
    is_partial: bool,
}

impl Stacks {
    fn add(&mut self, callers: &str, nodes: &[Node], above: &OwnActive) {
        for node in nodes {
            let (name, measures) = raw::parts_of_row(node.row());
            let stack = format!("{callers}{}", frame(&text::name(name)));
            let own = above.child(name);
            if let Some(stats) = self.clock.raw_stats(measures) {
                self.push(&stack, stats.self_time);
            } else if let Some(activity) = node.activity().filter(|_| self.clock == Clock::Active) {
                let mut rest = own.nanos;
                for (kernel, time) in &activity.0.own_kernels {
                    let nanos = time.total().as_nanos();
                    self.push(&format!("{stack};{}", frame(&text::kernel::short(kernel))), nanos);
                    rest = rest.saturating_sub(nanos);
                }
                self.push(&stack, rest);
            }
            self.is_partial |= self.clock.is_partial(measures);
            self.add(&(stack + ";"), node.children(), own);
        }
    }

    fn push(&mut self, stack: &str, nanos: u128) {
        self.lines.push(format!("{stack} {nanos}\n"));
        self.sum = self.sum.saturating_add(nanos);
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
