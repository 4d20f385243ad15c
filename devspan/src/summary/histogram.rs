//! A log-linear histogram of nanoseconds that merges without loss.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::{fmt, iter};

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
#[derive(Clone)]
pub struct Histogram(Form);

#[derive(Clone)]
enum Form {
    Few(Few),
    /// A page for each octave whose bit is set, in rising order.
    Paged {
        octaves: u64,
        pages: Box<[Page]>,
    },
}

/// The counts of one octave.
pub type Page = [u64; BUCKETS_PER_OCTAVE];

/// The bucket of each value. Most labels are called this rarely in an iteration, and their
/// histograms then need no allocation.
#[derive(Clone, Copy, Default)]
pub struct Few {
    len: u16,
    buckets: [u16; 14],
}

impl Histogram {
    /// Takes the page of each octave whose bit is set, in rising order.
    pub fn of_pages(octaves: u64, page_of: impl FnMut(usize) -> Page) -> Self {
        let mut pages = Vec::with_capacity(octaves.count_ones() as usize);
        pages.extend(set_bits(octaves).map(page_of));
        Self(Form::Paged { octaves, pages: pages.into() })
    }

    /// Takes `(bucket, count)` for buckets that exist.
    pub fn of_buckets(buckets: &[(u16, u64)]) -> Self {
        let mut few = Few::default();
        let fits = |&(bucket, count): &_| (0..count).all(|_| few.push(bucket).is_some());
        if buckets.iter().all(fits) {
            return few.into();
        }
        let mut histogram = Self::default();
        histogram.widen(octaves_of(buckets.iter().map(|&(bucket, _)| bucket)));
        histogram.add_each(buckets.iter().copied());
        histogram
    }

    #[inline]
    pub fn add(&mut self, nanos: u64) {
        let bucket = bucket_of(nanos) as u16;
        if let Form::Few(few) = &mut self.0
            && few.push(bucket).is_some()
        {
            return;
        }
        self.add_each(iter::once((bucket, 1)));
    }

    pub fn merge(&mut self, other: &Self) {
        match (&mut self.0, &other.0) {
            (Form::Few(few), Form::Few(more)) if few.has_room_for(more) => {
                more.buckets().for_each(|bucket| _ = few.push(bucket));
            }
            (_, Form::Few(more)) => self.add_each(more.buckets().map(|bucket| (bucket, 1))),
            (_, Form::Paged { octaves, pages }) => {
                self.widen(*octaves);
                for (octave, more) in set_bits(*octaves).zip(pages) {
                    super::add_each(self.page(octave), more);
                }
            }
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
            Form::Paged { octaves, pages } => set_bits(*octaves)
                .zip(pages)
                .flat_map(|(octave, &page)| ((octave * BUCKETS_PER_OCTAVE) as u16..).zip(page))
                .filter(|&(_, count)| count > 0)
                .collect(),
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
        match &self.0 {
            Form::Few(_) => 0,
            Form::Paged { pages, .. } => size_of_val(&**pages),
        }
    }

    #[inline(always)]
    fn add_each(&mut self, mut counts: impl Iterator<Item = (u16, u64)>) {
        let mut next = counts.next();
        // Neighbours are in the same octave as a rule, and finding its page is the slow part.
        while let Some((first, _)) = next {
            let (octave, _) = octave_and_place(first.into());
            let page = self.page(octave);
            while let Some((bucket, count)) = next
                && let (own, at) = octave_and_place(bucket.into())
                && own == octave
            {
                page[at] = page[at].saturating_add(count);
                next = counts.next();
            }
        }
    }

    /// The page of `octave`, which it makes if need be.
    #[inline(always)]
    fn page(&mut self, octave: usize) -> &mut Page {
        if !matches!(self.0, Form::Paged { octaves, .. } if octaves >> octave & 1 == 1) {
            self.widen(1 << octave);
        }
        match &mut self.0 {
            Form::Paged { octaves, pages } => {
                &mut pages[(*octaves & ((1 << octave) - 1)).count_ones() as usize]
            }
            Form::Few(_) => unreachable!("a widened histogram has pages"),
        }
    }

    /// Makes it paged, with the `wanted` octaves among its own.
    #[inline(never)]
    fn widen(&mut self, wanted: u64) {
        let own = match &self.0 {
            Form::Few(few) => octaves_of(few.buckets()),
            Form::Paged { octaves, .. } if wanted & !octaves == 0 => return,
            Form::Paged { octaves, .. } => *octaves,
        };
        let narrow = core::mem::replace(self, Self::of_pages(own | wanted, |_| Page::default()));
        self.merge(&narrow);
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

    fn has_room_for(&self, more: &Self) -> bool {
        usize::from(self.len + more.len) <= self.buckets.len()
    }
}

#[inline(always)]
pub fn octave_and_place(bucket: usize) -> (usize, usize) {
    (bucket / BUCKETS_PER_OCTAVE, bucket % BUCKETS_PER_OCTAVE)
}

fn octaves_of(buckets: impl Iterator<Item = u16>) -> u64 {
    buckets.fold(0, |octaves, bucket| octaves | 1 << octave_and_place(bucket.into()).0)
}

fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let lowest = bits.trailing_zeros() as usize;
        bits &= bits.checked_sub(1)?;
        Some(lowest)
    })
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

impl fmt::Debug for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.buckets().fmt(f)
    }
}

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
    fn adding_merging_and_rebuilding_keep_each_count_in_both_forms() {
        let spread = |at: u64| at.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (at * 7 % 64);
        let values = |range: core::ops::Range<u64>| range.map(|at| spread(at % 23));
        let of = |range| {
            let mut histogram = Histogram::default();
            values(range).for_each(|value| histogram.add(value));
            histogram
        };
        for (split, end) in (0..40).flat_map(|end| (0..=end).map(move |split| (split, end))) {
            let mut counts = BTreeMap::new();
            values(0..end)
                .for_each(|value| *counts.entry(bucket_of(value) as u16).or_default() += 1);
            let expected = Vec::from_iter(counts);

            let mut merged = of(0..split);
            merged.merge(&of(split..end));
            assert_eq!(merged.buckets(), expected);
            assert_eq!(Histogram::of_buckets(&expected).buckets(), expected);
        }
    }
}
