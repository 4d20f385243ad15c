//! What the user has chosen to see, and the keys that change it.

use anyhow::Result;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::figure::{Clock, Figure};
use crate::filter::Picked;

const PAGE: usize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pane {
    #[default]
    All,
    Tree,
    Open,
    Slowest,
    Kernels,
}

#[derive(Default)]
pub struct View {
    pub pane: Pane,
    pub sort: Figure,
    pub clock: Clock,
    /// Kept as text, since its meaning changes as new names come.
    pub filter: String,
    /// The filter that is being typed.
    pub draft: Option<String>,
    pub is_paused: bool,
    /// The rows that are scrolled off the top. Under `All`, those of the tree.
    pub scroll: usize,
    pub is_closed: bool,
}

impl Pane {
    pub const ALL: [Self; 5] = [Self::All, Self::Tree, Self::Open, Self::Slowest, Self::Kernels];

    pub fn name(self) -> &'static str {
        ["all", "tree", "open", "slowest", "kernels"][self as usize]
    }
}

/// Checks what can be checked of a filter before any name is known.
pub fn checked_filter(text: &str) -> Result<String> {
    Picked::new(text, []).map(|_| text.trim().into())
}

impl View {
    /// `figures` are those that the tree has, so that sorting passes over the others.
    pub fn press(&mut self, key: KeyEvent, figures: &[Figure]) {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            self.is_closed |= key.code == KeyCode::Char('c');
        } else if self.draft.is_some() {
            self.edit(key.code);
        } else {
            self.obey(key.code, figures);
        }
    }

    fn edit(&mut self, key: KeyCode) {
        let Some(draft) = &mut self.draft else { return };
        match key {
            KeyCode::Char(character) => draft.push(character),
            KeyCode::Backspace => _ = draft.pop(),
            KeyCode::Esc => self.draft = None,
            KeyCode::Enter => {
                if let Ok(filter) = checked_filter(draft) {
                    (self.filter, self.draft, self.scroll) = (filter, None, 0);
                }
            }
            _ => {}
        }
    }

    fn obey(&mut self, key: KeyCode, figures: &[Figure]) {
        let panes = Pane::ALL.len();
        match key {
            KeyCode::Char('q') => self.is_closed = true,
            KeyCode::Char('p' | ' ') => self.is_paused ^= true,
            KeyCode::Char('/') => self.draft = Some(String::new()),
            KeyCode::Esc => self.filter.clear(),
            KeyCode::Char('s') => {
                let later = figures.iter().find(|&&it| it as usize > self.sort as usize);
                self.sort = *later.or(figures.first()).unwrap_or(&self.sort);
            }
            KeyCode::Char('c') => {
                self.clock = if self.clock == Clock::Host { Clock::Gpu } else { Clock::Host };
            }
            KeyCode::Char(digit @ '1'..='5') => self.show(digit as usize - '1' as usize),
            KeyCode::Tab | KeyCode::Right => self.show((self.pane as usize + 1) % panes),
            KeyCode::BackTab | KeyCode::Left => self.show((self.pane as usize + panes - 1) % panes),
            KeyCode::Down | KeyCode::Char('j') => self.scroll = self.scroll.saturating_add(1),
            KeyCode::Up | KeyCode::Char('k') => self.scroll = self.scroll.saturating_sub(1),
            KeyCode::PageDown => self.scroll = self.scroll.saturating_add(PAGE),
            KeyCode::PageUp => self.scroll = self.scroll.saturating_sub(PAGE),
            KeyCode::Home => self.scroll = 0,
            KeyCode::End => self.scroll = usize::MAX,
            _ => {}
        }
    }

    fn show(&mut self, pane: usize) {
        (self.pane, self.scroll) = (Pane::ALL[pane], 0);
    }
}
