//! Plans the gated pods in batches, and sends each towards its node.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use foresail_api::placement::PodView;
use foresail_placement::{Cluster, Error, Planner, Pod};
use futures::StreamExt;
use tokio::time::{Instant, sleep};

use super::gates::{AT_ONCE, Release, lift};
use super::scene::{HELD_FOR, Scene};
use super::{Placement, computed};
use crate::context::Context;

/// A batch ends when no pod has joined it for the first, or when it has been open for the second. A controller
/// makes a pod every 50 ms.
const QUIET: Duration = Duration::from_millis(150);
const LONGEST: Duration = Duration::from_secs(3);
/// A StatefulSet replaces a pod only once it has ended.
const MOVE_HELD_FOR: Duration = Duration::from_secs(600);
const AFTER_FAILURE: Duration = Duration::from_secs(1);

pub async fn run(context: &Context, placement: &Placement) {
    let mut pods = placement.pods.clone();
    loop {
        let (opened, mut gathered) = (Instant::now(), 0);
        loop {
            let waiting = review(context, placement);
            if std::mem::replace(&mut gathered, waiting) >= waiting || opened.elapsed() > LONGEST {
                break;
            }
            sleep(QUIET).await;
        }
        if gathered > 0 {
            steer(context, placement).await;
        } else {
            // A busy cluster changes all the time, and each look goes over all its pods.
            sleep(QUIET / 3).await;
            pods.changed().await;
        }
    }
}

/// Counts the pods that have been bound since they were sent, and returns how many are waiting to be.
fn review(context: &Context, placement: &Placement) -> usize {
    let (views, mut notes) = (placement.pods.all(), placement.notes());
    notes.seats.retain(|_, (seats, at)| !seats.is_empty() && at.elapsed() < HELD_FOR);
    notes.moves.retain(|_, (_, at)| at.elapsed() < MOVE_HELD_FOR);
    let (mut sent, mut waiting) = (std::mem::take(&mut notes.sent), 0);
    for view in views.iter().filter(|view| view.labelled || view.gated.is_some()) {
        match (sent.remove(&view.uid), &view.pod.node) {
            (Some((Some(planned), _)), Some(bound)) => {
                context.metrics.placement.count_binding(planned == *bound)
            }
            (Some(entry), None) => _ = notes.sent.insert(view.uid.clone(), entry),
            (None, _) => waiting += usize::from(view.gated.is_some()),
            (Some(_), Some(_)) => {}
        }
    }
    waiting
}

