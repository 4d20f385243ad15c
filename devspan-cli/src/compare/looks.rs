//! A *look* judges the pairs of runs so far, so that a clear answer can end the comparison early.
//!
//! Each look is another chance of a false alarm, so the allowed chance, the *risk*, is split among
//! them.

use crate::diff::RISK;

/// Fewer pairs seldom give a clear answer, and a look at them would waste its risk.
const FIRST_LOOK: usize = 10;

#[derive(Debug, PartialEq)]
pub struct Look {
    /// How many have been run by then.
    pub pairs: usize,
    pub risk: f64,
}

/// The looks for at most `most` pairs. Each has twice the pairs of the one before, and gets risk in
/// proportion to the pairs that it adds.
pub fn up_to(most: usize) -> Vec<Look> {
    let early = std::iter::successors(Some(FIRST_LOOK), |pairs| Some(2 * pairs));
    // A look shortly before the last would leave that one little risk.
    let early = early.take_while(|pairs| 3 * pairs <= 2 * most);
    let mut before = 0;
    let look = |pairs| {
        let added = pairs - std::mem::replace(&mut before, pairs);
        Look { pairs, risk: RISK * added as f64 / most as f64 }
    };
    early.chain([most]).map(look).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_looks_end_at_the_limit_and_spend_the_risk_once() {
        let pairs = |most| up_to(most).iter().map(|look| look.pairs).collect::<Vec<_>>();
        assert_eq!([pairs(3), pairs(12), pairs(50)], [&[3][..], &[12], &[10, 20, 50]]);
        for most in 1..500 {
            let spent: f64 = up_to(most).iter().map(|look| look.risk).sum();
            assert!((spent - RISK).abs() < 1e-12, "{most}: {spent}");
        }
    }
}
