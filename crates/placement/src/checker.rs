//! Holds a plan to the scheduler's rules, pod by pod. It shares no counts or shortcuts with the search.

use std::collections::{HashMap, HashSet};

use crate::rules::{Spread, Term};
use crate::{Cluster, Health, Node, Pod};

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the plan puts {pod} on {node}, where {fault}")]
pub struct Violation {
    pod: String,
    node: String,
    pub fault: String,
}

#[derive(Clone, Copy)]
struct Seat<'a> {
    pod: &'a Pod,
    node: &'a Node,
    new: bool,
}

impl<'a> Seat<'a> {
    fn require(&self, holds: bool, fault: impl ToString) -> Result<(), Violation> {
        let (pod, node) = (self.pod, self.node);
        let pod = || format!("{}/{}", pod.namespace, pod.name);
        holds.then_some(()).ok_or_else(|| Violation {
            pod: pod(),
            node: node.name.clone(),
            fault: fault.to_string(),
        })
    }

    fn domain(&self, term: &Term) -> Option<&'a String> {
        self.node.labels.get(&term.topology)
    }
}

/// `placements` are pods with their nodes, by their places in the cluster's lists.
pub fn check(cluster: &Cluster, placements: &[(usize, usize)]) -> Result<(), Violation> {
    let seat =
        |pod: usize, node: usize, new| Seat { pod: &cluster.pods[pod], node: &cluster.nodes[node], new };
    let mut by_node = vec![Vec::new(); cluster.nodes.len()];
    for (pod, node) in cluster.homes().into_iter().enumerate().filter_map(|(pod, home)| Some((pod, home?))) {
        by_node[node].push(seat(pod, node, false));
    }
    let mut seen = HashSet::new();
    for &(pod, node) in placements {
        let seat = seat(pod, node, true);
        seat.require(seat.pod.is_pending() && seen.insert(pod), "it has a node already")?;
        alone(seat)?;
        by_node[node].push(seat);
    }
    by_node.iter().try_for_each(|seats| together(seats))?;
    let seats = by_node.concat();
    anti_affinity(&seats)?;
    affinity(&seats)?;
    spread(cluster, &seats)
}

fn alone(seat @ Seat { pod, node, .. }: Seat) -> Result<(), Violation> {
    seat.require(pod.needs.unmodelled.is_none(), "its needs are not all known")?;
    seat.require(node.health == Health::Ready, "the node is not ready")?;
    seat.require(pod.needs.nodes.repelled_by(node).is_none(), "a taint is not tolerated")?;
    let pinned = pod.pin.as_ref().is_none_or(|pin| *pin == node.name);
    seat.require(pinned && pod.needs.nodes.select(node), "the node is not selected")
}

/// One node's pods, with the new ones last.
fn together(seats: &[Seat]) -> Result<(), Violation> {
    let (mut used, mut ports) = (HashMap::<&str, u128>::new(), Vec::new());
    for seat in seats {
        for (resource, &request) in seat.pod.needs.requests.iter().filter(|(_, request)| **request > 0) {
            let used = used.entry(resource).or_default();
            *used += u128::from(request);
            let fits = *used <= seat.node.allocatable.get(resource).copied().unwrap_or(0).into();
            seat.require(!seat.new || fits, format_args!("there is too little {resource}"))?;
        }
        let clash = seat.pod.needs.ports.iter().any(|port| ports.iter().any(|other| port.clashes(other)));
        seat.require(!seat.new || !clash, "a host port is in use")?;
        ports.extend(seat.pod.needs.ports.iter().cloned());
    }
    Ok(())
}

