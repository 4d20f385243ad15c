//! The slices that a lane has gathered and not yet sent. They go to the writer a *page* at a time,
//! and all slices of a page have one author and one iteration.

use std::sync::Arc;

use super::item::{Author, Content, Detail, Page, Slice, send};

#[derive(Default)]
pub struct Pages {
    /// The iteration that its slices belong to.
    pub iteration: u64,
    /// A lane outlives its thread, so the author can change.
    author: Option<Arc<Author>>,
    page: Page,
    details: Vec<(usize, Detail)>,
}

impl Pages {
    #[inline(always)]
    pub fn add(&mut self, author: &Arc<Author>, slice: Slice) {
        let is_same = self.author.as_ref().is_some_and(|own| Arc::ptr_eq(own, author));
        if !is_same || self.page.is_full() {
            self.turn_page(author);
        }
        self.page.0.push(slice);
    }

    /// Adds the `slice` of each of the `calls`.
    #[inline(always)]
    pub fn extend<T>(
        &mut self,
        author: &Arc<Author>,
        mut calls: &[T],
        slice: impl Fn(&T) -> Slice,
    ) {
        while let [first, later @ ..] = calls {
            self.add(author, slice(first));
            let room = self.page.0.capacity() - self.page.0.len();
            let fitting;
            (fitting, calls) = later.split_at(room.min(later.len()));
            self.page.0.extend(fitting.iter().map(&slice));
        }
    }

    pub fn add_detailed(&mut self, author: &Arc<Author>, slice: Slice, detail: Detail) {
        self.add(author, slice);
        self.details.push((self.page.0.len() - 1, detail));
    }

    #[cold]
    fn turn_page(&mut self, author: &Arc<Author>) {
        self.send();
        self.author = Some(Arc::clone(author));
        if self.page.is_full() {
            self.page = Page::blank();
        }
    }

    pub fn send(&mut self) {
        if let Some(author) = self.author.as_ref().filter(|_| !self.page.0.is_empty()) {
            // A few slices are copied, so that a short iteration does not hold a whole page.
            let page = match self.page.is_full() {
                true => std::mem::take(&mut self.page),
                false => Page(self.page.0.drain(..).collect()),
            };
            let slices =
                Content::Slices(Arc::clone(author), page, self.details.drain(..).collect());
            send(&author.profiler, self.iteration, slices);
        }
    }
}
