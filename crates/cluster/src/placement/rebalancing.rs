//! Evicts the pods that the rebalancer chooses, one at a time.

use std::time::Duration;

use foresail_placement::{Rebalancer, Rebalancing};
use foresail_series::text::percent;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, EvictParams, Preconditions};
use kube::{Api, Client};
use tokio::time::{Instant, sleep};

use super::gates::tell;
use super::{Placement, computed};
use crate::context::Context;
use crate::{cause, timely};

const SLOWEST_PASS: Duration = Duration::from_secs(30);

pub async fn run(context: &Context, placement: &Placement, settings: Rebalancing) {
    // A disruption budget refuses with 429, which the usual client would retry long after the plan was made.
    let client = kube::Config::infer().await.map_err(kube::Error::InferConfig).and_then(|mut config| {
        config.default_retry = false;
        Client::try_from(config)
    });
    let Ok(client) = client.inspect_err(|error| tracing::error!(%error, "cannot rebalance")) else { return };
    let (began, mut rebalancer) = (Instant::now(), Rebalancer::default());
    loop {
        sleep(placement.config.forecasting.step.duration().min(SLOWEST_PASS)).await;
        let (now, scene) = (began.elapsed().as_secs() as i64, placement.scene());
        let proposed = computed(move || {
            let proposal = rebalancer.propose(
                now,
                &scene.cluster,
                |pod| scene.views[pod].labelled,
                |pod| scene.views[pod].ready,
                &settings,
            );
            (rebalancer, scene, proposal)
        });
        let Some((kept, scene, proposal)) = proposed.await else { return };
        rebalancer = kept;
        let Some(proposal) = proposal else { continue };

        let (view, [from, to]) =
            (&scene.views[proposal.pod], [proposal.from, proposal.to].map(|node| &scene.cluster.nodes[node]));
        let (namespace, pod, workload) =
            (&view.pod.namespace, &view.pod.name, view.pod.workload.clone().unwrap_or_default());
        // The replacement is made as soon as the pod begins to go.
        placement.notes().moves.insert(workload.clone(), (to.name.clone(), Instant::now()));
        let preconditions = Some(Preconditions { uid: Some(view.uid.clone()), resource_version: None });
        let params = EvictParams {
            delete_options: Some(DeleteParams { preconditions, ..DeleteParams::default() }),
            ..EvictParams::default()
        };
        let refusal =
            timely(Api::<Pod>::namespaced(client.clone(), namespace).evict(pod, &params)).await.err();
        // A call that got no answer may have been carried out.
        let made = !matches!(refusal, Some(kube::Error::Api(_)));
        rebalancer.record(now, &scene.cluster, proposal, made, &settings);
        context.metrics.placement.count_move(made);
        if !made {
            placement.notes().moves.remove(&workload);
        }
        let [cpu, memory] = from.load.unwrap_or_default().map(percent);
        let plan = format!(
            "to {}, since {} is forecast to use {cpu} of its CPU and {memory} of its memory",
            to.name, from.name
        );
        let (reason, note) = match &refusal {
            None => ("Rebalanced", format!("moving {plan}")),
            Some(error) => ("NotRebalanced", format!("cannot move {plan}: {}", cause(error))),
        };
        tracing::info!(namespace, pod, "{note}");
        tell(context, view, reason, "Evict", note).await;
    }
}
