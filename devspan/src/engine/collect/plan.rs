//! The *plan* has the settings that the timer follows for every profiler: who wants windows and how
//! often, and the budget. Whoever wants windows is an *audience*: the program, the metrics export,
//! or a *viewer*, which is an attached command such as `devspan top`.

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

/// The sink that writes windows to one attached command.
pub type Viewer = Arc<Sink<Line>>;

/// Who gets a series of windows.
#[derive(Clone)]
pub enum Audience {
    /// Its listeners and files.
    Program,
    /// The metrics export. If the program has set no windows, it still gets some until a profiler
    /// ends its first iteration, so that a server without iterations is exported too.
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
