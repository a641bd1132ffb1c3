//! A whole cluster for a plan that a person will read, where anything that is wrong is an error.

use std::collections::{BTreeMap, HashMap, HashSet};

use foresail_placement::Cluster;

use super::{NodeView, PodView};

/// Ten times what Kubernetes supports, and several times for pods.
const MAX_NODES: usize = 50_000;
const MAX_PODS: usize = 1_000_000;

pub enum Object {
    Node(Box<NodeView>),
    Pod(PodView),
}

/// An error has the place of the object that it is about. A node with no RTT of its own takes its agent's.
pub fn assemble(objects: Vec<Object>) -> Result<Cluster, (Option<usize>, String)> {
    let (mut cluster, mut seen, mut probes) = (Cluster::default(), HashSet::new(), BTreeMap::new());
    for (index, object) in objects.into_iter().enumerate() {
        let (kind, name, flaw) = match object {
            Object::Node(view) => ("node", cluster.nodes.push_mut(view.node).name.clone(), view.flaw),
            Object::Pod(view) => {
                if let Some((node, rtt)) = view.pod.node.clone().zip(view.probed).filter(|_| view.ready) {
                    probes.entry(view.pod.namespace.clone()).or_insert_with(HashMap::new).insert(node, rtt);
                }
                let pod = cluster.pods.push_mut(view.pod);
                ("pod", format!("{}/{}", pod.namespace, pod.name), view.flaw)
            }
        };
        let unnamed = (name.is_empty() || name.ends_with('/')).then(|| "it has no name".to_owned());
        let twice = (!seen.insert((kind, name.clone()))).then(|| "it is listed twice".to_owned());
        if let Some(flaw) = flaw.or(unnamed).or(twice) {
            return Err((Some(index), format!("{kind} {name:?}: {flaw}")));
        }
    }
    // Any pod can call itself an agent. The real ones are in the namespace that covers the most nodes.
    let probes = probes.into_values().max_by_key(HashMap::len).unwrap_or_default();
    cluster.nodes.iter_mut().for_each(|node| node.rtt = node.rtt.or(probes.get(&node.name).copied()));
    match (cluster.nodes.len(), cluster.pods.len()) {
        (0, _) => {
            Err((None, "has no nodes; `kubectl get nodes,pods -A -o json` prints what is needed".to_owned()))
        }
        (..=MAX_NODES, ..=MAX_PODS) => Ok(cluster),
        _ => Err((None, format!("is past the limit of {MAX_NODES} nodes and {MAX_PODS} pods"))),
    }
}
