//! Quick valid plans: each group in turn takes the nearest nodes that have room.

use crate::layout::Layout;
use crate::problem::{Problem, Tie, TieKind, Welcome};

/// Who goes first, within a priority.
#[derive(Clone, Copy)]
pub enum Order {
    /// The most weight for their size, which costs little.
    Densest,
    /// The least choice of nodes and then the largest, which packs well.
    Hardest,
    /// Which places the most, when not all fit.
    Smallest,
}

impl Order {
    pub const ALL: [Self; 3] = [Self::Densest, Self::Hardest, Self::Smallest];

    fn groups(self, problem: &Problem) -> Vec<usize> {
        let (groups, sizes) = (&problem.groups, sizes(problem));
        let choice = |group| {
            let open =
                (0..problem.nodes.len()).filter(|&node| problem.welcome(group, node) != Welcome::Barred);
            open.filter(|&node| problem.fitting(group, &problem.free[problem.row(node)]) >= 1.0).count()
        };
        let key = |group: usize| match self {
            Self::Densest => (0, -groups[group].weight / sizes[group]),
            Self::Hardest => (choice(group), -sizes[group]),
            Self::Smallest => (0, sizes[group]),
        };
        let mut keyed: Vec<_> =
            (0..groups.len()).map(|group| ((groups[group].tier, key(group)), group)).collect();
        keyed.sort_by(|(a, _), (b, _)| (a.0, a.1.0).cmp(&(b.0, b.1.0)).then(a.1.1.total_cmp(&b.1.1)));
        keyed.into_iter().map(|(_, group)| group).collect()
    }
}

/// One figure for each group's requests, in which a resource counts by how scarce it is.
fn sizes(problem: &Problem) -> Vec<f64> {
    let (width, groups) = (problem.resources.len(), 0..problem.groups.len());
    let worth = |resource: usize| {
        let supply = problem.free.iter().skip(resource).step_by(width).sum::<f64>().max(1.0);
        let asked = |group: usize| problem.groups[group].pods.len() as f64 * problem.request(group)[resource];
        (groups.clone().map(asked).sum::<f64>() / supply).powi(2) / supply
    };
    let worths: Vec<f64> = (0..width).map(worth).collect();
    let size = |group| {
        problem.request(group).iter().zip(&worths).map(|(request, worth)| request * worth).sum::<f64>()
    };
    groups.map(|group| size(group).max(f64::MIN_POSITIVE)).collect()
}

/// The first of some pods that stay together chooses a domain for them all. For each such choice that is still open:
/// the domains with room for all, or else with the most.
fn roomy_domains<'a>(layout: &Layout<'a>, group: usize, waiting: usize) -> Vec<(&'a Tie, Vec<bool>)> {
    let (problem, roles) = (layout.problem, &layout.problem.groups[group].roles);
    let open = roles.iter().filter(|role| {
        waiting > 0 && problem.ties[role.tie].kind == TieKind::Together && !layout.is_held(role.tie)
    });
    let judge = |tie: &'a Tie| {
        let mut rooms = vec![0.0; tie.members.len()];
        for node in (0..layout.outside()).filter(|&node| layout.has_room(group, node)) {
            let alone = roles.iter().any(|role| problem.ties[role.tie].isolates(role, node));
            tie.domains[node].inspect(|&domain| {
                rooms[domain as usize] += if alone { 1.0 } else { problem.fitting(group, layout.free(node)) }
            });
        }
        let enough = rooms.iter().copied().fold(0.0, f64::max).min(waiting as f64);
        (tie, rooms.iter().map(|&room| room >= enough).collect())
    };
    open.map(|role| judge(&problem.ties[role.tie])).collect()
}

/// Places what it can of the pods that are left out.
pub fn fill(layout: &mut Layout, order: Order) {
    let (problem, outside) = (layout.problem, layout.outside());
    if layout.lists[outside].is_empty() {
        return;
    }
    let (mut waiting, order) = (layout.take_left_out(), order.groups(problem));
    // A pod that was placed may be what another's affinity or spread was waiting for.
    let mut again = true;
    while std::mem::take(&mut again) {
        for &group in &order {
            for (may_crowd, may_intrude) in [(false, false), (false, true), (true, false), (true, true)] {
                let (mut first, roomy) = (0, roomy_domains(layout, group, waiting[group]));
                while waiting[group] > 0 {
                    let suits = |layout: &Layout, node| {
                        layout.has_room(group, node)
                            && roomy.iter().all(|(tie, roomy)| {
                                tie.domains[node].is_some_and(|domain| roomy[domain as usize])
                            })
                            && (may_crowd || !layout.would_crowd(group, node))
                            && (may_intrude || problem.welcome(group, node) == Welcome::Open)
                    };
                    first = (first..outside).find(|&node| suits(layout, node)).unwrap_or(outside);
                    let found =
                        (first..outside).find(|&node| suits(layout, node) && layout.admits(group, node));
                    let Some(node) = found else { break };
                    layout.put(group, node);
                    waiting[group] -= 1;
                    again |= !problem.groups[group].roles.is_empty();
                }
            }
        }
    }
    layout.leave_out(&waiting);
}
