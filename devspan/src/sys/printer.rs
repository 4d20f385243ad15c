//! Prints to stderr from the calling thread, so that lines keep their order with the program's own.
//! It waits for a reader that is slow. One that takes nothing is *stalled*: lines are then left out
//! without a wait, and counted, until it reads again.

use std::io::ErrorKind;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use super::descriptor::{Descriptor, Level};
use super::patience::{GLANCE, PATIENCE, Wait};
use super::{lines, process};

/// One part in this many of an unread pipe is left to the program, whose own writes would block.
const PROGRAMS_SHARE: usize = 4;
/// No call waits for a pipe that has room to get emptier.
const NAP: Duration = Duration::from_millis(1);

// No locks, since a forked child prints too.
static LINES_LEFT_OUT: AtomicUsize = AtomicUsize::new(0);
static IS_IN_A_LINE: AtomicBool = AtomicBool::new(false);
/// The bytes that were unread at the latest look.
static UNREAD: AtomicUsize = AtomicUsize::new(0);

pub fn print(text: &str) {
    let Ok(stderr) = Descriptor::stderr() else { return };
    let left_out = LINES_LEFT_OUT.swap(0, Relaxed);
    let mut rest = text.as_bytes();
    let mut is_stalled = left_out > 0;
    if is_stalled {
        let start = if IS_IN_A_LINE.load(Relaxed) { "\n" } else { "" };
        let notice = format!("{start}devspan: stderr was not read. Lines left out: {left_out}.\n");
        if !write(&stderr, notice.as_bytes(), &mut is_stalled).is_empty() {
            LINES_LEFT_OUT.fetch_add(left_out + count_lines(rest), Relaxed);
            return;
        }
    }
    rest = write(&stderr, rest, &mut is_stalled);
    LINES_LEFT_OUT.fetch_add(count_lines(rest), Relaxed);
}

/// Returns what a stalled reader did not take.
fn write<'a>(stderr: &Descriptor, mut text: &'a [u8], is_stalled: &mut bool) -> &'a [u8] {
    let mut idle = Wait::begin();
    let mut spares_room = !process::is_exiting();
    let mut is_first_look = true;
    while !text.is_empty() {
        let level = stderr.level();
        let has_fallen = level.is_some_and(|it| it.unread < UNREAD.swap(it.unread, Relaxed));
        // Fewer unread bytes show that somebody reads. At the first look that may have been long
        // ago, so it counts only to end a stall.
        if has_fallen && (*is_stalled || !is_first_look) {
            (idle, *is_stalled, spares_room) = (Wait::begin(), false, false);
        }
        is_first_look = false;

        let room = match level {
            Some(Level { unread, capacity: Some(all) }) if spares_room => {
                (all - all / PROGRAMS_SHARE).saturating_sub(unread)
            }
            Some(Level { unread, capacity: Some(all) }) => (all / 2).saturating_sub(unread).max(1),
            _ => text.len(),
        };
        let written = match room {
            0 if !stderr.is_broken() => Err(ErrorKind::WouldBlock.into()),
            _ => stderr.write(lines::first(text, room.max(lines::ATOMIC), usize::MAX)),
        };
        match written {
            Ok(count @ 1..) => {
                IS_IN_A_LINE.store(text[count - 1] != b'\n', Relaxed);
                (text, idle) = (&text[count..], Wait::begin());
                // A write into a pipe may only have used the room that was left to the program, so
                // it does not end a stall.
                *is_stalled &= level.is_some_and(|it| it.capacity.is_some() && it.unread > 0);
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                if *is_stalled || idle.length() >= PATIENCE {
                    break;
                }
                // A pipe that others have filled has no room to spare.
                let is_full = !stderr.wait_for_room(Duration::ZERO);
                spares_room &= !is_full;
                if is_full {
                    stderr.wait_for_room(GLANCE);
                } else {
                    std::thread::sleep(NAP);
                }
            }
            // It is closed or its disk is full, so nobody could be told.
            _ => return &[],
        }
    }
    text
}

fn count_lines(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte == b'\n').count()
}
