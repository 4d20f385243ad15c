//! How much of a label's self time its thread only waited, as far as CPU time or balance tell.

use std::collections::HashMap;

use devspan::__raw::{self as raw, Name};
use devspan::{Node, Row};

/// In nanoseconds. Absent where nothing tells.
pub fn of(node: &Node) -> Option<u128> {
    let (row, host) = (node.row(), node.row().host()?);
    let own = host.self_time();
    let in_children = host.total().saturating_sub(own);
    let waiting = if let Some(cpu) = whole_cpu(row) {
        // Which children ran on this thread is not known, so the CPU share of all of them is used.
        let known = node.children().iter().map(Node::row);
        let known = known.filter_map(|child| Some((whole_cpu(child)?, child.host()?.total())));
        let (ran, took) = known.fold((0.0, 0.0), |(ran, took), (cpu, total)| {
            (ran + cpu.as_secs_f64(), took + total.as_secs_f64())
        });
        let of_children = if took > 0.0 { in_children.as_nanos() as f64 * ran / took } else { 0.0 };
        own.as_nanos().saturating_sub(cpu.as_nanos().saturating_sub(of_children as u128))
    } else {
        // The span had to wait for the busiest of the threads that ran its children.
        row.balance()?.busiest().saturating_sub(in_children).min(own).as_nanos()
    };
    Some(waiting)
}

fn whole_cpu(row: &Row) -> Option<std::time::Duration> {
    row.cpu().filter(|_| !row.cpu_is_partial())
}

/// The sum over all places of each name.
pub fn by_name(tree: &[Node]) -> HashMap<&Name, u128> {
    let (mut sums, mut nodes) = (HashMap::<_, u128>::new(), Vec::from_iter(tree));
    while let Some(node) = nodes.pop() {
        if let Some(nanos) = of(node) {
            *sums.entry(raw::parts_of_row(node.row()).0).or_default() += nanos;
        }
        nodes.extend(node.children());
    }
    sums
}
