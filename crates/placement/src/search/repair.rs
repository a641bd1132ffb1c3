//! Ways to get in the pods that are left out, and to make an overfilled layout valid again.

use super::Scale;
use super::fill::{Order, fill};
use crate::layout::Layout;
use crate::problem::Welcome;

/// The nodes that [`make_room`] may look at, in all.
const LOOKS: usize = 10_000_000;

/// The groups that have pods waiting, by priority and then from the smallest.
fn queue(layout: &Layout, waiting: &[usize], scale: &Scale) -> Vec<usize> {
    let (problem, mut groups): (_, Vec<usize>) =
        (layout.problem, (0..waiting.len()).filter(|&group| waiting[group] > 0).collect());
    groups.sort_by_key(|&group| (problem.groups[group].tier, scale.size(problem.request(group)).to_bits()));
    groups
}

/// The nodes that could have a group's pod, if they had no other new ones.
fn hosts(layout: &Layout, group: usize) -> Vec<usize> {
    let problem = layout.problem;
    let could = |&node: &usize| {
        problem.welcome(group, node) != Welcome::Barred
            && problem.fitting(group, &problem.free[problem.row(node)]) >= 1.0
    };
    (0..layout.outside()).filter(could).collect()
}

/// Moves pods that can go elsewhere out of the way of those that cannot.
pub fn make_room(layout: &mut Layout, scale: &Scale) {
    let (mut waiting, mut looks) = (layout.take_left_out(), 0);
    let mut stuck = vec![false; waiting.len()];
    for group in queue(layout, &waiting, scale) {
        for node in hosts(layout, group) {
            while waiting[group] > 0 && looks < LOOKS && clear(layout, group, node, &mut stuck, &mut looks) {
                layout.put(group, node);
                waiting[group] -= 1;
            }
        }
    }
    layout.leave_out(&waiting);
}

/// Whether `node` then admits a pod of `group`. If not, nothing has changed.
fn clear(layout: &mut Layout, group: usize, node: usize, stuck: &mut [bool], looks: &mut usize) -> bool {
    let (before, mut moved) = (layout.lists[node].clone(), Vec::new());
    for place in (0..before.len()).rev() {
        let other = before[place] as usize;
        if layout.admits(group, node) {
            break;
        } else if other == group || stuck[other] {
            continue;
        }
        layout.count(other, node, -1);
        let refuge = (0..layout.outside())
            .find(|&to| to != node && !layout.would_crowd(other, to) && layout.admits(other, to));
        *looks += refuge.unwrap_or(layout.outside());
        match refuge {
            Some(to) => {
                layout.lists[node].remove(place);
                layout.put(other, to);
                moved.push((other, to));
            }
            None => {
                layout.count(other, node, 1);
                stuck[other] = true;
            }
        }
    }
    let cleared = layout.ties_hold() && layout.admits(group, node);
    if !cleared {
        for (other, to) in moved.into_iter().rev() {
            layout.lists[to].pop();
            layout.shift(other, to, node);
        }
        layout.lists[node] = before;
    }
    cleared
}

/// Overfills nodes with the pods that are left out, while the nodes that could have them have room in sum. Returns
/// whether there were any.
pub fn squeeze_in(layout: &mut Layout, scale: &Scale) -> bool {
    let (problem, mut waiting, mut any) = (layout.problem, layout.take_left_out(), false);
    for group in
        queue(layout, &waiting, scale).into_iter().filter(|&group| problem.groups[group].roles.is_empty())
    {
        let nodes = hosts(layout, group);
        let total = |resource| nodes.iter().map(|&node| layout.free(node)[resource]).sum::<f64>().max(0.0);
        let room = problem.fitting(group, &(0..problem.resources.len()).map(total).collect::<Vec<_>>());
        for _ in 0..waiting[group].min(room as usize) {
            let open = nodes.iter().copied().filter(|&node| !layout.would_crowd(group, node));
            let Some(node) = scale.roomiest(layout, group, open) else { break };
            layout.put(group, node);
            (waiting[group], any) = (waiting[group] - 1, true);
        }
    }
    layout.leave_out(&waiting);
    any
}

/// Takes pods off the nodes that are overfilled, and finds them others.
pub fn relieve(layout: &mut Layout, scale: &Scale) {
    let problem = layout.problem;
    for node in 0..layout.outside() {
        while layout.free(node).iter().any(|&free| free < 0.0) {
            // Taking a pod with ties away may break one, and what is small and light is easily placed again.
            let rank = |&place: &usize| {
                let group = layout.lists[node][place] as usize;
                let (request, pods) = (problem.request(group), &problem.groups[group]);
                let excess: Vec<f64> =
                    layout.free(node).iter().zip(request).map(|(free, own)| (-free - own).max(0.0)).collect();
                let loss = 100.0 * scale.size(&excess) + scale.size(request) + pods.weight / scale.weight;
                (!pods.roles.is_empty(), loss.to_bits())
            };
            let place =
                (0..layout.lists[node].len()).min_by_key(rank).expect("only new pods overfill a node");
            let group = layout.lists[node].swap_remove(place) as usize;
            layout.count(group, node, -1);
            layout.put(group, layout.outside());
        }
    }
    fill(layout, Order::Densest);
    make_room(layout, scale);
}
