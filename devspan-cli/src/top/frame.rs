//! A *frame* is one snapshot as lines of text: a heading, the sections and, on a screen, a line of
//! help.

use std::path::Path;

use devspan::__raw::text;

use super::columns::cut;
use super::lists::Untagged;
use super::section::{Line, Section, Tone};
use super::view::{Pane, View, checked_filter};
use super::watch::{Omissions, Snapshot, State};
use super::{lists, tree};
use crate::console::counted;

const KEYS: &str = "s sort  / filter  p pause  q quit";

/// No section is cut, since text cannot be scrolled.
pub fn printed(snapshot: &Snapshot, view: &View) -> String {
    let mut lines = heading(snapshot, view);
    for section in sections(snapshot, view, usize::MAX, Untagged::OnlyWithoutTags) {
        lines.push((Tone::Plain, String::new()));
        lines.extend(section.lines(usize::MAX, &mut 0));
    }
    lines.into_iter().map(|(_, line)| line + "\n").collect()
}

/// Exactly `height` lines, none wider than `width`. It brings the view's scroll within the rows.
pub fn on_screen(snapshot: &Snapshot, view: &mut View, width: usize, height: usize) -> Vec<Line> {
    let mut lines = heading(snapshot, view);
    let sections = sections(snapshot, view, width, Untagged::Last);
    let room = height.saturating_sub(lines.len() + 1);
    let gaps = sections.len() - 1;
    // The bars of titles set the sections apart well enough when lines are scarce.
    let has_gaps = room >= 6 * sections.len();
    let heights = shares(&sections, if has_gaps { room - gaps } else { room });
    for (at, (section, height)) in sections.into_iter().zip(heights).enumerate() {
        lines.extend((at > 0 && has_gaps).then(|| (Tone::Plain, String::new())));
        let scrolls = if view.pane == Pane::All { at == 0 } else { at == gaps };
        let mut at_the_top = 0;
        let scroll = if scrolls { &mut view.scroll } else { &mut at_the_top };
        lines.extend(section.lines(height, scroll));
    }
    lines.resize(height.saturating_sub(1), (Tone::Plain, String::new()));
    lines.extend((height > 0).then(|| footer(view)));
    lines.into_iter().map(|(tone, line)| (tone, cut_between_words(&line, width))).collect()
}

/// Half of a number would be a wrong one.
fn cut_between_words(line: &str, width: usize) -> String {
    let short = cut(line, width);
    match short.rsplit_once(' ') {
        Some((words, _)) if short != line => format!("{words} …"),
        _ => short,
    }
}

fn sections(snapshot: &Snapshot, view: &View, width: usize, untagged: Untagged) -> Vec<Section> {
    let shows = |pane| view.pane == pane || view.pane == Pane::All;
    let (picked, mut sections) = (&snapshot.picked(&view.filter), Vec::new());
    if shows(Pane::Tree) {
        sections.push(tree::section(snapshot, view, picked, width));
    }
    if shows(Pane::Open) {
        sections.push(lists::open(snapshot, picked, width));
    }
    if shows(Pane::Slowest) {
        sections.push(lists::slowest(snapshot, picked, width, untagged));
    }
    if view.pane == Pane::Kernels || (view.pane == Pane::All && lists::has_activity(snapshot)) {
        sections.extend(lists::findings(snapshot, picked, width));
        sections.push(lists::kernels(snapshot, picked, width));
    }
    sections
}

/// Deals out `room` in turns, to each section that can use more. The first gets two lines a turn.
fn shares(sections: &[Section], mut room: usize) -> Vec<usize> {
    let mut heights = vec![0; sections.len()];
    loop {
        let before = room;
        for at in [0].into_iter().chain(0..sections.len()) {
            if room > 0 && heights[at] < sections[at].height() {
                (heights[at], room) = (heights[at] + 1, room - 1);
            }
        }
        if room == before {
            return heights;
        }
    }
}

fn heading(snapshot: &Snapshot, view: &View) -> Vec<Line> {
    let Snapshot { header, state, profiles, .. } = snapshot;
    let program = header.command.first().and_then(|path| Path::new(path).file_name()?.to_str());
    let words = program.into_iter().chain(header.command.iter().skip(1).map(String::as_str));
    let (pid, host) = (header.pid, &header.host);
    let process = format!("process {pid} on {host}: {}", Vec::from_iter(words).join(" "));

    let mut facts = Vec::from_iter(view.is_paused.then(|| "PAUSED".to_owned()));
    facts.extend(match state {
        State::Running => None,
        State::Complete => Some("the file is complete".into()),
        State::Ended => Some("the process has ended".into()),
        State::Lost => Some("the process was killed, or has dropped this command".into()),
    });
    if let [only] = &profiles[..] {
        let whose = only.summary.profiler().map(|_| format!("{}: ", tree::name(only, snapshot)));
        facts.push(whose.unwrap_or_default() + &tree::period(only, snapshot));
    }
    let filter = &view.filter;
    facts.extend((!filter.is_empty()).then(|| format!("filter {}", text::printable(filter))));
    let is_stale = view.is_paused
        || matches!(state, State::Ended | State::Lost)
        || (*state == State::Running && matches!(&profiles[..], [only] if only.silence.is_some()));

    let mut lines = vec![(Tone::Strong, text::printable(process.trim_end_matches([':', ' '])))];
    let tone = if is_stale { Tone::Alarming } else { Tone::Plain };
    lines.extend((!facts.is_empty()).then(|| (tone, facts.join("; "))));
    lines.extend(omissions(snapshot.omissions).map(|text| (Tone::Alarming, text)));
    lines
}

fn omissions(Omissions { has_skipped, dropped_lines, profilers }: Omissions) -> Option<String> {
    let mut missing =
        Vec::from_iter(has_skipped.then(|| "earlier parts of this long file".to_owned()));
    let lines = format!("{} that the program dropped", counted(dropped_lines, "line"));
    missing.extend((dropped_lines > 0).then_some(lines));
    missing.extend((profilers > 0).then(|| counted(profilers, "older profiler")));
    (!missing.is_empty()).then(|| format!("left out: {}", missing.join(", ")))
}

fn footer(view: &View) -> Line {
    if let Some(draft) = &view.draft {
        let hint = match checked_filter(draft) {
            Ok(_) => "as in attn*,-attn_mask. Enter applies, Esc cancels",
            Err(_) => "a label must follow the -",
        };
        return (Tone::Strong, format!("filter: {}_  ({hint})", text::printable(draft)));
    }
    let tab = |(number, pane): (u8, Pane)| match pane == view.pane {
        true => format!("[{number} {}]", pane.name()),
        false => format!(" {number} {}", pane.name()),
    };
    (Tone::Faint, format!("{}  {KEYS}", String::from_iter((1..).zip(Pane::ALL).map(tab))))
}
