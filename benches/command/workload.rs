//! A loop of unlike kinds of real work, for measuring the `devspan` command on real timings.
//!
//! `command_workload [PERCENT [ITERATIONS]]` does that much more work under the label `stencil`.

use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;

use devspan::span;

const SWEEPS: usize = 100;

fn main() {
    let mut numbers = std::env::args().skip(1).map(|it| it.parse().expect("a whole number"));
    let (more, iterations) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(400));
    let mut random = fastrand::Rng::with_seed(1);
    let mut cells = vec![1.0f32; 2_048];
    let (source, mut target) = (vec![1u8; 1 << 20], vec![0u8; 1 << 20]);

    for _ in 0..iterations {
        let mut keys: Vec<u32> = span!("draw", { (0..4_000).map(|_| random.u32(..)).collect() });
        span!("stencil", { (0..SWEEPS * (100 + more) / 100).for_each(|_| sweep(&mut cells)) });
        span!("hash", { black_box(keys.iter().zip(0..).collect::<HashMap<_, u32>>()) });
        span!("tree", { black_box(keys.iter().zip(0..).collect::<BTreeMap<_, u32>>()) });
        span!("sort", { keys.sort_unstable() });
        span!("print", { black_box(keys.iter().map(u32::to_string).collect::<Vec<_>>()) });
        span!("copy", { black_box(&mut target).copy_from_slice(&source) });
        for layer in 0..4 {
            span!("layer", key = layer);
            (0..10).for_each(|_| sweep(&mut cells));
        }
        devspan::end_iteration();
    }
}

#[inline(never)]
fn sweep(cells: &mut [f32]) {
    for at in 1..cells.len() - 1 {
        cells[at] = 0.5 * (cells[at - 1] + cells[at + 1]);
    }
}
