//! What the user has chosen to see, and the keys that change it.

use devspan::__raw::Filter;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::figure::{Clock, Figure};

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

/// A filter, and the text that it was made from.
#[derive(Clone, Default)]
pub struct Patterns {
    pub text: String,
    filter: Filter,
}

#[derive(Default)]
pub struct View {
    pub pane: Pane,
    pub sort: Figure,
    pub clock: Clock,
    pub patterns: Patterns,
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

impl Patterns {
    pub fn parse(text: &str) -> Result<Self, String> {
        let filter = Filter::parse(text).ok_or_else(|| format!("expected {}", Filter::ACCEPTED))?;
        Ok(Self { text: text.trim().into(), filter })
    }

    pub fn allow(&self, label: &str) -> bool {
        self.filter.allows(label)
    }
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
                if let Ok(patterns) = Patterns::parse(draft) {
                    (self.patterns, self.draft, self.scroll) = (patterns, None, 0);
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
            KeyCode::Esc => self.patterns = Patterns::default(),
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
