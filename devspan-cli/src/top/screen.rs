//! The live view on a terminal, which is put back as it was however the view ends.

use std::io;
use std::mem::ManuallyDrop;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use ratatui::crossterm::event::{self, Event, KeyEventKind};
use ratatui::crossterm::terminal::is_raw_mode_enabled;
use ratatui::style::{Color, Style};
use ratatui::text::Line;
use ratatui::{DefaultTerminal, Frame};

use super::feed::Feed;
use super::section::Tone;
use super::view::View;
use super::watch::Snapshot;
use super::{frame, tree};
use crate::signals::Signals;

/// How often it looks for a signal and for new lines.
const CHECK_EVERY: Duration = Duration::from_millis(100);
/// The longest time between two snapshots, so that a silent process is noticed.
const LONGEST_REST: Duration = Duration::from_secs(2);

/// ratatui's own drop prints its errors, which panics once the terminal has gone.
struct Screen(ManuallyDrop<DefaultTerminal>);

impl Drop for Screen {
    fn drop(&mut self) {
        // After a panic, leaving the screen again would put the cursor above its message.
        if is_raw_mode_enabled().unwrap_or(true) {
            _ = ratatui::try_restore();
        }
        _ = self.0.show_cursor();
    }
}

pub fn run(feed: Feed, view: View, interval: Duration, has_colour: bool) -> Result<()> {
    let signals = Signals::catch()?;
    // This also restores the terminal before a panic's message.
    let terminal = ratatui::try_init().inspect_err(|_| _ = ratatui::try_restore());
    let mut screen = Screen(ManuallyDrop::new(terminal.context("cannot use the terminal")?));
    let outcome = show(&mut screen.0, feed, view, interval, has_colour, &signals);
    drop(screen);
    signals.obey();
    outcome
}

fn show(
    terminal: &mut DefaultTerminal,
    mut feed: Feed,
    mut view: View,
    interval: Duration,
    has_colour: bool,
    signals: &Signals,
) -> Result<()> {
    let events = events();
    let (mut snapshot, mut taken, mut has_changed) = (feed.snapshot()?, Instant::now(), true);
    while !view.is_closed && !signals.has_come() {
        let rest = if feed.has_news()? { LONGEST_REST.min(interval / 2) } else { LONGEST_REST };
        if !view.is_paused && taken.elapsed() >= rest {
            (snapshot, taken, has_changed) = (feed.snapshot()?, Instant::now(), true);
        }
        if has_changed {
            let drawn = terminal.draw(|frame| draw(frame, &snapshot, &mut view, has_colour));
            drawn.context("cannot write to the terminal")?;
        }
        let event = match events.recv_timeout(CHECK_EVERY.min(interval)) {
            Ok(event) => Some(event.context("cannot read keys from the terminal")?),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => bail!("the thread that reads keys has panicked"),
        };
        has_changed = event.is_some();
        if let Some(Event::Key(key)) = event
            && key.kind != KeyEventKind::Release
        {
            view.press(key, &tree::figures(&snapshot, &view));
        }
    }
    Ok(())
}

/// They are read on a thread, since crossterm's read never returns once the terminal has gone.
fn events() -> Receiver<io::Result<Event>> {
    let (sender, receiver) = mpsc::sync_channel(0);
    std::thread::spawn(move || while sender.send(event::read()).is_ok() {});
    receiver
}

pub fn draw(frame: &mut Frame<'_>, snapshot: &Snapshot, view: &mut View, has_colour: bool) {
    let area = frame.area();
    let lines = frame::on_screen(snapshot, view, area.width.into(), area.height.into());
    for ((tone, text), row) in lines.into_iter().zip(area.rows()) {
        frame.render_widget(Line::styled(text, style(tone, has_colour)), row);
    }
}

fn style(tone: Tone, has_colour: bool) -> Style {
    let (style, colour) = match tone {
        Tone::Plain => (Style::new(), None),
        Tone::Strong => (Style::new().bold(), None),
        Tone::Titles => (Style::new().reversed(), Some(Color::Cyan)),
        Tone::Alarming => (Style::new().bold(), Some(Color::Yellow)),
        Tone::Faint => (Style::new().dim(), None),
    };
    Style { fg: colour.filter(|_| has_colour), ..style }
}
