//! A cluster's pending pods as numbers: groups of like pods, and nodes in order of RTT.

mod ties;

use std::collections::HashMap;

pub use self::ties::{Role, Tie, TieKind};
use crate::rules::{NodeRules, Taint};
use crate::{CPU, Cluster, Error, Health, MEMORY, Node, Obstacle, Pod, amount};

/// Of groups or ties, times nodes. Each pair takes some bytes.
pub const MAX_PAIRS: usize = 50_000_000;

/// Pods that can stand in for each other.
pub struct Group {
    /// Their places in the cluster's list.
    pub pods: Vec<usize>,
    pub weight: f64,
    /// The rank of their priority. The highest is 0.
    pub tier: usize,
    /// Their place in [`Problem::workloads`], if there is more than one of them.
    pub workload: Option<usize>,
    pub roles: Vec<Role>,
    /// Their place in [`Problem::welcomes`].
    class: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Welcome {
    Barred,
    Open,
    /// Overloaded, or against a preference of the pod's or of the node's.
    Avoided,
}

pub struct Workload {
    /// Half of its pods, rounded up.
    pub half: u32,
    /// Those that stay where they are, by node.
    pub fixed: HashMap<usize, u32>,
}

impl Workload {
    /// How many more pods make half on a node.
    pub fn spare(&self, node: usize) -> i32 {
        self.half as i32 - self.fixed.get(&node).map_or(0, |&pods| pods as i32)
    }
}

pub struct Problem<'a> {
    pub cluster: &'a Cluster,
    /// Each node's place in the cluster's list.
    pub nodes: Vec<usize>,
    pub rtts: Vec<f64>,
    /// The pods that stay where they are, with their nodes.
    pub fixed: Vec<(&'a Pod, usize)>,
    /// CPU and memory, and then any other that a pending pod asks for.
    pub resources: Vec<&'a str>,
    /// For each node in turn, what the pods that stay leave of each resource.
    pub free: Vec<f64>,
    pub groups: Vec<Group>,
    /// For each group in turn, what one pod asks of each resource.
    requests: Vec<f64>,
    pub tiers: usize,
    pub workloads: Vec<Workload>,
    pub ties: Vec<Tie>,
    welcomes: Vec<Vec<Welcome>>,
}

impl<'a> Problem<'a> {
    pub fn new(cluster: &'a Cluster) -> Result<Self, Error> {
        let (rtts, mut nodes) = (cluster.rtts(), (0..cluster.nodes.len()).collect::<Vec<_>>());
        nodes.sort_by(|&a, &b| {
            rtts[a].total_cmp(&rtts[b]).then(cluster.nodes[a].name.cmp(&cluster.nodes[b].name))
        });
        let mut ranks = vec![0; nodes.len()];
        nodes.iter().enumerate().for_each(|(rank, &node)| ranks[node] = rank);
        let fixed: Vec<(&Pod, usize)> = cluster
            .pods
            .iter()
            .zip(cluster.homes())
            .filter_map(|(pod, home)| Some((&**pod, ranks[home?])))
            .collect();
        let plannable = |pod: &Pod| pod.is_pending() && pod.needs.unmodelled.is_none();
        let pending: Vec<usize> =
            (0..cluster.pods.len()).filter(|&pod| plannable(&cluster.pods[pod])).collect();

        let mut problem = Self {
            cluster,
            rtts: nodes.iter().map(|&node| rtts[node]).collect(),
            nodes,
            fixed: Vec::new(),
            resources: vec![CPU, MEMORY],
            free: Vec::new(),
            groups: Vec::new(),
            requests: Vec::new(),
            tiers: 0,
            workloads: Vec::new(),
            ties: Vec::new(),
            welcomes: Vec::new(),
        };
        let roles = problem.tie(&pending, &fixed)?;
        problem.group(&pending, roles, &fixed);
        problem.allow(problem.groups.len(), "kinds of pod")?;
        problem.measure(&fixed);
        problem.classify();
        problem.break_affinity_cycles();
        Ok(Self { fixed, ..problem })
    }

    fn allow(&self, count: usize, what: &'static str) -> Result<(), Error> {
        let nodes = self.nodes.len();
        if count * nodes > MAX_PAIRS { Err(Error::TooLarge { count, what, nodes }) } else { Ok(()) }
    }

    pub fn node(&self, node: usize) -> &'a Node {
        &self.cluster.nodes[self.nodes[node]]
    }

    /// For each of the cluster's pods, the node that it was lifted from.
    pub fn former_homes(&self) -> Vec<Option<usize>> {
        let numbers: HashMap<&String, usize> =
            (0..self.nodes.len()).map(|node| (&self.node(node).name, node)).collect();
        self.cluster.pods.iter().map(|pod| numbers.get(pod.former_node.as_ref()?).copied()).collect()
    }

