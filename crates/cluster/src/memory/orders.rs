//! Carries out a steward's orders, side by side, so that one slow call holds up no other pod.

use foresail_api::memory_pod::{ANNOTATION, MemoryPod};
use foresail_series::text::bytes;
use k8s_openapi::api::core::v1::Pod;
use kube::api::Patch;
use kube::{Api, Client};
use serde_json::json;
use tokio::task::JoinSet;

use super::steward::{Failure, Order};
use crate::{cause, timely};

pub struct Orders {
    client: Client,
    under_way: JoinSet<(Order, Result<MemoryPod, Failure>)>,
}

impl Orders {
    pub fn new(client: Client) -> Self {
        Self { client, under_way: JoinSet::new() }
    }

    pub fn give(&mut self, orders: Vec<Order>) {
        for order in orders {
            let api = Api::namespaced(self.client.clone(), &order.pod.namespace);
            self.under_way.spawn(async move {
                let result = carry_out(api, &order).await.map(MemoryPod::from);
                let result = result.map_err(|error| failure(&order, &error));
                (order, result)
            });
        }
    }

    pub fn finished(&mut self) -> impl Iterator<Item = (Order, Result<MemoryPod, Failure>)> {
        std::iter::from_fn(|| self.under_way.try_join_next()).flatten()
    }
}

async fn carry_out(api: Api<Pod>, Order { pod, record, sizes }: &Order) -> kube::Result<Pod> {
    let (params, mut latest) = (&crate::signed(), Pod::default());
    // `pods/resize` ignores annotations, and the original sizes must be on record before they change.
    if let Some(record) = record {
        let patch = json!({"metadata": {"uid": pod.uid, "annotations": {ANNOTATION: record.text()}}});
        latest = timely(api.patch(&pod.name, params, &Patch::Merge(patch))).await?;
    }
    if !sizes.is_empty() {
        latest = timely(api.patch_subresource(
            "resize",
            &pod.name,
            params,
            &Patch::Strategic(pod.resize_patch(sizes)),
        ))
        .await?;
        for (container, size) in sizes {
            tracing::info!(
                namespace = pod.namespace,
                pod = pod.name,
                container,
                limit = bytes(size.limit),
                "resized"
            );
        }
    }
    Ok(latest)
}

fn failure(order: &Order, error: &kube::Error) -> Failure {
    tracing::warn!(
        namespace = order.pod.namespace,
        pod = order.pod.name,
        error = cause(error),
        "cannot change the pod"
    );
    match error {
        kube::Error::Api(status) if status.code == 404 => Failure::Refused(
            "the pod is gone, or the cluster has no pods/resize, which needs Kubernetes 1.33".to_owned(),
        ),
        kube::Error::Api(status) if matches!(status.code, 400 | 403 | 405 | 422) => {
            Failure::Refused(status.message.chars().take(400).collect())
        }
        _ => Failure::Unknown,
    }
}
