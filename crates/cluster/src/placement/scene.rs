//! The cluster at one moment, with the forecasts and with the pods that are on their way to a node.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use foresail_api::placement::{NodeView, PodView};
use foresail_placement::{Cluster, Pod};

use super::Placement;

/// A pod that is not bound by then is not going where it was sent, and a seat that is not taken is not going to be.
pub const HELD_FOR: Duration = Duration::from_secs(60);

pub struct Scene {
    pub cluster: Cluster,
    /// One for each of its pods, from the oldest.
    pub views: Vec<Arc<PodView>>,
}

impl Placement {
    pub(super) fn scene(&self) -> Scene {
        let (mut views, probes) = (self.pods.all(), self.probes());
        views.sort_by_key(|view| view.created);
        let (nodes, notes) = (self.nodes.all(), self.notes());
        let node = |view: &Arc<NodeView>| {
            let mut node = view.node.clone();
            notes.outlooks.get(&node.name).inspect(|outlook| outlook.apply(&mut node));
            node.rtt = node.rtt.or(probes.get(&node.name).copied());
            node
        };
        let pod = |view: &Arc<PodView>| {
            let sent = notes
                .sent
                .get(&view.uid)
                .filter(|(_, at)| at.elapsed() < HELD_FOR)
                .and_then(|(node, _)| node.as_ref());
            let nominated = view.nominated.as_ref().filter(|_| view.gated.is_none());
            match sent.or(nominated).filter(|_| view.pod.node.is_none()) {
                Some(node) => Arc::new(Pod { node: Some(node.clone()), ..Pod::clone(&view.pod) }),
                None => view.pod.clone(),
            }
        };
        Scene {
            cluster: Cluster {
                nodes: nodes.iter().map(node).collect(),
                pods: views.iter().map(pod).collect(),
            },
            views,
        }
    }

    /// What each node's agent last reported, while it runs.
    pub(super) fn probes(&self) -> HashMap<String, f64> {
        let agents = self.pods.select(&self.namespace, |view| view.ready);
        agents.iter().filter_map(|view| view.pod.node.clone().zip(view.probed)).collect()
    }
}
