//! Rules between pods, as counts in domains. A pod *holds* a tie if it states the rule, and is a *member* if the
//! rule is about it.

use std::collections::HashMap;
use std::sync::Arc;

use super::Problem;
use crate::rules::{NodeRules, Peers, Port, Spread, Term};
use crate::{Error, Obstacle, Pod};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TieKind {
    /// No holder shares a domain with another pod that is a member.
    Apart { by_port: bool },
    /// Each holder shares its domain with a member.
    Beside,
    /// The same, where the members are the first of their kind and holders too, and so all stay in one domain.
    Together,
    /// A domain with a holder has at most `max_skew` more members than the emptiest, or than none at all if there
    /// are `too_few` domains.
    Even { max_skew: u32, too_few: bool },
}

pub struct Tie {
    pub kind: TieKind,
    /// Each node's, if it is in one.
    pub domains: Arc<[Option<u32>]>,
    /// Of the pods that stay where they are, by domain.
    pub members: Vec<u32>,
    holders: Vec<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Role {
    pub tie: usize,
    pub holder: bool,
    pub member: bool,
}

impl Tie {
    pub fn obstacle(&self) -> Obstacle {
        match self.kind {
            TieKind::Apart { by_port: true } => Obstacle::HostPort,
            TieKind::Apart { by_port: false } => Obstacle::AntiAffinity,
            TieKind::Beside | TieKind::Together => Obstacle::Affinity,
            TieKind::Even { .. } => Obstacle::Spread,
        }
    }

    /// Whether a node can have only one pod with this role.
    pub fn isolates(&self, role: &Role, node: usize) -> bool {
        matches!(self.kind, TieKind::Apart { .. })
            && role.holder
            && role.member
            && self.domains[node].is_some()
    }

    pub(super) fn bars(&self, role: &Role, node: usize) -> bool {
        match (self.kind, self.domains[node].map(|domain| domain as usize)) {
            (TieKind::Apart { .. }, Some(domain)) => {
                (role.holder && self.members[domain] > 0) || (role.member && self.holders[domain])
            }
            (TieKind::Apart { .. }, None) | (_, Some(_)) => false,
            (_, None) => role.holder,
        }
    }
}

/// A rule as a pod states it. Pods that state the same one hold the same tie.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rule<'a> {
    Port(&'a Port),
    AntiAffinity(&'a Term),
    /// The scheduler counts only pods that match all of a pod's terms.
    Affinity(&'a Term, &'a [Term]),
    Spread(&'a Spread, &'a [Spread], &'a NodeRules),
}

impl<'a> Rule<'a> {
    /// Those that bind later pods too.
    fn lasting(pod: &'a Pod) -> impl Iterator<Item = Self> {
        pod.needs.ports.iter().map(Self::Port).chain(pod.needs.anti_affinity.iter().map(Self::AntiAffinity))
    }

    fn all(pod: &'a Pod) -> impl Iterator<Item = Self> {
        let needs = &pod.needs;
        Self::lasting(pod)
            .chain(needs.affinity.iter().map(|term| Self::Affinity(term, &needs.affinity)))
            .chain(needs.spread.iter().map(|spread| Self::Spread(spread, &needs.spread, &needs.nodes)))
    }

    fn term(self) -> Option<&'a Term> {
        match self {
            Self::Port(_) => None,
            Self::AntiAffinity(term) | Self::Affinity(term, _) | Self::Spread(Spread { term, .. }, ..) => {
                Some(term)
            }
        }
    }

    fn is_about(self, pod: &Pod) -> bool {
        match self {
            Self::Port(port) => pod.needs.ports.iter().any(|other| port.clashes(other)),
            Self::AntiAffinity(term) => term.peers.include(pod),
            Self::Affinity(_, terms) => terms.iter().all(|term| term.peers.include(pod)),
            Self::Spread(spread, ..) => !pod.terminating && spread.term.peers.include(pod),
        }
    }
}

/// Pods by label, so that a rule need not be tried on every pod.
struct Directory<'a> {
    pods: Vec<&'a Pod>,
    by_label: HashMap<(&'a str, &'a str), Vec<usize>>,
    with_ports: Vec<usize>,
}

impl<'a> Directory<'a> {
    fn new(pods: Vec<&'a Pod>) -> Self {
        let mut by_label: HashMap<_, Vec<_>> = HashMap::new();
        for (index, pod) in pods.iter().enumerate() {
            pod.labels
                .iter()
                .for_each(|(key, value)| by_label.entry((&**key, &**value)).or_default().push(index));
        }
        let with_ports = (0..pods.len()).filter(|&index| !pods[index].needs.ports.is_empty()).collect();
        Self { pods, by_label, with_ports }
    }

    fn members(&self, rule: Rule) -> Vec<usize> {
        let mut candidates = match rule.term() {
            None => self.with_ports.clone(),
            Some(term) => self.labelled(&term.peers).unwrap_or_else(|| (0..self.pods.len()).collect()),
        };
        candidates.retain(|&index| rule.is_about(self.pods[index]));
        candidates
    }

