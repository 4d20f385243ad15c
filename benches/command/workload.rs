//! A loop of unlike kinds of real work, for measuring the `devspan` command on real timings.
//!
//! `command_workload [ITERATIONS [LABEL PERCENT]]` does that much more work under one label, in
//! steps of 10%.

use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;

use devspan::span;

fn main() {
    let argument = |at| std::env::args().nth(at);
    let number = |at| argument(at).map(|it| it.parse::<usize>().expect("a whole number"));
    let (iterations, heavier, percent) = (number(1).unwrap_or(400), argument(2), number(3));
    // Whole rounds of the same size, since a larger table or list would not cost in proportion.
    let rounds =
        |label| 0..10 + percent.filter(|_| heavier.as_deref() == Some(label)).unwrap_or(0) / 10;

    let mut random = fastrand::Rng::with_seed(1);
    let mut cells = vec![1.0f32; 1_024];
    let (source, mut target) = (vec![1u8; 1 << 18], vec![0u8; 1 << 18]);
    let mut keys = |count| (0..count).map(|_| random.u32(..)).collect::<Vec<_>>();

    for _ in 0..iterations {
        span!("draw", { rounds("draw").for_each(|_| drop(black_box(keys(4_000)))) });
        span!("stencil", {
            rounds("stencil").for_each(|_| (0..4).for_each(|_| sweep(&mut cells)))
        });
        span!("hash", {
            for _ in rounds("hash") {
                black_box(keys(400).into_iter().zip(0..).collect::<HashMap<_, u32>>());
            }
        });
        span!("tree", {
            for _ in rounds("tree") {
                black_box(keys(400).into_iter().zip(0..).collect::<BTreeMap<_, u32>>());
            }
        });
        span!("sort", { rounds("sort").for_each(|_| black_box(&mut keys(800)).sort_unstable()) });
        span!("print", {
            for _ in rounds("print") {
                black_box(keys(200).iter().map(u32::to_string).collect::<Vec<_>>());
            }
        });
        span!("copy", {
            rounds("copy").for_each(|_| black_box(&mut target).copy_from_slice(&source))
        });
        for layer in 0..4 {
            span!("layer", key = layer);
            rounds("layer").for_each(|_| sweep(&mut cells[..512]));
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
