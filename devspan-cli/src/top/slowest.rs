//! The longest single calls since `top` began, which stay after their step has left the figures.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use devspan::__raw::{Name, RawSummary};
use devspan::Call;

/// For each label. A call without a tag says little more than the maximum does.
const MOST_TAGGED: usize = 100;
const MOST_UNTAGGED: usize = 3;
const MOST_IN_ALL: usize = 2_000;

#[derive(Clone)]
pub struct SlowCall {
    pub profiler: Option<Arc<str>>,
    pub name: Name,
    pub call: Call,
}

#[derive(Clone, Default)]
pub struct Slowest(Vec<SlowCall>);

impl Slowest {
    pub fn add(&mut self, summary: &RawSummary) {
        for part in &summary.parts {
            self.0.extend(part.measures.slowest.calls().iter().map(|call| SlowCall {
                profiler: summary.profiler.clone(),
                name: summary.paths[part.path].name.clone(),
                call: call.clone(),
            }));
        }
        if self.0.len() > 2 * MOST_IN_ALL {
            self.0 = std::mem::take(self).ranked();
        }
    }

    /// Those with a tag come first, since they can be looked up. Then the longest come first.
    pub fn ranked(mut self) -> Vec<SlowCall> {
        self.0.sort_by_key(|it| (it.call.tag().is_none(), Reverse(it.call.length())));
        let mut counts = HashMap::<_, usize>::new();
        self.0.retain(|SlowCall { profiler, name, call }| {
            let has_tag = call.tag().is_some();
            let count = counts.entry((profiler.clone(), name.label.clone(), has_tag)).or_default();
            *count += 1;
            *count <= if has_tag { MOST_TAGGED } else { MOST_UNTAGGED }
        });
        self.0.truncate(MOST_IN_ALL);
        self.0
    }
}
