//! What a planner answers, in the cluster's own terms.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use crate::baselines::{node_score, scheduler};
use crate::layout::Layout;
use crate::problem::{MAX_PAIRS, Problem, TieKind};
use crate::search::search;
use crate::{Cluster, Reason, Violation, check};

/// Pods and nodes are given by their places in the cluster's lists.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// Each pod with its node, in the order of the pods.
    pub placements: Vec<(usize, usize)>,
    pub left_out: Vec<(usize, Reason)>,
    pub figures: Figures,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub placed: usize,
    pub left_out: usize,
    /// Pods beyond half of their workload on one node.
    pub crowded: u32,
    /// Pods on a node that is overloaded, or against a preference.
    pub avoided: u32,
    /// The sum of weight times RTT, over the pods that are placed.
    pub cost: f64,
    /// The cost over the sum of their weights, in milliseconds.
    pub mean_rtt: f64,
    /// No plan costs less that places the same pods, and is as good in the two counts above.
    pub bound: Option<f64>,
}

impl Figures {
    /// The most by which the cost can be above the least, as a share of the bound.
    pub fn gap(&self) -> Option<f64> {
        self.bound
            .filter(|&bound| bound > 0.0 || self.cost == 0.0)
            .map(|bound| (self.cost / bound - 1.0).max(0.0))
    }
}

/// What Foresail's plan is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Baseline {
    /// Each pod on the node that it was [lifted](Cluster::lifted) from.
    AsItStands,
    Scheduler,
    NodeScore,
}

impl Baseline {
    pub fn name(self) -> &'static str {
        ["as-it-stands", "kube-scheduler", "node-score"][self as usize]
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{count} {what} times {nodes} nodes is past the limit of {MAX_PAIRS}")]
    TooLarge { count: usize, what: &'static str, nodes: usize },
    #[error("the checker caught a fault of Foresail's: {0}")]
    Refused(Violation),
}

/// Plans a cluster's pending pods.
pub struct Planner<'a>(Problem<'a>);

impl<'a> Planner<'a> {
    pub fn new(cluster: &'a Cluster) -> Result<Self, Error> {
        Problem::new(cluster).map(Self)
    }

    /// Spreads that pods only wish for are kept as rules, except by the workloads that would then have a pod left out,
    /// or by all if that places more.
    pub fn best(&self) -> Result<Plan, Error> {
        let (cluster, mut refused) = (self.0.cluster, HashSet::new());
        let mut plans = Vec::new();
        for _ in 0..2 {
            let Some(wishing) = cluster.with_wishes(|pod| !refused.contains(&pod.workload)) else { break };
            let plan = plans.push_mut(Planner::new(&wishing)?.checked()?);
            let short = plan
                .left_out
                .iter()
                .filter(|(_, reason)| matches!(reason, Reason::NoNode(_)))
                .map(|(pod, _)| &cluster.pods[*pod]);
            let short: Vec<_> = short.collect();
            if short.is_empty() {
                return Ok(plan.clone());
            }
            let wishers = short.iter().filter(|pod| !pod.needs.wishes.is_empty());
            refused.extend(wishers.map(|pod| &pod.workload));
            if refused.is_empty() {
                break;
            }
        }
        plans.push(self.checked()?);
        let loss = |plan: &Plan| {
            let mut priorities: Vec<i64> =
                plan.left_out.iter().map(|(pod, _)| cluster.pods[*pod].needs.priority).collect();
            priorities.sort_unstable_by(|a, b| b.cmp(a));
            priorities
        };
        Ok(plans.into_iter().min_by_key(loss).expect("one was just added"))
    }

    fn checked(&self) -> Result<Plan, Error> {
        let (layout, bound) = search(&self.0);
        let plan = Plan::of(layout, Some(bound));
        check(self.0.cluster, &plan.placements).map_err(Error::Refused)?;
        Ok(plan)
    }

    pub fn baseline(&self, baseline: Baseline) -> Plan {
        let mut layout = Layout::new(&self.0);
        match baseline {
            Baseline::AsItStands => as_it_stands(&mut layout),
            Baseline::Scheduler => scheduler::schedule(&mut layout),
            Baseline::NodeScore => node_score::schedule(&mut layout),
        }
        Plan::of(layout, None)
    }
}

