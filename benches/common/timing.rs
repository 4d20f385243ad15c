//! The floor that spans are compared with: two raw reads of the CPU's counter.

use std::hint::black_box;
use std::time::Instant;

/// Spans between two read-outs.
pub const BATCH: u64 = 10_000;

/// Times `work`, which does `operations` of something.
pub fn nanos_per(operations: u64, work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_nanos() as f64 / operations as f64
}

/// The nanoseconds of two reads, over one batch.
pub fn floor() -> f64 {
    nanos_per(BATCH, || (0..BATCH).for_each(|_| _ = (black_box(counter()), black_box(counter()))))
}

#[inline(always)]
fn counter() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(target_arch = "aarch64")]
    {
        let ticks;
        // SAFETY: programs may read the virtual counter.
        unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks) };
        ticks
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    {
        black_box(Instant::now());
        0
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
