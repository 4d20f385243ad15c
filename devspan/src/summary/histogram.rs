//! A log-linear histogram of nanoseconds that merges without loss.

use alloc::vec::Vec;

/// Buckets per power of two. The middle of a bucket is within 1/64 of all that it holds.
pub const BUCKETS_PER_OCTAVE: usize = 32;
/// Enough for any `u64`.
pub const OCTAVES: usize = 60;

/// The bucket that holds `nanos`. Below 64, each value has its own.
#[inline]
pub fn bucket_of(nanos: u64) -> usize {
    let shift = (nanos | 32).ilog2() - 5;
    shift as usize * BUCKETS_PER_OCTAVE + (nanos >> shift) as usize
}

/// The value that stands for all of `bucket`.
pub fn middle_of(bucket: u16) -> u64 {
    let bucket = usize::from(bucket);
    let shift = (bucket / BUCKETS_PER_OCTAVE).saturating_sub(1);
    let lowest = ((bucket - shift * BUCKETS_PER_OCTAVE) as u64) << shift;
    lowest + (1 << shift) / 2
}

/// The buckets that are not empty, as `(bucket, count)` in rising order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Histogram(pub Vec<(u16, u64)>);

impl Histogram {
    pub fn add(&mut self, nanos: u64) {
        let bucket = bucket_of(nanos) as u16;
        let at = self.0.partition_point(|&(other, _)| other < bucket);
        self.add_at(at, bucket, 1);
    }

    pub fn merge(&mut self, other: &Self) {
        let mut at = 0;
        for &(bucket, count) in &other.0 {
            // A long run fills its buckets without gaps, so the distance is known as a rule.
            let ahead =
                self.0.get(at).map_or(0, |&(here, _)| usize::from(bucket.saturating_sub(here)));
            at += match self.0.get(at + ahead) {
                Some(&(found, _)) if found == bucket => ahead,
                _ => self.0[at..self.0.len().min(at + ahead)]
                    .partition_point(|&(other, _)| other < bucket),
            };
            self.add_at(at, bucket, count);
        }
    }

    /// `at` is where `bucket` is or belongs.
    #[inline]
    fn add_at(&mut self, at: usize, bucket: u16, count: u64) {
        match self.0.get_mut(at) {
            Some((found, sum)) if *found == bucket => *sum = sum.saturating_add(count),
            _ => self.0.insert(at, (bucket, count)),
        }
    }

    /// The `rank`-th smallest value, counted from 1.
    pub fn value_at(&self, rank: u64) -> Option<u64> {
        let mut seen = 0u64;
        self.0.iter().find_map(|&(bucket, count)| {
            seen = seen.saturating_add(count);
            (seen >= rank).then(|| middle_of(bucket))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_is_within_a_64th_of_its_buckets_middle() {
        let edges = (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1]);
        for value in (0..5_000).chain(edges).chain([u64::MAX]) {
            let bucket = bucket_of(value);
            assert!(bucket < OCTAVES * BUCKETS_PER_OCTAVE);
            assert!(middle_of(bucket as u16).abs_diff(value) <= value / 64, "{value}");
        }
    }

    #[test]
    fn merging_equals_adding_one_by_one() {
        let of = |values: &[u64]| {
            let mut histogram = Histogram::default();
            values.iter().for_each(|&value| histogram.add(value));
            histogram
        };
        let mut merged = of(&[5, 900, 70_000]);
        merged.merge(&of(&[1, 900, 901, 1 << 40]));
        assert_eq!(merged, of(&[1, 5, 900, 900, 901, 70_000, 1 << 40]));
    }
}
