//! The second phase of `ilp-lstm`: each pod takes the node with the best score that can have it.

use std::collections::BTreeSet;

use crate::layout::Layout;
use crate::{CPU, MEMORY, amount};

/// Of free CPU, free memory and nearness. The paper gives none, so latency counts as much as the other two.
const WEIGHTS: [f64; 3] = [0.25, 0.25, 0.5];

pub fn schedule(layout: &mut Layout) {
    let problem = layout.problem;
    let furthest = problem.rtts.last().copied().unwrap_or(0.0).max(1e-9);
    // From 0, the best, to 1. What is not negative sorts as its bits do.
    let rank = |layout: &Layout, index: usize| {
        let (node, before) = (problem.node(index), &problem.free[problem.row(index)]);
        let used = |resource: usize| {
            let (all, free) =
                (amount(&node.allocatable, [CPU, MEMORY][resource]).max(1.0), layout.free(index)[resource]);
            node.load
                .map_or(1.0 - free / all, |load| load[resource] + (before[resource] - free) / all)
                .clamp(0.0, 1.0)
        };
        let parts = [used(0), used(1), problem.rtts[index] / furthest];
        (parts.iter().zip(WEIGHTS).map(|(part, weight)| part * weight).sum::<f64>().to_bits(), index)
    };
    let (mut ranking, mut last): (BTreeSet<_>, _) =
        ((0..layout.outside()).map(|node| rank(layout, node)).collect(), None);
    super::one_at_a_time(layout, |layout, group| {
        ranking.extend(last.take().map(|node| rank(layout, node)));
        let best = *ranking.iter().find(|&&(_, node)| layout.admits(group, node))?;
        ranking.remove(&best);
        last = Some(best.1);
        last
    });
}
