//! Steering pods. Every replica's `webhook` gates the labelled ones. The leader plans each batch and lifts its gates
//! (`steering`), keeps `forecasts` of the nodes, and moves pods off overloaded ones (`rebalancing`). Policies that
//! scale jointly ask `joint` for their room. Whatever goes wrong, `gates` are lifted.

mod certificate;
mod forecasts;
mod gates;
mod joint;
pub mod probe;
mod rebalancing;
mod scene;
mod snapshot;
mod steering;
mod webhook;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use foresail_api::placement::{NodeView, PodView};
use foresail_placement::{Forecasting, Outlook, Rebalancing};
use futures::future::OptionFuture;
use kube::Client;
use tokio::time::Instant;

pub use self::gates::withdraw;
pub use self::joint::{Demand, Share};
pub use self::snapshot::snapshot;
pub use self::webhook::Webhook;
use crate::context::Context;
use crate::index::Index;

#[derive(Clone, Debug)]
pub struct PlacementConfig {
    /// For the webhook. The first of these that can be bound is used.
    pub listen: Vec<SocketAddr>,
    pub forecasting: Forecasting,
    /// Each gives a series for each node, with the label `node`.
    pub rtt_query: Option<String>,
    pub network_query: Option<String>,
    pub rebalancing: Option<Rebalancing>,
}

pub struct Placement {
    config: PlacementConfig,
    /// The operator's, which is the only one whose agents are believed.
    namespace: String,
    pods: Index<Arc<PodView>>,
    nodes: Index<Arc<NodeView>>,
    notes: Mutex<Notes>,
    /// One joint plan is made at a time.
    joint_turn: Arc<tokio::sync::Mutex<()>>,
}

/// What the leader knows, and the cluster's objects do not show.
#[derive(Default)]
struct Notes {
    outlooks: HashMap<String, Outlook>,
    /// By UID, the pods whose gates are being lifted or have been, until they are bound: where they were sent, and when.
    sent: HashMap<String, (Option<String>, Instant)>,
    /// By workload, the nodes that the joint plan chose for its next pods and that the rebalancer did, and when.
    seats: HashMap<String, (Vec<String>, Instant)>,
    moves: HashMap<String, (String, Instant)>,
    demands: joint::Demands,
}

impl Placement {
    pub fn new(client: &Client, config: PlacementConfig, namespace: &str) -> Self {
        Self {
            config,
            namespace: namespace.to_owned(),
            pods: Index::watch(client, |pod| PodView::of(pod).map(Arc::new)),
            nodes: Index::watch(client, |node: k8s_openapi::api::core::v1::Node| Some(Arc::new(node.into()))),
            notes: Mutex::default(),
            joint_turn: Arc::default(),
        }
    }

    pub async fn synced(&self) {
        tokio::join!(self.pods.synced(), self.nodes.synced());
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().expect("nothing panics with it")
    }
}

/// Until asked to stop, and then until no pod has our gate.
pub async fn supervise(context: Arc<Context>) {
    let Some(placement) = &context.placement else { return };
    let lead = async {
        let mut leading = context.leading.clone();
        while leading.wait_for(|&leading| leading).await.is_ok() {
            let rebalancing =
                placement.config.rebalancing.map(|settings| rebalancing::run(&context, placement, settings));
            let work = async {
                tokio::join!(
                    forecasts::run(&context, placement),
                    steering::run(&context, placement),
                    OptionFuture::from(rebalancing)
                )
            };
            tokio::select! {
                _ = leading.wait_for(|leading| !leading) => {}
                _ = work => {}
            }
            *placement.notes() = Notes::default();
            context.metrics.placement.forget_nodes();
        }
    };
    context
        .stopping
        .run_until_cancelled(async { tokio::join!(lead, gates::expire(&context, placement)) })
        .await;
    gates::farewell(&context, placement).await;
}

/// A search takes up to seconds of one core, and must not hold up the lease or a scaling decision.
async fn computed<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    tokio::task::spawn_blocking(work)
        .await
        .inspect_err(|error| tracing::error!(%error, "planning failed"))
        .ok()
}
