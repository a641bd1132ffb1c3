//! A plan in the making, with the counts that say at once whether a change is allowed.

use std::cmp::Ordering;

use crate::Obstacle;
use crate::problem::{Problem, Welcome};
use crate::tally::Tally;

/// The aims, in order. Less is better.
#[derive(Clone, Debug, Default, PartialEq, PartialOrd)]
pub struct Score {
    /// From the highest priority down.
    pub left_out: Vec<u32>,
    /// Pods beyond half of their workload on one node.
    pub crowded: u32,
    /// Pods on a node that is overloaded, or against a preference.
    pub avoided: u32,
    /// The sum of weight times RTT.
    pub cost: f64,
}

impl Score {
    pub fn beats(&self, other: &Self) -> bool {
        Self { cost: self.cost * (1.0 + 1e-12), ..self.clone() }.partial_cmp(other) == Some(Ordering::Less)
    }
}

/// For each node, the group of each of its new pods. One more list at the end has those that are left out.
pub type Lists = Vec<Vec<u32>>;

pub struct Layout<'a> {
    pub problem: &'a Problem<'a>,
    pub lists: Lists,
    /// As in [`Problem::free`]. It is below zero only within a search.
    pub free: Vec<f64>,
    /// For each workload and node, how many more pods make half.
    spare: Vec<i32>,
    crowded: u32,
    avoided: u32,
    tallies: Vec<Tally>,
    /// How many of them do not hold.
    broken: usize,
}

