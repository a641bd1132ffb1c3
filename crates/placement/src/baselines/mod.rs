//! Schedulers that take one pod at a time. They obey every hard rule, and know nothing of Foresail's aims.

pub mod node_score;
pub mod scheduler;

use crate::layout::Layout;

/// Offers each pod to `choose`, by priority and then as listed. A pod that finds no node is tried again for as long as
/// a rule between pods may have come to allow it.
fn one_at_a_time(layout: &mut Layout, mut choose: impl FnMut(&mut Layout, usize) -> Option<usize>) {
    let (groups, mut waiting) = (&layout.problem.groups, layout.take_left_out());
    let pods = groups
        .iter()
        .enumerate()
        .flat_map(|(index, group)| group.pods.iter().map(move |&pod| (group.tier, pod, index)));
    let mut queue: Vec<_> = pods.collect();
    queue.sort_unstable();
    let mut hopeless = vec![false; groups.len()];
    loop {
        let before = queue.len();
        queue.retain(|&(.., group)| {
            let node = if hopeless[group] { None } else { choose(layout, group) };
            node.inspect(|&node| layout.put(group, node));
            (hopeless[group], waiting[group]) =
                (node.is_none(), waiting[group] - usize::from(node.is_some()));
            node.is_none()
        });
        if queue.len() == before {
            return layout.leave_out(&waiting);
        }
        hopeless.iter_mut().zip(groups).for_each(|(hopeless, group)| *hopeless &= group.roles.is_empty());
    }
}
