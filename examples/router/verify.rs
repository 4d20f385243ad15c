//! Checks the finished routes against the board, without trusting the router's own books.

use super::board::Board;
use super::route::Route;

/// Every route must join its pins without a gap, and keep off obstacles and other nets.
pub fn check(board: &Board, routes: &[Route]) -> Result<(), String> {
    let mut owners = vec![None; board.area().cell_count()];
    for (number, (&net, route)) in board.nets().iter().zip(routes).enumerate() {
        let ends = route.cells.first().zip(route.cells.last());
        if ends.is_none_or(|(first, last)| first.site != net.source || last.site != net.target) {
            return Err(format!("net {number} does not reach its pins"));
        }

        // A move is either one step on a layer or a via, never both.
        for pair in route.cells.windows(2) {
            let (from, to) = (pair[0], pair[1]);
            if from.site.steps_to(to.site) != usize::from(from.layer == to.layer) {
                return Err(format!("net {number} jumps from {from:?} to {to:?}"));
            }
        }

        for cell in route.footprint() {
            if !board.is_open_to(net, cell.site) {
                return Err(format!("net {number} hits an obstacle or a pin at {cell:?}"));
            }
            let owner = *owners[board.area().cell_index(cell)].get_or_insert(number);
            if owner != number {
                return Err(format!("nets {owner} and {number} share {cell:?}"));
            }
        }
    }
    Ok(())
}
