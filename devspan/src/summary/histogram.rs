//! A log-linear histogram of nanoseconds that merges without loss.
//!
//! An *octave* is the values between two powers of two, and has 32 *buckets*.

use alloc::boxed::Box;
use alloc::vec::Vec;

/// Buckets per power of two. The middle of a bucket is within 1/64 of all that it holds.
pub const BUCKETS_PER_OCTAVE: usize = 32;
/// Enough for any `u64`.
pub const OCTAVES: usize = 60;

/// The bucket that holds `nanos`. Below 64, each value has its own.
#[inline]
pub fn bucket_of(nanos: u64) -> usize {
    const EXACT_IN_A_FLOAT: u64 = 1 << f64::MANTISSA_DIGITS;
    const SPARE_BITS: u32 = u64::BITS - f64::MANTISSA_DIGITS;
    // The bucket is a float's exponent and the first five bits of its fraction. Finding the highest
    // bit instead is slower on AMD's CPUs, where it takes microcode.
    let of_float =
        |nanos: u64| ((nanos as i64 as f64).to_bits() >> 47).wrapping_sub((1023 + 4) << 5);
    if nanos >= EXACT_IN_A_FLOAT {
        return of_float(nanos >> SPARE_BITS) as usize + SPARE_BITS as usize * BUCKETS_PER_OCTAVE;
    }
    core::hint::select_unpredictable(nanos < 32, nanos, of_float(nanos)) as usize
}

/// The value that stands for all of `bucket`.
pub fn middle_of(bucket: u16) -> u64 {
    let bucket = usize::from(bucket);
    let shift = (bucket / BUCKETS_PER_OCTAVE).saturating_sub(1);
    let lowest = ((bucket - shift * BUCKETS_PER_OCTAVE) as u64) << shift;
    lowest + (1 << shift) / 2
}

/// How many values fell into each bucket.
#[derive(Clone, Debug)]
pub struct Histogram(Form);

#[derive(Clone, Debug)]
enum Form {
    Few(Few),
    /// The count of each bucket from `first` on.
    Dense {
        first: u16,
        counts: Box<[u64]>,
    },
}

/// The bucket of each value. Most labels are called this rarely in an iteration, and their
/// histograms then need no allocation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Few {
    len: u16,
    buckets: [u16; 14],
}

impl Histogram {
    /// Takes the count of each bucket from `first` on.
    pub fn of_counts(first: u16, counts: Vec<u64>) -> Self {
        Self(Form::Dense { first, counts: counts.into() })
    }

    #[inline]
    pub fn add(&mut self, nanos: u64) {
        self.add_to(bucket_of(nanos) as u16);
    }

    pub fn merge(&mut self, other: &Self) {
        let mut more = match &other.0 {
            Form::Few(more) => more.buckets(),
            Form::Dense { first, counts } => {
                return add_each(self.counts(*first, counts.len()), counts);
            }
        };
        // Totals are dense, and as a rule have room.
        let mut outside = None;
        if let Form::Dense { first, counts } = &mut self.0 {
            let first = usize::from(*first);
            outside = more.find(|&bucket| {
                let count = counts.get_mut(usize::from(bucket).wrapping_sub(first));
                let Some(count) = count else { return true };
                *count = count.wrapping_add(1);
                false
            });
        }
        for bucket in outside.into_iter().chain(more) {
            self.add_to(bucket);
        }
    }

    /// The buckets that are not empty, as `(bucket, count)` in rising order.
    pub fn buckets(&self) -> Vec<(u16, u64)> {
        match &self.0 {
            Form::Few(few) => {
                let (mut sorted, len) = (few.buckets, few.len.into());
                sorted[..len].sort_unstable();
                sorted[..len].chunk_by(u16::eq).map(|same| (same[0], same.len() as u64)).collect()
            }
            Form::Dense { first, counts } => {
                (*first..).zip(counts.iter().copied()).filter(|&(_, count)| count > 0).collect()
            }
        }
    }

    /// The `rank`-th smallest value, counted from 1.
    pub fn value_at(&self, rank: u64) -> Option<u64> {
        let mut seen = 0u64;
        self.buckets().into_iter().find_map(|(bucket, count)| {
            seen = seen.saturating_add(count);
            (seen >= rank).then(|| middle_of(bucket))
        })
    }

