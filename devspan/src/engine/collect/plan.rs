//! The *plan* says what the timer does for every profiler: whose windows it cuts, and to what budget.

use std::sync::Arc;
use std::time::Duration;

use crate::engine::output::{Line, Sink};

/// The interval of the export's own windows.
const EXPORT_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Plan {
    /// The interval of the program's windows.
    pub window: Option<Duration>,
    pub budget: Option<f64>,
    pub is_exporting: bool,
    pub viewers: Vec<(Viewer, Duration)>,
    /// How many attached commands want spans recorded. Each viewer is one.
    pub guests: usize,
}

/// Takes a series of windows of its own.
pub type Viewer = Arc<Sink<Line>>;

/// Who gets a series of windows.
#[derive(Clone)]
pub enum Audience {
    /// Its listeners and files.
    Program,
    /// Without windows of the program's, it has some until a profiler ends its first iteration.
    Export,
    Viewer(Viewer),
}

impl Plan {
    /// Each with the interval of its windows.
    pub fn audiences(&self) -> Vec<(Audience, Duration)> {
        let own = self.window.map(|interval| (Audience::Program, interval));
        let export =
            self.is_exporting.then_some((Audience::Export, self.window.unwrap_or(EXPORT_EVERY)));
        let viewer =
            |(viewer, interval): &(Viewer, _)| (Audience::Viewer(viewer.clone()), *interval);
        own.into_iter().chain(export).chain(self.viewers.iter().map(viewer)).collect()
    }
}

impl Audience {
    pub fn is_a_viewer(&self) -> bool {
        matches!(self, Self::Viewer(_))
    }
}

impl PartialEq for Audience {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Viewer(one), Self::Viewer(other)) => Arc::ptr_eq(one, other),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}