/// The seats of the pods that have each of some rules, in the order in which the rules are met.
fn by_rule<'a, R: Copy + Eq + std::hash::Hash, I: Iterator<Item = R>>(
    seats: &[Seat<'a>],
    rules: impl Fn(&Seat<'a>) -> I,
) -> Vec<(R, Vec<Seat<'a>>)> {
    let (mut holders, mut places) = (Vec::new(), HashMap::new());
    for (seat, rule) in seats.iter().flat_map(|seat| rules(seat).map(move |rule| (seat, rule))) {
        let place = *places.entry(rule).or_insert(holders.len());
        holders.resize(places.len(), (rule, Vec::new()));
        holders[place].1.push(*seat);
    }
    holders
}

fn anti_affinity(seats: &[Seat]) -> Result<(), Violation> {
    let new: Vec<Seat> = seats.iter().copied().filter(|seat| seat.new).collect();
    for (term, holders) in by_rule(seats, |seat| seat.pod.needs.anti_affinity.iter()) {
        let concerned = if holders.iter().any(|seat| seat.new) { seats } else { &new };
        let mut peers = HashMap::<_, Vec<_>>::new();
        for seat in concerned.iter().filter(|seat| term.peers.include(seat.pod)) {
            peers.entry(seat.domain(term)).or_default().push(seat);
        }
        for holder in holders.iter().filter(|holder| holder.domain(term).is_some()) {
            for peer in peers.get(&holder.domain(term)).into_iter().flatten() {
                let fine = std::ptr::eq(holder.pod, peer.pod) || !(holder.new || peer.new);
                if holder.new { holder } else { peer }.require(fine, "an anti-affinity is broken")?;
            }
        }
    }
    Ok(())
}

/// Schedules the pods with an affinity in rounds, since each needs a peer that is there before it.
fn affinity(seats: &[Seat]) -> Result<(), Violation> {
    let waits = |seat: &Seat| seat.new && !seat.pod.needs.affinity.is_empty();
    let mut arrived: Vec<Seat> = seats.iter().copied().filter(|seat| !waits(seat)).collect();
    let mut waiting = by_rule(seats, |seat| waits(seat).then_some(&seat.pod.needs.affinity).into_iter());
    loop {
        let before = arrived.len();
        for (terms, holders) in &mut waiting {
            let is_peer = |seat: &&Seat| terms.iter().all(|term| term.peers.include(seat.pod));
            let domains = |seat: &Seat<'_>| {
                terms.iter().map(|term| (term, seat.domain(term).cloned())).collect::<Vec<_>>()
            };
            let mut held: HashSet<_> =
                arrived.iter().filter(is_peer).flat_map(domains).filter(|held| held.1.is_some()).collect();
            arrived.extend(holders.extract_if(.., |seat| {
                let (own, first) = (domains(seat), held.is_empty() && is_peer(&&*seat));
                let admitted =
                    own.iter().all(|domain| domain.1.is_some() && (first || held.contains(domain)));
                held.extend(own.into_iter().filter(|_| admitted && first));
                admitted
            }));
        }
        waiting.retain(|(_, holders)| !holders.is_empty());
        match waiting.first() {
            None => return Ok(()),
            Some((_, holders)) => holders[0].require(arrived.len() > before, "its affinity has no peer")?,
        }
    }
}

fn spread(cluster: &Cluster, seats: &[Seat]) -> Result<(), Violation> {
    let rules = by_rule(seats, |seat| {
        let (needs, new) = (&seat.pod.needs, seat.new);
        needs.spread.iter().filter(move |_| new).map(move |spread| (spread, &needs.spread, &needs.nodes))
    });
    for ((spread @ Spread { term, .. }, ..), holders) in rules {
        let counted = |node: &Node| spread.counts(holders[0].pod, node);
        let nodes = cluster.nodes.iter().filter(|node| counted(node));
        let mut peers: HashMap<_, u32> = nodes.map(|node| (node.labels.get(&term.topology), 0)).collect();
        for seat in seats
            .iter()
            .filter(|seat| term.peers.include(seat.pod) && !seat.pod.terminating && counted(seat.node))
        {
            *peers.entry(seat.domain(term)).or_default() += 1;
        }
        let fewest =
            peers.values().min().filter(|_| peers.len() >= spread.min_domains as usize).unwrap_or(&0);
        for seat in &holders {
            let even = counted(seat.node) && peers[&seat.domain(term)] - fewest <= spread.max_skew;
            seat.require(even, "a topology spread is broken")?;
        }
    }
    Ok(())
}
