//! A loop of unlike kinds of real work, for measuring the `devspan` command on real timings.
//!
//! `command_workload [ITERATIONS [LABEL PERCENT]]` does that much more work under `stencil` or `print`.

use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;

use devspan::span;

fn main() {
    let argument = |at| std::env::args().nth(at);
    let number = |at| argument(at).map(|it| it.parse::<usize>().expect("a whole number"));
    let percent = |label| 100 + number(3).filter(|_| argument(2).unwrap() == label).unwrap_or(0);
    let iterations = number(1).unwrap_or(400);
    let (sweeps, printed) = (percent("stencil"), 40 * percent("print"));

    let mut random = fastrand::Rng::with_seed(1);
    let mut cells = vec![1.0f32; 2_048];
    let (source, mut target) = (vec![1u8; 1 << 20], vec![0u8; 1 << 20]);

    for _ in 0..iterations {
        let mut keys: Vec<u32> = span!("draw", { (0..4_000).map(|_| random.u32(..)).collect() });
        span!("stencil", { (0..sweeps).for_each(|_| sweep(&mut cells)) });
        span!("hash", { black_box(keys.iter().zip(0..).collect::<HashMap<_, u32>>()) });
        span!("tree", { black_box(keys.iter().zip(0..).collect::<BTreeMap<_, u32>>()) });
        span!("sort", { keys.sort_unstable() });
        span!("print", {
            black_box(keys.iter().cycle().take(printed).map(u32::to_string).collect::<Vec<_>>())
        });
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