    /// The memory that it owns.
    pub fn heap_bytes(&self) -> usize {
        if let Form::Dense { counts, .. } = &self.0 { size_of_val(&**counts) } else { 0 }
    }

    #[inline(always)]
    fn add_to(&mut self, bucket: u16) {
        let count = match &mut self.0 {
            Form::Few(few) => match few.push(bucket) {
                Some(()) => return,
                None => None,
            },
            Form::Dense { first, counts } => counts.get_mut(bucket.wrapping_sub(*first) as usize),
        };
        match count {
            Some(count) => *count = count.saturating_add(1),
            None => add_each(self.counts(bucket, 1), &[1]),
        }
    }

    /// The counts of `len` buckets from `start` on, for which it makes room if need be.
    #[inline(never)]
    fn counts(&mut self, start: u16, len: usize) -> &mut [u64] {
        let (start, end) = (usize::from(start), usize::from(start) + len);
        let own = match &self.0 {
            Form::Few(_) => None,
            Form::Dense { first, counts } => Some((usize::from(*first), counts.len())),
        };
        let (low, high) = own.map_or((start, end), |(first, len)| (first, first + len));
        if own.is_none() || start < low || end > high {
            // By whole octaves, so that it seldom has to grow again.
            let low = low.min(start) / BUCKETS_PER_OCTAVE * BUCKETS_PER_OCTAVE;
            let high = high.max(end).next_multiple_of(BUCKETS_PER_OCTAVE);
            let wide = Self::of_counts(low as u16, alloc::vec![0; high - low]);
            let narrow = core::mem::replace(self, wide);
            self.merge(&narrow);
        }
        let Form::Dense { first, counts } = &mut self.0 else { unreachable!("it was made dense") };
        &mut counts[start - usize::from(*first)..][..len]
    }
}

pub fn add_each(sums: &mut [u64], more: &[u64]) {
    for (sum, more) in sums.iter_mut().zip(more) {
        *sum = sum.saturating_add(*more);
    }
}

impl Few {
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Adds a value's bucket, unless it is full.
    #[inline(always)]
    pub fn push(&mut self, bucket: u16) -> Option<()> {
        *self.buckets.get_mut(usize::from(self.len))? = bucket;
        self.len += 1;
        Some(())
    }

    pub fn buckets(&self) -> impl ExactSizeIterator<Item = u16> {
        self.buckets[..self.len.into()].iter().copied()
    }
}

impl From<Few> for Histogram {
    fn from(few: Few) -> Self {
        Self(Form::Few(few))
    }
}

impl Default for Histogram {
    fn default() -> Self {
        Few::default().into()
    }
}

impl PartialEq for Histogram {
    fn eq(&self, other: &Self) -> bool {
        self.buckets() == other.buckets()
    }
}

impl Eq for Histogram {}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeMap;

    use super::*;

    #[test]
    fn every_value_is_within_a_64th_of_its_buckets_middle() {
        let edges = (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1]);
        for value in (0..5_000).chain(edges).chain([u64::MAX]) {
            let bucket = bucket_of(value);
            let shift = (value | 32).ilog2() - 5;
            assert_eq!(bucket, shift as usize * BUCKETS_PER_OCTAVE + (value >> shift) as usize);
            assert!(bucket < OCTAVES * BUCKETS_PER_OCTAVE);
            assert!(middle_of(bucket as u16).abs_diff(value) <= value / 64, "{value}");
        }
    }

    #[test]
    fn adding_and_merging_keep_each_count_in_both_forms() {
        let spread = |at: u64| at.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (at * 7 % 64);
        let values = |range: core::ops::Range<u64>| range.map(|at| spread(at % 23));
        let of = |range| {
            let mut histogram = Histogram::default();
            for value in values(range) {
                histogram.add(value);
            }
            histogram
        };
        for (split, end) in (0..40).flat_map(|end| (0..=end).map(move |split| (split, end))) {
            let mut counts = BTreeMap::new();
            for value in values(0..end) {
                *counts.entry(bucket_of(value) as u16).or_default() += 1;
            }
            let expected = Vec::from_iter(counts);

            let mut merged = of(0..split);
            merged.merge(&of(split..end));
            assert_eq!(merged.buckets(), expected);
        }
    }
}
