//! Replica counts and nodes for several workloads, from one plan.
//!
//! Every replica that is wanted enters as a pod, and a workload's count is the number of them that are placed.
//! Minimums come first, then priority, and then replicas that run before those that do not yet.

use std::collections::HashMap;
use std::sync::Arc;

use crate::rules::NodeRules;
use crate::{Cluster, Error, Health, Needs, Plan, Planner, Pod};

/// Above any priority, which has 32 bits.
const MINIMUM: i64 = 1 << 40;

#[derive(Clone, Debug)]
pub struct Claim {
    /// Its pods that are not terminating, by their places in the cluster's list. The last is the model for new ones.
    pub pods: Vec<usize>,
    pub wanted: u32,
    pub min: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grant {
    pub replicas: u32,
    /// The nodes for the replicas that have none yet.
    pub seats: Vec<usize>,
    /// Its pods that have a node, in the order in which they should go.
    pub worst_first: Vec<usize>,
}

pub fn share(cluster: &Cluster, claims: &[Claim]) -> Result<Vec<Grant>, Error> {
    let homes = cluster.homes();
    let ranked: Vec<Vec<usize>> = claims.iter().map(|claim| best_first(cluster, &homes, claim)).collect();
    let settle = |contested| Draft::new(cluster, &homes, claims, &ranked, contested).settle(claims, &ranked);
    let grants = settle(None)?;
    // Pods that run are in question only if a workload is short, and are displaced only if one then gains.
    let short = grants.iter().zip(claims).filter(|(grant, claim)| grant.replicas < claim.wanted);
    let Some(highest) =
        short.filter_map(|(_, claim)| Some(cluster.pods[*claim.pods.last()?].needs.priority)).max()
    else {
        return Ok(grants);
    };
    let contested = settle(Some(highest))?;
    Ok(if contested.iter().zip(&grants).any(|(new, old)| new.replicas > old.replicas) {
        contested
    } else {
        grants
    })
}

/// A claim's pods that have a node. One on a node that is cut off may be serving, and its removal would have to wait.
fn best_first(cluster: &Cluster, homes: &[Option<usize>], claim: &Claim) -> Vec<usize> {
    let (rtts, mut sharing) = (cluster.rtts(), HashMap::new());
    let key = |pod: usize| {
        let home = homes[pod]?;
        let (node, alongside) = (&cluster.nodes[home], sharing.entry(home).or_insert(0));
        *alongside += 1;
        let crowded = *alongside > claim.wanted.div_ceil(2);
        Some((
            node.health != Health::CutOff,
            node.health == Health::NotReady,
            crowded,
            node.overloaded,
            rtts[home].to_bits(),
            pod,
        ))
    };
    let mut keys: Vec<_> = claim.pods.iter().copied().filter_map(key).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| key.5).collect()
}

/// The cluster as it would be with every replica that is wanted.
struct Draft {
    cluster: Cluster,
    /// For each pod that is to be planned: its claim, and which pod it is if it runs already.
    asked: HashMap<usize, (usize, Option<usize>)>,
}