    /// The pods that meet the rarest of the requirements for one value.
    fn labelled(&self, peers: &Peers) -> Option<Vec<usize>> {
        let lists = peers.labels.iter().filter_map(|one| Some((&*one.key, one.only_value()?)));
        let lists = lists.map(|label| self.by_label.get(&label).map_or(&[][..], Vec::as_slice));
        lists.min_by_key(|list| list.len()).map(<[_]>::to_vec)
    }
}

impl<'a> Problem<'a> {
    /// Makes the ties, and returns the roles of each of `pending`.
    pub(super) fn tie(
        &mut self,
        pending: &[usize],
        fixed: &[(&'a Pod, usize)],
    ) -> Result<Vec<Vec<Role>>, Error> {
        let pods: Vec<&Pod> = pending
            .iter()
            .map(|&pod| &*self.cluster.pods[pod])
            .chain(fixed.iter().map(|fixed| fixed.0))
            .collect();
        let (mut rules, mut places) = (Vec::<(Rule, Vec<usize>)>::new(), HashMap::new());
        for (index, pod) in pods.iter().enumerate() {
            let count = if index < pending.len() { usize::MAX } else { Rule::lasting(pod).count() };
            for rule in Rule::all(pod).take(count) {
                let place = *places.entry(rule).or_insert(rules.len());
                rules.resize(places.len(), (rule, Vec::new()));
                rules[place].1.push(index);
            }
        }
        let mut roles: Vec<Vec<Role>> = vec![Vec::new(); pending.len()];
        let directory = Directory::new(if rules.is_empty() { Vec::new() } else { pods });
        let mut topologies = HashMap::new();
        for (rule, holders) in rules {
            let members = directory.members(rule);
            let [(holders, fixed_holders), (members, fixed_members)] =
                [&holders, &members].map(|all| all.split_at(all.partition_point(|&pod| pod < pending.len())));
            if holders.is_empty() && members.is_empty() {
                continue;
            }
            self.allow(self.ties.len() + 1, "rules between pods")?;
            let (domains, count) = match rule {
                Rule::Spread(..) => self.domains(rule, holders.first().map(|&pod| directory.pods[pod])),
                _ => {
                    let topology = rule.term().map(|term| &term.topology);
                    topologies.entry(topology).or_insert_with(|| self.domains(rule, None)).clone()
                }
            };
            let tally = |pods: &[usize]| {
                let mut counts = vec![0; count];
                let within = pods.iter().filter_map(|pod| domains[fixed[pod - pending.len()].1]);
                within.for_each(|domain| counts[domain as usize] += 1);
                counts
            };
            let standing = tally(fixed_members);
            let kind = match rule {
                Rule::Port(_) | Rule::AntiAffinity(_) => TieKind::Apart { by_port: rule.term().is_none() },
                Rule::Affinity(..)
                    if fixed_members.is_empty()
                        && members.iter().all(|pod| holders.binary_search(pod).is_ok()) =>
                {
                    TieKind::Together
                }
                Rule::Affinity(..) => TieKind::Beside,
                Rule::Spread(spread, ..) => {
                    TieKind::Even { max_skew: spread.max_skew, too_few: count < spread.min_domains as usize }
                }
            };
            let tie = self.ties.len();
            for &pod in holders.iter().chain(members) {
                let [holder, member] = [holders, members].map(|all| all.binary_search(&pod).is_ok());
                if roles[pod].last().is_none_or(|role| role.tie != tie) {
                    roles[pod].push(Role { tie, holder, member });
                }
            }
            let holders = tally(fixed_holders).iter().map(|&count| count > 0).collect();
            self.ties.push(Tie { kind, domains, members: standing, holders });
        }
        Ok(roles)
    }

    /// Each node's domain, and how many there are.
    fn domains(&self, rule: Rule, holder: Option<&Pod>) -> (Arc<[Option<u32>]>, usize) {
        let mut numbers = HashMap::new();
        let domain = |node| {
            let node = self.node(node);
            let name = match (rule, holder) {
                (Rule::Spread(spread, ..), Some(pod)) if !spread.counts(pod, node) => None,
                _ => rule.term().map_or(Some(&node.name), |term| node.labels.get(&term.topology)),
            };
            let next = numbers.len() as u32;
            Some(*numbers.entry(name?).or_insert(next))
        };
        ((0..self.nodes.len()).map(domain).collect(), numbers.len())
    }

    /// Pods are scheduled one at a time, so one that waits for a tie's holders cannot be what they wait for.
    pub(super) fn break_affinity_cycles(&mut self) {
        let mut members = vec![Vec::new(); self.ties.len()];
        for (group, role) in self
            .groups
            .iter()
            .enumerate()
            .flat_map(|(index, group)| group.roles.iter().map(move |role| (index, role)))
        {
            if role.member && self.ties[role.tie].kind == TieKind::Beside {
                members[role.tie].push(group);
            }
        }
        for tie in 0..members.len() {
            for group in members[tie].clone() {
                if self.waits_for(group, tie, &members) {
                    members[tie].retain(|&other| other != group);
                    self.groups[group].roles.iter_mut().for_each(|role| role.member &= role.tie != tie);
                }
            }
        }
    }

    fn waits_for(&self, group: usize, tie: usize, members: &[Vec<usize>]) -> bool {
        let (mut seen, mut open) = (std::collections::HashSet::new(), vec![group]);
        while let Some(group) = open.pop() {
            for role in self.groups[group].roles.iter().filter(|role| role.holder && seen.insert(role.tie)) {
                open.extend(&members[role.tie]);
            }
        }
        seen.contains(&tie)
    }
}