fn as_it_stands(layout: &mut Layout) {
    let (problem, outside) = (layout.problem, layout.outside());
    let homes = problem.former_homes();
    layout.take_left_out();
    for (group, pods) in problem.groups.iter().enumerate() {
        pods.pods.iter().for_each(|&pod| layout.put(group, homes[pod].unwrap_or(outside)));
    }
}

impl Plan {
    fn of(mut layout: Layout, bound: Option<f64>) -> Self {
        let (problem, score) = (layout.problem, layout.score());
        let (pods, homes) = (&problem.cluster.pods, problem.former_homes());
        let mut seats = vec![BTreeMap::<usize, usize>::new(); problem.groups.len()];
        for (node, list) in layout.lists[..layout.outside()].iter().enumerate() {
            list.iter().for_each(|&group| *seats[group as usize].entry(node).or_default() += 1);
        }
        let unmodelled = |pod: usize| Some((pod, Reason::Unmodelled(pods[pod].needs.unmodelled?)));
        let mut left_out: Vec<_> =
            (0..pods.len()).filter(|&pod| pods[pod].is_pending()).filter_map(unmodelled).collect();
        let mut placements = Vec::new();
        for (group, mut seats) in seats.into_iter().enumerate() {
            // Pods of a group can stand in for each other, so as many as possible stay where they were.
            let mut moving = problem.groups[group].pods.clone();
            moving.retain(|&pod| {
                let Some(home) = homes[pod].filter(|home| seats.get(home) > Some(&0)) else { return true };
                seats.entry(home).and_modify(|count| *count -= 1);
                placements.push((pod, problem.nodes[home]));
                false
            });
            let mut moving = moving.into_iter().peekable();
            let seats = seats.into_iter().flat_map(|(node, count)| std::iter::repeat_n(node, count));
            let seats = in_turn(problem, group, seats.collect());
            placements
                .extend(seats.into_iter().zip(moving.by_ref()).map(|(node, pod)| (pod, problem.nodes[node])));
            if moving.peek().is_some() {
                let reason = why_not(&mut layout, group);
                left_out.extend(moving.map(|pod| (pod, reason.clone())));
            }
        }
        placements.sort_unstable();
        left_out.sort_by_key(|(pod, _)| *pod);
        let weight = placements.iter().map(|&(pod, _)| pods[pod].needs.weight.get()).sum::<f64>();
        let figures = Figures {
            placed: placements.len(),
            left_out: left_out.len(),
            crowded: score.crowded,
            avoided: score.avoided,
            cost: score.cost,
            mean_rtt: if weight > 0.0 { score.cost / weight } else { 0.0 },
            bound,
        };
        Self { placements, left_out, figures }
    }
}

/// A group's nodes in an order in which the scheduler, which takes a pod at a time, finds its spreads kept.
fn in_turn(problem: &Problem, group: usize, mut nodes: Vec<usize>) -> Vec<usize> {
    let ties = problem.groups[group].roles.iter().map(|role| &problem.ties[role.tie]);
    let mut spreads: Vec<_> = ties.filter(|tie| matches!(tie.kind, TieKind::Even { .. })).collect();
    // The last sort decides the most, and is for the spread with the fewest domains.
    spreads.sort_by_key(|tie| std::cmp::Reverse(tie.members.len()));
    for tie in spreads {
        let mut members = tie.members.clone();
        let turn = |node: usize| {
            let turn = tie.domains[node]
                .map(|domain| &mut members[domain as usize])
                .map(|count| std::mem::replace(count, *count + 1));
            (turn, node)
        };
        let mut turns: Vec<_> = nodes.into_iter().map(turn).collect();
        turns.sort_by_key(|(turn, _)| *turn);
        nodes = turns.into_iter().map(|(_, node)| node).collect();
    }
    nodes
}

fn why_not(layout: &mut Layout, group: usize) -> Reason {
    let mut counts = BTreeMap::new();
    for obstacle in (0..layout.outside()).filter_map(|node| layout.obstacle(group, node)) {
        *counts.entry(obstacle).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, nodes)| std::cmp::Reverse(nodes));
    Reason::NoNode(counts)
}
