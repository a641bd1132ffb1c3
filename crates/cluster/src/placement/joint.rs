//! Shares the cluster among the policies that scale jointly. Each brings its demand at its own pass, and is answered
//! from a plan for the latest demands of all.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use foresail_api::placement::{DELETION_COST, PodView};
use foresail_placement::{Claim, share};
use foresail_replicas::Room;
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::api::Patch;
use kube::core::{Selector, SelectorExt};
use kube::{Api, Client};
use serde_json::json;
use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use super::gates::AT_ONCE;
use super::scene::Scene;
use super::{Placement, computed};
use crate::{cause, signed, timely};

/// How long a pass waits for a plan.
const PATIENCE: Duration = Duration::from_secs(5);
/// The deletion costs that are ours. Any other is the user's, and stays.
const COSTS: std::ops::Range<i64> = -2_000_000_000..-1_999_000_000;

#[derive(Clone)]
pub struct Demand {
    pub namespace: String,
    pub selector: Selector,
    pub wanted: u32,
    pub min: u32,
    /// How long it stands if its policy says no more.
    pub lasts: Duration,
}

/// By the policy's UID.
pub(super) type Demands = BTreeMap<String, Standing>;

pub(super) struct Standing {
    demand: Demand,
    since: Instant,
    /// From the latest plan, with when that was begun.
    share: Option<(Share, Instant)>,
}

#[derive(Clone)]
pub struct Share {
    pub room: Room,
    /// Its pods that have a node, in the order in which they should go.
    worst_first: Vec<Arc<PodView>>,
}

impl Placement {
    pub async fn share(&self, policy: &str, demand: Demand) -> Option<Share> {
        let since = Instant::now();
        {
            let demands = &mut self.notes().demands;
            demands.retain(|_, standing| standing.since.elapsed() < standing.demand.lasts);
            // Falling back on an old share must not undo a cap, nor make one of a demand that was met.
            let share = demands
                .remove(policy)
                .and_then(|old| old.share.filter(|(share, _)| share.room.granted < old.demand.wanted));
            demands.insert(policy.to_owned(), Standing { demand, since, share });
        }
        let latest = || self.notes().demands.get(policy)?.share.clone();
        let solved = async {
            let turn = self.joint_turn.clone().lock_owned().await;
            // Another policy's plan may have taken this demand in meanwhile.
            if latest().is_some_and(|(_, begun)| begun >= since) { Some(()) } else { self.solve(turn).await }
        };
        if tokio::time::timeout(PATIENCE, solved).await.ok().flatten().is_none() {
            tracing::warn!("there is no new joint plan, so only a shortage in the last one holds the count");
        }
        latest().map(|(share, _)| share)
    }

    async fn solve(&self, turn: OwnedMutexGuard<()>) -> Option<()> {
        let (begun, Scene { cluster, views }) = (Instant::now(), self.scene());
        let (policies, demands): (Vec<String>, Vec<Demand>) = self
            .notes()
            .demands
            .iter()
            .map(|(policy, standing)| (policy.clone(), standing.demand.clone()))
            .unzip();
        // Selectors may overlap, and a pod must be planned once.
        let mut claimed = vec![false; views.len()];
        let claim = |demand: &Demand| {
            let selected = |pod: &foresail_placement::Pod| {
                pod.namespace == demand.namespace && !pod.terminating && demand.selector.matches(&pod.labels)
            };
            let pods = (0..views.len())
                .filter(|&pod| selected(&views[pod].pod) && !std::mem::replace(&mut claimed[pod], true));
            Claim { pods: pods.collect(), wanted: demand.wanted, min: demand.min }
        };
        let claims: Vec<Claim> = demands.iter().map(claim).collect();
        let (grants, cluster, claims, _turn) =
            computed(move || (share(&cluster, &claims), cluster, claims, turn)).await?;
        let grants = grants.inspect_err(|error| tracing::error!(%error, "cannot plan jointly")).ok()?;

        let mut notes = self.notes();
        for ((policy, claim), grant) in policies.iter().zip(&claims).zip(grants) {
            let seats = grant.seats.iter().rev().map(|&node| cluster.nodes[node].name.clone()).collect();
            let workload = claim.pods.last().and_then(|&pod| views[pod].pod.workload.clone());
            notes.seats.extend(workload.map(|workload| (workload, (seats, begun))));
            let worst_first: Vec<_> = grant.worst_first.iter().map(|&pod| views[pod].clone()).collect();
            let room = Room { granted: grant.replicas, placed: worst_first.len() as u32 };
            if let Some(standing) =
                notes.demands.get_mut(policy).filter(|standing| standing.demand.wanted == claim.wanted)
            {
                standing.share = Some((Share { room, worst_first }, begun));
            }
        }
        Some(())
    }
}

impl Share {
    /// Marks the pods that should go when the workload shrinks to `replicas`. A ReplicaSet removes those with no node
    /// first in any case. A mark that fails costs only latency.
    pub async fn mark_surplus(&self, client: &Client, replicas: u32) {
        let surplus = self.worst_first.len().saturating_sub(replicas as usize);
        let mark = |(rank, view): (usize, &Arc<PodView>)| {
            let cost = (rank < surplus).then(|| COSTS.start + rank as i64);
            let (api, name) =
                (Api::<Pod>::namespaced(client.clone(), &view.pod.namespace), view.pod.name.clone());
            let patch = json!({"metadata": {"uid": view.uid, "annotations": {DELETION_COST: cost.map(|cost| cost.to_string())}}});
            (cost != view.deletion_cost && view.deletion_cost.is_none_or(|old| COSTS.contains(&old)))
                .then_some(async move {
                    if let Err(error) = timely(api.patch(&name, &signed(), &Patch::Merge(patch))).await {
                        tracing::warn!(pod = name, error = cause(&error), "cannot set a deletion cost");
                    }
                })
        };
        let marks: Vec<_> = self.worst_first.iter().enumerate().filter_map(mark).collect();
        futures::stream::iter(marks).buffer_unordered(AT_ONCE).count().await;
    }
}
