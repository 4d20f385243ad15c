//! The slices that a lane has gathered and not yet sent.

use std::prelude::rust_2024::*;
use std::sync::Arc;

use super::entry::{Author, Content, Slice};

/// Small enough to stay in the cache, and large enough that sending it costs a span nothing.
const SLICES_PER_PAGE: usize = 512;

#[derive(Default)]
pub struct Log {
    /// The iteration that its slices belong to.
    pub iteration: u64,
    /// A lane outlives its thread, so the author can change.
    author: Option<Arc<Author>>,
    page: Vec<Slice>,
}

impl Log {
    #[inline(always)]
    pub fn add(&mut self, author: &Arc<Author>, slice: Slice) {
        let is_same = self.author.as_ref().is_some_and(|own| Arc::ptr_eq(own, author));
        if !is_same || self.page.len() == self.page.capacity() {
            self.turn_page(author);
        }
        self.page.push(slice);
    }

    #[cold]
    fn turn_page(&mut self, author: &Arc<Author>) {
        self.send();
        self.author = Some(Arc::clone(author));
        self.page.reserve_exact(SLICES_PER_PAGE);
    }

    pub fn send(&mut self) {
        if let Some(author) = self.author.as_ref().filter(|_| !self.page.is_empty()) {
            let slices = Content::Slices(Arc::clone(author), self.page[..].into());
            super::send(&author.source, self.iteration, slices);
            self.page.clear();
        }
    }
}
