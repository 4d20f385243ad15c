//! Corrects active time for an *excerpt*: only some of a file's iterations, as under
//! `--iterations`.
//!
//! Each line says for how long its GPU work overlapped that of other iterations, but not which. A
//! sum subtracts all of that, which is too much where the other iteration is outside the excerpt.

use devspan::__raw::{ActivitySums, RawSummary};

/// For the `totals` of one iteration, which shares nothing with itself.
pub fn forget_other_iterations(totals: &mut RawSummary) {
    for sums in all_sums(totals) {
        (sums.in_other_iterations, sums.in_either) = (0, sums.in_other_paths);
    }
}

/// Marks each active time as a lower bound that may be over 1% too short, and says whether any is.
/// The overlap with iterations outside the excerpt is taken to be that of one mean iteration.
pub fn doubt_shared_ends(totals: &mut RawSummary, iterations: u64) -> bool {
    let mut has_doubts = false;
    for sums in all_sums(totals) {
        let shared =
            sums.in_other_iterations.max(sums.in_either.saturating_sub(sums.in_other_paths));
        if shared / iterations.max(1) > sums.active.saturating_sub(shared) / 100 {
            (sums.doubts, has_doubts) = (sums.doubts.max(1), true);
        }
    }
    has_doubts
}

fn all_sums(totals: &mut RawSummary) -> impl Iterator<Item = &mut ActivitySums> {
    let details = totals.parts.iter_mut().filter_map(|part| part.measures.details.if_any());
    let all = details.map(|details| &mut details.activity).chain([&mut totals.activity]);
    all.flatten().map(|activity| &mut activity.0.sums)
}