    /// One that stands for its group.
    pub fn pod(&self, group: usize) -> &'a Pod {
        &self.cluster.pods[self.groups[group].pods[0]]
    }

    pub fn request(&self, group: usize) -> &[f64] {
        &self.requests[self.row(group)]
    }

    /// Where a node's or a group's amounts are in a list of them all.
    pub fn row(&self, index: usize) -> std::ops::Range<usize> {
        index * self.resources.len()..(index + 1) * self.resources.len()
    }

    pub fn welcome(&self, group: usize, node: usize) -> Welcome {
        self.welcomes[self.groups[group].class][node]
    }

    /// How many of a group's pods fit in `free`.
    pub fn fitting(&self, group: usize, free: &[f64]) -> f64 {
        let asked = self.request(group).iter().zip(free).filter(|(request, _)| **request > 0.0);
        asked.map(|(request, free)| (free / request).floor()).fold(f64::from(u32::MAX), f64::min)
    }

    /// What keeps a group off a node, whatever the plan.
    pub fn bar(&self, group: usize, node: usize) -> Option<Obstacle> {
        let roles = self.groups[group].roles.iter();
        bar(self.pod(group), self.node(node)).or_else(|| {
            roles
                .filter(|role| self.ties[role.tie].bars(role, node))
                .map(|role| self.ties[role.tie].obstacle())
                .min()
        })
    }

    fn group(&mut self, pending: &[usize], roles: Vec<Vec<Role>>, fixed: &[(&Pod, usize)]) {
        let pods = &self.cluster.pods;
        let mut sizes: HashMap<&str, u32> = HashMap::new();
        for workload in pods.iter().filter(|pod| !pod.terminating).filter_map(|pod| pod.workload.as_deref()) {
            *sizes.entry(workload).or_default() += 1;
        }
        let mut priorities: Vec<i64> = pending.iter().map(|&pod| -pods[pod].needs.priority).collect();
        priorities.sort_unstable();
        priorities.dedup();
        self.tiers = priorities.len();

        let (mut workloads, mut groups) = (HashMap::new(), HashMap::new());
        for (&index, roles) in pending.iter().zip(roles) {
            let pod = &pods[index];
            let workload = pod.workload.as_deref().filter(|name| sizes[name] > 1).map(|name| {
                *workloads.entry(name).or_insert_with(|| {
                    self.workloads.push(Workload { half: sizes[name].div_ceil(2), fixed: HashMap::new() });
                    self.workloads.len() - 1
                })
            });
            let group = *groups.entry((workload, &pod.needs, &pod.pin, roles.clone())).or_insert_with(|| {
                let tier = priorities.partition_point(|&higher| higher < -pod.needs.priority);
                let weight = pod.needs.weight.get();
                self.groups.push(Group { pods: Vec::new(), weight, tier, workload, roles, class: 0 });
                self.groups.len() - 1
            });
            self.groups[group].pods.push(index);
        }
        for (pod, node) in fixed.iter().filter(|(pod, _)| !pod.terminating) {
            if let Some(&workload) = pod.workload.as_deref().and_then(|name| workloads.get(name)) {
                *self.workloads[workload].fixed.entry(*node).or_default() += 1;
            }
        }
    }

    fn measure(&mut self, fixed: &[(&Pod, usize)]) {
        let pods: Vec<&Pod> = (0..self.groups.len()).map(|group| self.pod(group)).collect();
        for (name, &amount) in pods.iter().flat_map(|pod| &pod.needs.requests) {
            if amount > 0 && !self.resources.contains(&&**name) {
                self.resources.push(name);
            }
        }
        let amounts = |amounts| self.resources.iter().map(move |name| amount(amounts, name));
        self.requests = pods.iter().flat_map(|pod| amounts(&pod.needs.requests)).collect();
        self.free = (0..self.nodes.len()).flat_map(|node| amounts(&self.node(node).allocatable)).collect();
        for (pod, node) in fixed {
            let row = self.row(*node);
            for (free, name) in self.free[row].iter_mut().zip(&self.resources) {
                *free = (*free - amount(&pod.needs.requests, name)).max(0.0);
            }
        }
    }

    /// Groups that ask the same of a node share their answers.
    fn classify(&mut self) {
        let mut classes: HashMap<(&NodeRules, &Option<String>, Vec<Role>), usize> = HashMap::new();
        for group in 0..self.groups.len() {
            let (pod, next) = (self.pod(group), classes.len());
            let class = *classes
                .entry((&pod.needs.nodes, &pod.pin, self.groups[group].roles.clone()))
                .or_insert(next);
            self.groups[group].class = class;
            if class == next {
                let open: Vec<bool> =
                    (0..self.nodes.len()).map(|node| self.bar(group, node).is_none()).collect();
                let (rules, nodes) =
                    (&pod.needs.nodes, || (0..open.len()).map(|node| self.node(node)).zip(&open));
                let favourite = nodes().filter(|(_, open)| **open).map(|(node, _)| rules.liking(node)).max();
                let welcome = |(node, &open): (&Node, &bool)| match open {
                    false => Welcome::Barred,
                    _ if node.overloaded || rules.discouragements(node) > 0 => Welcome::Avoided,
                    _ if Some(rules.liking(node)) < favourite => Welcome::Avoided,
                    _ => Welcome::Open,
                };
                let welcomes = nodes().map(welcome).collect();
                self.welcomes.push(welcomes);
            }
        }
    }
}

fn bar(pod: &Pod, node: &Node) -> Option<Obstacle> {
    let rules = &pod.needs.nodes;
    match (node.health, rules.repelled_by(node)) {
        _ if pod.pin.as_ref().is_some_and(|pin| *pin != node.name) => Some(Obstacle::NotSelected),
        (Health::NotReady, _) => Some(Obstacle::NotReady),
        (Health::CutOff, _) => Some(Obstacle::CutOff),
        (_, Some(taint)) if taint.key == Taint::CORDON => Some(Obstacle::Cordoned),
        (_, Some(taint)) => Some(Obstacle::Taint(taint.key.clone())),
        _ => (!rules.select(node)).then_some(Obstacle::NotSelected),
    }
}
