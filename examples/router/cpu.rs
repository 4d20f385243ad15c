//! The wavefront on the CPU, where Dijkstra's order is faster than the GPU's repeated sweeps.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::field::Field;

/// Finds the distance of every cell from the cells at distance 0.
#[inline(never)] // Like a kernel, it is then the same code with `profile` and without.
pub fn spread(field: &mut Field) {
    let mut front: BinaryHeap<_> = (field.distances().iter().enumerate())
        .filter(|&(_, &distance)| distance == 0)
        .map(|(cell, _)| Reverse((0, cell)))
        .collect();

    while let Some(Reverse((distance, cell))) = front.pop() {
        if distance > field.distances()[cell] {
            continue; // A shorter way to this cell turned up after this entry was queued.
        }
        for (next, toll) in field.moves(cell) {
            let offer = distance + toll + field.prices()[next];
            if offer < field.distances()[next] && field.is_open(next) {
                field.distances_mut()[next] = offer;
                front.push(Reverse((offer, next)));
            }
        }
    }
}
