//! kube-scheduler 1.34 with its default profile. Image locality, preferred pod affinity and a pod's own soft spread
//! constraints are not scored, and nothing is preempted.

use std::collections::HashMap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::layout::Layout;
use crate::problem::Problem;
use crate::{CPU, MEMORY, amount};

/// What a pod with no request for CPU or memory is scored as.
const ASSUMED: [f64; 2] = [100.0, 209_715_200.0];
const ZONE: &str = "topology.kubernetes.io/zone";
/// Of the default spread constraints, by node and by zone.
const SKEWS: [f64; 2] = [3.0, 5.0];

struct Scheduler<'a> {
    problem: &'a Problem<'a>,
    /// CPU and memory, for each node: all of it, and what its pods are scored as.
    allocatable: Vec<[f64; 2]>,
    scored: Vec<[f64; 2]>,
    zones: Vec<Option<usize>>,
    /// For each workload, its pods by zone.
    zoned: Vec<Vec<u32>>,
    /// The order in which nodes are tried, and where the last search stopped.
    order: Vec<usize>,
    next: usize,
    dice: Xoshiro256PlusPlus,
}

pub fn schedule(layout: &mut Layout) {
    let mut scheduler = Scheduler::new(layout.problem);
    super::one_at_a_time(layout, |layout, group| scheduler.choose(layout, group));
}

fn scored(requests: [f64; 2]) -> [f64; 2] {
    [0, 1].map(|resource| if requests[resource] > 0.0 { requests[resource] } else { ASSUMED[resource] })
}

/// Scales scores so that the highest is 100.
fn normalised(scores: Vec<f64>) -> impl Iterator<Item = f64> {
    let highest = scores.iter().copied().fold(1.0, f64::max);
    scores.into_iter().map(move |score| whole(100.0 * score / highest))
}

/// The scheduler counts in integers.
fn whole(score: f64) -> f64 {
    f64::from(score as i32)
}

impl<'a> Scheduler<'a> {
    fn new(problem: &'a Problem<'a>) -> Self {
        let (nodes, mut numbers) = (0..problem.nodes.len(), HashMap::new());
        let zone = |node| {
            let next = numbers.len();
            Some(*numbers.entry(problem.node(node).labels.get(ZONE)?).or_insert(next))
        };
        let zones: Vec<Option<usize>> = nodes.clone().map(zone).collect();
        let mut zoned = vec![vec![0; numbers.len()]; problem.workloads.len()];
        for (counts, workload) in zoned.iter_mut().zip(&problem.workloads) {
            workload.fixed.iter().for_each(|(&node, pods)| _ = zones[node].map(|zone| counts[zone] += pods));
        }
        let mut scheduler = Self {
            problem,
            allocatable: nodes
                .clone()
                .map(|node| [CPU, MEMORY].map(|name| amount(&problem.node(node).allocatable, name).max(1.0)))
                .collect(),
            scored: vec![[0.0; 2]; nodes.len()],
            zones,
            zoned,
            order: nodes.collect(),
            next: 0,
            dice: Xoshiro256PlusPlus::seed_from_u64(0),
        };
        scheduler.order.shuffle(&mut scheduler.dice);
        for (pod, node) in &problem.fixed {
            scheduler.charge(*node, [CPU, MEMORY].map(|name| amount(&pod.needs.requests, name)));
        }
        scheduler
    }

    fn charge(&mut self, node: usize, requests: [f64; 2]) {
        self.scored[node].iter_mut().zip(scored(requests)).for_each(|(sum, request)| *sum += request);
    }

    fn choose(&mut self, layout: &mut Layout, group: usize) -> Option<usize> {
        let (problem, nodes) = (self.problem, self.feasible(layout, group));
        let (rules, requests) =
            (&problem.pod(group).needs.nodes, [0, 1].map(|resource| problem.request(group)[resource]));
        let each = |of: &dyn Fn(usize) -> f64| nodes.iter().map(|&node| of(node)).collect::<Vec<_>>();
        let taints = normalised(each(&|node| rules.discouragements(problem.node(node)) as f64));
        let likings = normalised(each(&|node| rules.liking(problem.node(node)).into()));
        let spreads = self.spread(layout, group, &nodes);
        let (mut best, mut ties) = ((f64::MIN, None), 0);
        for (((&node, taints), liking), spread) in nodes.iter().zip(taints).zip(likings).zip(spreads) {
            let score = 2.0 * (liking + spread) - 3.0 * taints + self.resources(layout, node, requests);
            if score >= best.0 {
                ties = if score > best.0 { 1 } else { ties + 1 };
                best = (score, if self.dice.random_range(0..ties) == 0 { Some(node) } else { best.1 });
            }
        }
        let node = best.1?;
        self.charge(node, requests);
        problem.groups[group]
            .workload
            .zip(self.zones[node])
            .inspect(|&(workload, zone)| self.zoned[workload][zone] += 1);
        Some(node)
    }

    /// In a large cluster it stops once it has found enough, and the next pod's search goes on from there.
    fn feasible(&mut self, layout: &mut Layout, group: usize) -> Vec<usize> {
        let all = self.order.len();
        let enough = (all * 50_usize.saturating_sub(all / 125).max(5) / 100).max(100);
        let (mut found, (passed, ahead)) = (Vec::with_capacity(enough), self.order.split_at(self.next));
        for &node in ahead.iter().chain(passed) {
            if found.len() == enough {
                break;
            }
            self.next = if self.next + 1 == all { 0 } else { self.next + 1 };
            found.extend(layout.admits(group, node).then_some(node));
        }
        found
    }

    /// LeastAllocated and BalancedAllocation.
    fn resources(&self, layout: &Layout, node: usize, requests: [f64; 2]) -> f64 {
        let (all, asked) = (self.allocatable[node], scored(requests));
        let left =
            [0, 1].map(|at| whole(100.0 * (all[at] - self.scored[node][at] - asked[at]).max(0.0) / all[at]));
        let used = [0, 1].map(|at| (1.0 - (layout.free(node)[at] - requests[at]) / all[at]).min(1.0));
        let balance =
            if requests == [0.0; 2] { 0.0 } else { whole(100.0 * (1.0 - (used[0] - used[1]).abs() / 2.0)) };
        whole((left[0] + left[1]) / 2.0) + balance
    }

    /// The default constraints, for a workload's pods that state none.
    fn spread(&self, layout: &Layout, group: usize, nodes: &[usize]) -> Vec<f64> {
        let problem = self.problem;
        let Some(workload) =
            problem.groups[group].workload.filter(|_| problem.pod(group).needs.spread.is_empty())
        else {
            return vec![0.0; nodes.len()];
        };
        let weights = [nodes.len(), self.zoned[workload].len()].map(|domains| (domains as f64 + 2.0).ln());
        let crowding = |&node: &usize| {
            let part = |at: usize, pods: f64| pods * weights[at] + SKEWS[at] - 1.0;
            let zone = self.zones[node].map_or(0.0, |zone| part(1, self.zoned[workload][zone].into()));
            whole(part(0, layout.pods_of(workload, node).into()) + zone + 0.5)
        };
        let crowdings: Vec<f64> = nodes.iter().map(crowding).collect();
        let (least, most) =
            crowdings.iter().fold((f64::MAX, 1.0), |(least, most), &one| (one.min(least), one.max(most)));
        crowdings.iter().map(|one| whole(100.0 * (most + least - one) / most)).collect()
    }
}
