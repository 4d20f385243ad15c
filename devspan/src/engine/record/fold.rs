//! Adds the calls in a lane's journal to its buffer. The lane does that as a rule, and the collector for
//! the few that are left when it takes the buffer.

use std::sync::Arc;

use super::buffer::Buffer;
use super::call::Call;
use super::edges::Target;
use crate::engine::model::{Clock, Ended, Line};
use crate::engine::output::{Author, Shape, Slice};
use crate::summary::Sample;

/// The start of an entry that is no call, but the busy time of the future before it.
pub const NO_START: u64 = u64::MAX;

/// With an `author`, the calls go to the timeline too.
#[inline(never)]
pub fn fold(buffer: &mut Buffer, lines: &[Line], clock: &Clock, author: Option<&Arc<Author>>) {
    let plain_from = buffer.plain_from;
    let mut rest = lines;
    while let Some((line, later)) = buffer.cells.add_while_plain(rest, plain_from).split_first() {
        add_unusual(buffer, line.read(), clock);
        rest = later;
    }
    if let Some(author) = author {
        buffer.slices.extend(author, lines, |line| {
            let node = Target::of_word(line.target()).children.node();
            Slice { ticks: [line.start(), line.end()], node, shape: Shape::Span, flow: 0 }
        });
    }
}

/// For a call whose cell needs more room, or that began in an earlier iteration or window.
#[inline(never)]
fn add_unusual(buffer: &mut Buffer, ended: Ended, clock: &Clock) {
    let Ended { start, end, target, length, children } = ended;
    let cell = Target::of_word(target).index;
    buffer.cells.add_short(cell, length, children, end);
    if start < buffer.plain_from {
        let call = Call::plain([start, end], Sample::whole(length.into()), Shape::Span);
        call.count_extras(buffer, cell, clock, None);
    }
}