impl Draft {
    /// With `contested`, the priority of a workload that is short, running pods must earn their places too.
    fn new(
        real: &Cluster,
        homes: &[Option<usize>],
        claims: &[Claim],
        ranked: &[Vec<usize>],
        contested: Option<i64>,
    ) -> Self {
        let can_yield = |pod: &Pod, home: usize| {
            real.nodes[home].health == Health::Ready
                && pod.needs.nodes.repelled_by(&real.nodes[home]).is_none()
        };
        let mut others = homes.to_vec();
        claims.iter().flat_map(|claim| &claim.pods).for_each(|&pod| others[pod] = None);
        // Pods that are on their way out would otherwise make a workload give up its room twice.
        let others = real
            .pods
            .iter()
            .zip(others)
            .filter_map(|(pod, home)| Some((pod, home.filter(|_| !pod.terminating)?)));
        // The scheduler would preempt a pod of lower priority, but only for a replica that has been made.
        let other = |(pod, home): (&Arc<Pod>, usize)| match contested {
            Some(highest) if pod.needs.priority < highest && can_yield(pod, home) => {
                Arc::new(Pod { workload: None, ..pinned(pod) })
            }
            _ => pod.clone(),
        };
        let mut draft = Self {
            cluster: Cluster { nodes: real.nodes.clone(), pods: others.map(other).collect() },
            asked: HashMap::new(),
        };
        let room = real
            .nodes
            .iter()
            .filter_map(|node| node.allocatable.get(crate::PODS))
            .fold(0, |sum: u64, &pods| sum.saturating_add(pods));
        for (index, (claim, ranked)) in claims.iter().zip(ranked).enumerate() {
            let Some(model) = claim.pods.last().map(|&pod| &real.pods[pod]) else { continue };
            for rank in 0..u64::from(claim.wanted).min(room.max(ranked.len() as u64)) as usize {
                let running = ranked.get(rank).copied();
                let mut pod = match running.map(|pod| (&real.pods[pod], homes[pod])) {
                    Some((pod, Some(home))) if contested.is_some() && can_yield(pod, home) => pinned(pod),
                    Some((pod, _)) => Pod::clone(pod),
                    None => Pod {
                        node: None,
                        needs: Needs { priority: 2 * model.needs.priority, ..model.needs.clone() },
                        ..Pod::clone(model)
                    },
                };
                if pod.is_pending() {
                    pod.needs.priority += if rank < claim.min as usize { MINIMUM } else { 0 };
                    draft.asked.insert(draft.cluster.pods.len(), (index, running));
                }
                draft.cluster.pods.push(Arc::new(Pod { workload: model.workload.clone(), ..pod }));
            }
        }
        draft
    }

    fn settle(self, claims: &[Claim], ranked: &[Vec<usize>]) -> Result<Vec<Grant>, Error> {
        let Plan { placements, left_out, .. } = Planner::new(&self.cluster)?.best()?;
        let grant = |(claim, ranked): (&Claim, &Vec<usize>)| Grant {
            replicas: claim.wanted.min(ranked.len() as u32),
            seats: Vec::new(),
            worst_first: ranked.iter().rev().copied().collect(),
        };
        let mut grants: Vec<Grant> = claims.iter().zip(ranked).map(grant).collect();
        for (pod, node) in placements {
            if let Some(&(claim, None)) = self.asked.get(&pod) {
                grants[claim].seats.push(node);
                grants[claim].replicas += 1;
            }
        }
        // What cannot be seen cannot be capped.
        let mut unknown: Vec<bool> = claims.iter().map(|claim| claim.pods.is_empty()).collect();
        for (pod, &asked) in left_out.iter().filter_map(|(pod, _)| Some((*pod, self.asked.get(pod)?))) {
            match asked {
                (claim, Some(displaced)) => {
                    grants[claim].replicas -= 1;
                    grants[claim].worst_first.sort_by_key(|&pod| pod != displaced);
                }
                (claim, None) => unknown[claim] |= self.cluster.pods[pod].needs.unmodelled.is_some(),
            }
        }
        for ((grant, claim), _) in grants.iter_mut().zip(claims).zip(unknown).filter(|(_, unknown)| *unknown)
        {
            grant.replicas = claim.wanted;
        }
        Ok(grants)
    }
}

/// A pod that runs, as one that can only stay or go. Most rules bound it only while it was being scheduled.
fn pinned(pod: &Pod) -> Pod {
    let own = pod.needs.clone();
    let needs = Needs {
        requests: own.requests,
        priority: 2 * own.priority + 1,
        weight: own.weight,
        nodes: NodeRules { tolerations: own.nodes.tolerations, ..NodeRules::default() },
        ports: own.ports,
        anti_affinity: own.anti_affinity,
        ..Needs::default()
    };
    Pod { node: None, pin: pod.node.clone(), needs, ..pod.clone() }
}
