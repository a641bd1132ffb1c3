//! Which pod to move off an overloaded node, if any. A move costs a restart, so every doubt leaves things as they are.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use crate::{CPU, Cluster, Health, MEMORY, Node, Planner, amount};

const HOUR: i64 = 3600;
/// Seconds for which a workload is left alone after a move, so that no pod is passed around.
const BACK_OFF: i64 = 1800;
/// A destination must stay this far below the threshold, as a share of its capacity.
const MARGIN: f64 = 0.1;
/// The pods that are tried in one pass.
const TRIES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Rebalancing {
    pub moves_per_hour: usize,
    /// How long an overload must have been forecast, and how long a move gets to show.
    pub patience: Duration,
    pub threshold: f64,
}

/// By places in the cluster's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub pod: usize,
    pub from: usize,
    pub to: usize,
}

/// Times are seconds.
#[derive(Debug, Default)]
pub struct Rebalancer {
    overloaded_since: HashMap<String, i64>,
    moves: Vec<i64>,
    /// Until when each workload is left alone.
    resting: HashMap<String, i64>,
    /// Until when each node's load does not yet show the pod that was sent to it.
    settling: HashMap<String, i64>,
}

impl Rebalancer {
    /// `steered` tells the pods whose replacements will be sent to a planned node.
    pub fn propose(
        &mut self,
        now: i64,
        cluster: &Cluster,
        steered: impl Fn(usize) -> bool,
        ready: impl Fn(usize) -> bool,
        settings: &Rebalancing,
    ) -> Option<Move> {
        let overloaded = cluster.nodes.iter().filter(|node| node.overloaded && node.health == Health::Ready);
        let since =
            |node: &Node| (node.name.clone(), self.overloaded_since.get(&node.name).copied().unwrap_or(now));
        self.overloaded_since = overloaded.map(since).collect();
        self.moves.retain(|&at| now - at < HOUR);
        self.resting.retain(|_, until| now < *until);
        self.settling.retain(|_, until| now < *until);
        if self.moves.len() >= settings.moves_per_hour {
            return None;
        }
        // Without a disruption budget, nothing else would save a workload's only replica, or its last ready one.
        let (mut skipped, mut sizes) =
            (self.resting.keys().collect::<HashSet<_>>(), HashMap::<_, usize>::new());
        for (index, pod) in cluster.pods.iter().enumerate() {
            let Some(workload) = &pod.workload else { continue };
            *sizes.entry(workload).or_default() += 1;
            skipped.extend((pod.terminating || !ready(index)).then_some(workload));
        }
        skipped.extend(sizes.into_iter().filter(|&(_, size)| size == 1).map(|(workload, _)| workload));
        let lasting = |node: &Node| {
            self.overloaded_since
                .get(&node.name)
                .is_some_and(|since| now - since >= settings.patience.as_secs() as i64)
        };
        let candidate = |(index, home): (usize, Option<usize>)| {
            let (pod, node) = (&cluster.pods[index], &cluster.nodes[home?]);
            let load = node.load.filter(|_| lasting(node) && steered(index) && pod.is_movable_from(node))?;
            let relief = shares(cluster, index, node)[usize::from(load[1] > load[0])];
            (relief > 0.0).then_some((pod.needs.priority, std::cmp::Reverse(relief.to_bits()), index, home?))
        };
        let mut candidates: Vec<_> = cluster.homes().into_iter().enumerate().filter_map(candidate).collect();
        candidates.sort_unstable();
        candidates.retain(|&(.., pod, _)| {
            cluster.pods[pod].workload.as_ref().is_some_and(|workload| skipped.insert(workload))
        });
        candidates.into_iter().take(TRIES).find_map(|(.., pod, from)| {
            let to = destination(cluster, pod, |node| self.settling.contains_key(&node.name), settings);
            if to.is_none() {
                self.rest(cluster, pod, now + settings.patience.as_secs() as i64);
            }
            Some(Move { pod, from, to: to? })
        })
    }

    fn rest(&mut self, cluster: &Cluster, pod: usize, until: i64) {
        self.resting.extend(cluster.pods[pod].workload.clone().map(|workload| (workload, until)));
    }

    /// A move that was refused only rests its workload, and not for as long.
    pub fn record(
        &mut self,
        now: i64,
        cluster: &Cluster,
        proposal: Move,
        made: bool,
        settings: &Rebalancing,
    ) {
        let patience = settings.patience.as_secs() as i64;
        self.rest(cluster, proposal.pod, now + if made { BACK_OFF } else { patience });
        if made {
            self.settling.insert(cluster.nodes[proposal.to].name.clone(), now + patience);
            self.moves.push(now);
            self.overloaded_since.insert(cluster.nodes[proposal.from].name.clone(), now);
        }
    }
}

/// Of a node's CPU and memory, that a pod requests.
fn shares(cluster: &Cluster, pod: usize, node: &Node) -> [f64; 2] {
    [CPU, MEMORY].map(|name| {
        amount(&cluster.pods[pod].needs.requests, name) / amount(&node.allocatable, name).max(1.0)
    })
}

/// The nearest node that is known to have room for a replacement, while the pod is still there.
fn destination(
    cluster: &Cluster,
    pod: usize,
    settling: impl Fn(&Node) -> bool,
    settings: &Rebalancing,
) -> Option<usize> {
    let mut trial = cluster.clone();
    for node in &mut trial.nodes {
        let added = shares(cluster, pod, node);
        let fits = |load: [f64; 2]| (0..2).all(|at| load[at] + added[at] <= settings.threshold - MARGIN);
        node.overloaded |= settling(node) || !node.load.is_some_and(fits);
    }
    let replacement = crate::Pod { node: None, ..(*cluster.pods[pod]).clone() };
    Arc::make_mut(&mut trial.pods[pod]).terminating = true;
    trial.pods.retain(|pod| !pod.is_pending());
    trial.pods.push(Arc::new(replacement));
    let plan = Planner::new(&trial).ok()?.best().ok()?;
    plan.placements
        .first()
        .filter(|_| plan.figures.crowded + plan.figures.avoided == 0)
        .map(|&(_, node)| node)
}
