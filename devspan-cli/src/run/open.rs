//! The calls that were still open at the end of each process's last selected line.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use devspan::__raw::{Name, RawSummary};
use devspan::OpenCall;

use super::job::Job;

/// An open call, and the file that tells of it.
pub struct Open {
    pub file: usize,
    pub call: OpenCall,
}

/// The latest line so far, by file and `profiler_id`.
#[derive(Default)]
pub struct Ends(BTreeMap<(usize, u64), End>);

struct End {
    /// Absent for a window.
    iteration: Option<u64>,
    calls: Vec<OpenCall>,
}

impl Ends {
    /// Takes the open calls out of `line`.
    pub fn add(&mut self, file: usize, profiler_id: u64, line: &mut RawSummary) {
        let iteration = (!line.is_window).then_some(line.iteration);
        let end = End { iteration, calls: std::mem::take(&mut line.open) };
        // Iterations can be written out of order. Windows are not, but their numbers can start anew.
        let known = self.0.get(&(file, profiler_id)).and_then(|known| known.iteration);
        if iteration.zip(known).is_none_or(|(new, known)| new >= known) {
            self.0.insert((file, profiler_id), end);
        }
    }

    /// Oldest first. Of the files that a process wrote in turn only the last counts, since the
    /// calls of the others may have ended in it.
    pub fn finish(mut self, job: &Job<'_>, is_wanted: impl Fn(&Name) -> bool) -> Vec<Open> {
        let mut open = Vec::new();
        for process in &job.processes {
            let mut latest = BTreeMap::new();
            for &file in process.files() {
                for (&(_, profiler_id), end) in self.0.range_mut((file, 0)..=(file, u64::MAX)) {
                    latest.insert(profiler_id, (file, std::mem::take(&mut end.calls)));
                }
            }
            for (file, calls) in latest.into_values() {
                let wanted = calls.into_iter().filter(|call| is_wanted(&call.0.name));
                open.extend(wanted.map(|call| Open { file, call }));
            }
        }
        open.sort_by_key(|it| Reverse(it.call.age()));
        open
    }
}
