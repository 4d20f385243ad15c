//! Single calls: the longest that have ended, and those that are still *open*.

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

use crate::text::{Name, debug_by_methods};

/// How many calls a row keeps.
pub const SLOWEST_KEPT: usize = 3;

/// One of the longest calls of a [`Row`](crate::Row).
#[derive(Clone, PartialEq, Eq)]
pub struct Call(#[doc(hidden)] pub RawCall);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RawCall {
    /// In nanoseconds.
    pub length: u64,
    pub ended_unix_ms: u64,
    pub tag: Option<Tag>,
}

/// One word, where an `Arc<str>` would add three to every row.
pub type Tag = Arc<String>;

/// The longest of some calls, longest first. Of two that are as long, the later one comes first.
#[derive(Clone, Debug, Eq)]
pub struct Slowest {
    /// Those past `len` have no length and no tag.
    calls: [Call; SLOWEST_KEPT],
    len: usize,
}

/// A span, future or interval that had not ended when its summary was made.
#[derive(Clone, PartialEq, Eq)]
pub struct OpenCall(#[doc(hidden)] pub RawOpenCall);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawOpenCall {
    pub name: Name,
    pub tag: Option<Tag>,
    /// In nanoseconds.
    pub age: u64,
    /// How many younger calls of its label are not listed. Only the label's last has any.
    pub unlisted: u64,
}

impl Call {
    const NONE: Self = Self(RawCall { length: 0, ended_unix_ms: 0, tag: None });

    /// Its host time.
    pub fn length(&self) -> Duration {
        Duration::from_nanos(self.0.length)
    }

    /// The value of the `tag` option, as text.
    pub fn tag(&self) -> Option<&str> {
        self.0.tag.as_deref().map(String::as_str)
    }

    /// The time of day at which it ended, in whole milliseconds.
    #[cfg(has_std)]
    pub fn ended(&self) -> std::time::SystemTime {
        let since_1970 = Duration::from_millis(self.0.ended_unix_ms);
        std::time::UNIX_EPOCH.checked_add(since_1970).unwrap_or(std::time::UNIX_EPOCH)
    }
}

impl Slowest {
    pub const NONE: Self = Self { calls: [Call::NONE; SLOWEST_KEPT], len: 0 };

    #[inline(always)]
    pub fn calls(&self) -> &[Call] {
        &self.calls[..self.len]
    }

    /// Whether a call of this length could be among them.
    #[inline(always)]
    pub fn admits(&self, length: u64) -> bool {
        length >= self.calls[SLOWEST_KEPT - 1].0.length
    }

    pub fn add(&mut self, call: RawCall) {
        let rank = |it: &RawCall| (it.length, it.ended_unix_ms);
        let mut at = self.len;
        while at > 0 && rank(&self.calls[at - 1].0) < rank(&call) {
            at -= 1;
            if at + 1 < SLOWEST_KEPT {
                self.calls.swap(at, at + 1);
            }
        }
        if let Some(place) = self.calls.get_mut(at) {
            (place.0, self.len) = (call, SLOWEST_KEPT.min(self.len + 1));
        }
    }

    /// Adds the first `count` of `calls`, which are longest first.
    #[inline(always)]
    pub fn absorb(&mut self, calls: [RawCall; SLOWEST_KEPT], count: usize) {
        let more = Self { calls: calls.map(Call), len: count };
        if self.len > 0 {
            return self.merge(&more);
        }
        // Those that it replaces are blank, and have no tags to drop.
        core::mem::forget(core::mem::replace(self, more));
    }

    #[inline(always)]
    pub fn merge(&mut self, other: &Self) {
        if self.admits(other.calls[0].0.length) {
            self.add_all(other.calls());
        }
    }

    #[inline(never)]
    fn add_all(&mut self, calls: &[Call]) {
        for Call(call) in calls {
            if self.admits(call.length) {
                self.add(call.clone());
            }
        }
    }
}

impl PartialEq for Slowest {
    fn eq(&self, other: &Self) -> bool {
        self.calls() == other.calls()
    }
}

impl Default for Slowest {
    fn default() -> Self {
        Self::NONE
    }
}

impl OpenCall {
    /// The label, as it was written.
    pub fn label(&self) -> &str {
        &self.0.name.label
    }

    /// The value of the `key` option, as text.
    pub fn key(&self) -> Option<&str> {
        self.0.name.key.as_deref()
    }

    /// The value of the `tag` option, as text.
    pub fn tag(&self) -> Option<&str> {
        self.0.tag.as_deref().map(String::as_str)
    }

    /// How long it had been open. For a future, that is since its first poll.
    pub fn age(&self) -> Duration {
        Duration::from_nanos(self.0.age)
    }

    /// How many younger calls of this label were open too, and are left out of the list after it.
    pub fn unlisted(&self) -> u64 {
        self.0.unlisted
    }
}

/// Sorts `calls` by age, oldest first, and keeps the `most` oldest of each label.
pub fn keep_oldest(calls: &mut Vec<OpenCall>, most: usize) {
    calls.sort_by_key(|call| core::cmp::Reverse(call.0.age));
    if calls.len() <= most {
        return;
    }
    // For each label, how many are kept and the index of the last.
    let mut labels = alloc::collections::BTreeMap::<_, (usize, usize)>::new();
    for call in core::mem::take(calls) {
        let (kept, last) = labels.entry(call.0.name.label.clone()).or_default();
        if *kept < most {
            (*kept, *last) = (*kept + 1, calls.len());
            calls.push(call);
        } else {
            let unlisted = &mut calls[*last].0.unlisted;
            *unlisted = unlisted.saturating_add(call.0.unlisted).saturating_add(1);
        }
    }
}

debug_by_methods! { Call { length, tag, .. } }
debug_by_methods! { OpenCall { label, key, tag, age, .. } }