async fn steer(context: &Context, placement: &Placement) {
    let (began, Scene { cluster, views }) = (Instant::now(), placement.scene());
    let (batch, seats): (Vec<usize>, _) = {
        let notes = placement.notes();
        let is_new = |&pod: &usize| views[pod].gated.is_some() && !notes.sent.contains_key(&views[pod].uid);
        let mut seats: HashMap<_, _> =
            notes.seats.iter().map(|(workload, (seats, _))| (workload.clone(), seats.clone())).collect();
        notes
            .moves
            .iter()
            .for_each(|(workload, (node, _))| seats.entry(workload.clone()).or_default().push(node.clone()));
        ((0..views.len()).filter(is_new).collect(), seats)
    };
    let ours: Vec<usize> = batch
        .iter()
        .copied()
        .filter(|&pod| views[pod].gated.as_ref().is_some_and(|gated| !gated.by_others))
        .collect();
    let planned = computed(move || plan(cluster, &ours, seats)).await;
    let mut planned = planned
        .and_then(|planned| planned.inspect_err(|error| tracing::error!(%error, "cannot plan a batch")).ok());
    let mut releases: Vec<(&Arc<PodView>, Release)> = batch
        .iter()
        .map(|pod| {
            let release = planned
                .as_mut()
                .map_or(Release::Failed, |planned| planned.remove(pod).unwrap_or(Release::HeldByOthers));
            (&views[*pod], release)
        })
        .collect();
    // A pod comes after the peers that it needs, and one with no node of its own takes none that was planned for another.
    releases.sort_by_key(|(view, release)| {
        let (needs, chain) = (&view.pod.needs, chain(view).cloned());
        (-needs.priority, release.node().is_none(), !needs.affinity.is_empty(), chain)
    });
    for (view, release) in &releases {
        let mut notes = placement.notes();
        notes.sent.insert(view.uid.clone(), (release.node().map(str::to_owned), Instant::now()));
        view.pod.workload.as_ref().map(|workload| notes.moves.remove(workload));
        if let Some((seats, _)) =
            view.pod.workload.as_ref().and_then(|workload| notes.seats.get_mut(workload))
        {
            let taken = seats.iter().position(|seat| Some(&**seat) == release.node()).unwrap_or(0);
            seats.drain(taken..seats.len().min(taken + 1));
        }
    }
    let steered = releases.iter().filter(|(_, release)| release.node().is_some()).count();
    tracing::info!(pods = batch.len(), steered, seconds = began.elapsed().as_secs_f64(), "planned a batch");

    let chains = releases.chunk_by(|a, b| chain(a.0).is_some() && chain(a.0) == chain(b.0));
    let lifts: Vec<_> = chains.map(|chain| lift_in_turn(context, chain)).collect();
    let results = futures::stream::iter(lifts).buffer_unordered(AT_ONCE).concat().await;
    for (view, result) in &results {
        let mut notes = placement.notes();
        match result {
            Some(Release::To(_)) => {}
            Some(_) => _ = notes.sent.insert(view.uid.clone(), (None, Instant::now())),
            None => _ = notes.sent.remove(&view.uid),
        }
    }
    if results.iter().any(|(_, result)| result.is_none()) {
        sleep(AFTER_FAILURE).await;
    }
}

/// Names the pods that the scheduler must see in the order of the plan.
fn chain(view: &PodView) -> Option<&String> {
    view.pod.workload.as_ref().filter(|_| view.pod.needs.depends_on_peers())
}

async fn lift_in_turn<'a>(
    context: &Context,
    chain: &[(&'a Arc<PodView>, Release)],
) -> Vec<(&'a PodView, Option<Release>)> {
    let mut results = Vec::new();
    for (view, release) in chain {
        results.push((&***view, lift(context, view, release.clone()).await));
    }
    results
}

/// What to do with each pod of `batch`. `seats` are the nodes that are waiting for the pods of some workloads.
fn plan(
    mut cluster: Cluster,
    batch: &[usize],
    mut seats: HashMap<String, Vec<String>>,
) -> Result<HashMap<usize, Release>, Error> {
    // With no RTTs every node would tie, and pods would be packed for nothing.
    let (blind, mut releases) = (cluster.nodes.iter().all(|node| node.rtt.is_none()), HashMap::new());
    let (mut planned, mut pods) = (Vec::new(), Vec::new());
    for &index in batch {
        let pod = &cluster.pods[index];
        match pod.workload.as_ref().and_then(|workload| seats.get_mut(workload)?.pop()) {
            None if blind => _ = releases.insert(index, Release::NoRtt),
            pin => {
                planned.push(index);
                pods.push(Arc::new(Pod { pin, ..Pod::clone(pod) }));
            }
        }
    }
    let (batch, seated) = (planned, pods.iter().any(|pod| pod.pin.is_some()));
    // Other pending pods are the scheduler's.
    cluster.pods.retain(|pod| pod.node.is_some());
    let first = cluster.pods.len();
    cluster.pods.extend(pods);
    // A seat may have been taken since, so a pod that does not get its own is planned again without it.
    for _ in 0..=usize::from(seated && !blind) {
        let plan = Planner::new(&cluster)?.best()?;
        for (pod, node) in plan.placements {
            let node = &cluster.nodes[node].name;
            Arc::make_mut(&mut cluster.pods[pod]).node = Some(node.clone());
            releases.insert(batch[pod - first], Release::To(node.clone()));
        }
        for (pod, reason) in plan.left_out {
            Arc::make_mut(&mut cluster.pods[pod]).pin = None;
            releases.insert(batch[pod - first], Release::Unplanned(reason));
        }
    }
    Ok(releases)
}