impl<'a> Layout<'a> {
    /// With every pod left out.
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let nodes = problem.nodes.len();
        let mut lists = vec![Vec::new(); nodes + 1];
        for (index, group) in (0..).zip(&problem.groups) {
            lists[nodes].extend(group.pods.iter().map(|_| index));
        }
        let spare =
            problem.workloads.iter().flat_map(|workload| (0..nodes).map(|node| workload.spare(node).max(0)));
        Self {
            problem,
            lists,
            free: problem.free.clone(),
            spare: spare.collect(),
            crowded: 0,
            avoided: 0,
            tallies: problem.ties.iter().map(Tally::new).collect(),
            broken: 0,
        }
    }

    /// The list of the pods that are left out.
    pub fn outside(&self) -> usize {
        self.lists.len() - 1
    }

    pub fn adopt(&mut self, lists: &Lists) {
        for (node, list) in lists[..self.outside()].iter().enumerate() {
            std::mem::take(&mut self.lists[node])
                .iter()
                .for_each(|&group| self.count(group as usize, node, -1));
            list.iter().for_each(|&group| self.count(group as usize, node, 1));
        }
        self.lists.clone_from(lists);
    }

    /// Counts a pod in or out, and leaves the lists to the caller.
    pub fn count(&mut self, group: usize, node: usize, change: i32) {
        let problem = self.problem;
        if node == self.outside() {
            return;
        }
        for (free, request) in self.free[problem.row(node)].iter_mut().zip(problem.request(group)) {
            *free -= f64::from(change) * request;
        }
        if problem.welcome(group, node) == Welcome::Avoided {
            self.avoided = self.avoided.wrapping_add_signed(change);
        }
        let group = &problem.groups[group];
        if let Some(workload) = group.workload {
            let spare = &mut self.spare[workload * problem.nodes.len() + node];
            let before = std::mem::replace(spare, *spare - change);
            self.crowded = self.crowded.wrapping_add_signed(before.min(0) - (*spare).min(0));
        }
        for role in &group.roles {
            let (tie, tally) = (&problem.ties[role.tie], &mut self.tallies[role.tie]);
            if let Some(domain) = tie.domains[node] {
                self.broken -= usize::from(!tally.holds());
                tally.count(role, domain as usize, change);
                self.broken += usize::from(!tally.holds());
            }
        }
    }

    /// Counts a pod over to another list, and leaves the lists to the caller.
    pub fn shift(&mut self, group: usize, from: usize, to: usize) {
        self.count(group, from, -1);
        self.count(group, to, 1);
    }

    /// Whether any of a tie's holders is placed.
    pub fn is_held(&self, tie: usize) -> bool {
        self.tallies[tie].held > 0
    }

    pub fn ties_hold(&self) -> bool {
        self.broken == 0
    }

    /// The pods that are crowded, and those on nodes to avoid.
    pub fn blemishes(&self) -> (u32, u32) {
        (self.crowded, self.avoided)
    }

    pub fn is_blemished(&self) -> bool {
        self.blemishes() != (0, 0)
    }

    /// Whether only the cost could be better.
    pub fn is_flawless(&self) -> bool {
        !self.is_blemished() && self.lists[self.outside()].is_empty()
    }

    pub fn would_crowd(&self, group: usize, node: usize) -> bool {
        let workload = self.problem.groups[group].workload;
        workload.is_some_and(|workload| self.spare(workload, node) <= 0)
    }

    /// How many more pods of a workload make half on a node.
    pub fn spare(&self, workload: usize, node: usize) -> i32 {
        self.spare[workload * self.outside() + node]
    }

    /// On a node. Of those that stay, no more than half of the workload are counted.
    pub fn pods_of(&self, workload: usize, node: usize) -> i32 {
        self.problem.workloads[workload].half as i32 - self.spare(workload, node)
    }

    pub fn free(&self, node: usize) -> &[f64] {
        &self.free[self.problem.row(node)]
    }

    fn lacks(&self, group: usize, node: usize) -> Option<usize> {
        self.problem.request(group).iter().zip(self.free(node)).position(|(request, free)| request > free)
    }

    /// Whether the node would take one more, if the other new pods did not matter.
    pub fn has_room(&self, group: usize, node: usize) -> bool {
        self.lacks(group, node).is_none() && self.problem.welcome(group, node) != Welcome::Barred
    }

    pub fn admits(&mut self, group: usize, node: usize) -> bool {
        self.has_room(group, node) && self.broken_by(group, node).is_none()
    }

    fn broken_by(&mut self, group: usize, node: usize) -> Option<usize> {
        let roles = &self.problem.groups[group].roles;
        roles.first()?;
        self.count(group, node, 1);
        let broken = roles.iter().map(|role| role.tie).find(|&tie| !self.tallies[tie].holds());
        self.count(group, node, -1);
        broken
    }

    pub fn obstacle(&mut self, group: usize, node: usize) -> Option<Obstacle> {
        let problem = self.problem;
        problem
            .bar(group, node)
            .or_else(|| Some(Obstacle::Lacks(problem.resources[self.lacks(group, node)?].to_owned())))
            .or_else(|| Some(problem.ties[self.broken_by(group, node)?].obstacle()))
    }

    /// Adds a pod that is on no list.
    pub fn put(&mut self, group: usize, node: usize) {
        self.count(group, node, 1);
        self.lists[node].push(group as u32);
    }

    /// Leaves out the node's pods of the `chosen` groups.
    pub fn lift(&mut self, node: usize, chosen: impl Fn(usize) -> bool) {
        for group in self.lists[node].extract_if(.., |group| chosen(*group as usize)).collect::<Vec<_>>() {
            self.count(group as usize, node, -1);
            self.put(group as usize, self.outside());
        }
    }

    /// Of each group.
    pub fn placed(&self) -> Vec<f64> {
        let mut counts = vec![0.0; self.problem.groups.len()];
        self.lists[..self.outside()].iter().flatten().for_each(|&group| counts[group as usize] += 1.0);
        counts
    }

    /// Undoes [`Self::take_left_out`].
    pub fn leave_out(&mut self, counts: &[usize]) {
        for (group, &count) in counts.iter().enumerate() {
            (0..count).for_each(|_| self.put(group, self.outside()));
        }
    }

    /// Empties the list of the pods that are left out, and returns how many each group had on it.
    pub fn take_left_out(&mut self) -> Vec<usize> {
        let (mut counts, outside) = (vec![0; self.problem.groups.len()], self.outside());
        self.lists[outside].drain(..).for_each(|group| counts[group as usize] += 1);
        counts
    }

    pub fn score(&self) -> Score {
        let problem = self.problem;
        let mut score = Score {
            left_out: vec![0; problem.tiers],
            crowded: self.crowded,
            avoided: self.avoided,
            cost: 0.0,
        };
        for (node, list) in self.lists.iter().enumerate() {
            for &group in list {
                let pods = &problem.groups[group as usize];
                if node == self.outside() {
                    score.left_out[pods.tier] += 1;
                } else {
                    score.cost += pods.weight * problem.rtts[node];
                }
            }
        }
        score
    }
}
