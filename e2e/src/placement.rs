//! Workloads that are steered, on the nodes `node1` to `node3`.

use serde_json::Value;

use crate::{IMAGE, Namespace, SOON, eventually, kubectl};

pub const PLACE: &str = "foresail.dev/place: 'true'";

/// Gives each node so many of a resource, which makes a test's room the same on every machine.
pub fn offer(resource: &str, amounts: [u32; 3]) {
    for (node, amount) in (1..).zip(amounts) {
        let amounts = format!(r#"{{"e2e.test/{resource}":"{amount}"}}"#);
        kubectl(&format!(
            r#"patch node node{node} --subresource status --patch {{"status":{{"capacity":{amounts},"allocatable":{amounts}}}}}"#
        ));
    }
}

/// The spec of a pod that idles, and takes one of `resource`.
pub fn sleeper(resource: &str) -> String {
    format!(
        "terminationGracePeriodSeconds: 0, containers: [{{name: app, image: '{IMAGE}', command: [sleep, '3600'],
           resources: {{requests: {{memory: 8Mi}}, limits: {{e2e.test/{resource}: 1}}}}}}]"
    )
}

pub fn planned(pod: &Value) -> &Value {
    &pod["metadata"]["annotations"]["foresail.dev/planned-node"]
}

impl Namespace {
    #[track_caller]
    pub fn steered(&self, name: &str, replicas: u32, weight: &str, pod: &str) {
        self.deployment(name, replicas, (PLACE, &format!("foresail.dev/latency-weight: '{weight}'")), pod);
    }

    pub fn pods(&self, app: &str) -> Vec<Value> {
        let mut list = self.get(&format!("pods --selector app={app}"));
        serde_json::from_value(list["items"].take()).expect("it is a list")
    }

    /// How many of a workload's pods run on each node, once `total` do and there are no others.
    #[track_caller]
    pub fn await_spread(&self, app: &str, total: usize) -> [usize; 3] {
        let running = |pods: &Vec<Value>| {
            pods.len() == total && pods.iter().all(|pod| pod["status"]["phase"] == "Running")
        };
        let pods = eventually(SOON, || Brief(self.pods(app)), |pods| running(&pods.0)).0;
        ["node1", "node2", "node3"]
            .map(|node| pods.iter().filter(|pod| pod["spec"]["nodeName"] == node).count())
    }

    #[track_caller]
    pub fn await_event(&self, reason: &str, words: &str) {
        eventually(
            SOON,
            || self.kubectl(&format!("get events --field-selector reason={reason}")),
            |events| events.contains(words),
        );
    }
}

/// Pods that a failure does not print whole.
pub struct Brief(pub Vec<Value>);

impl std::fmt::Debug for Brief {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let gist = |pod: &Value| {
            format!("{} on {}, planned for {}", pod["status"]["phase"], pod["spec"]["nodeName"], planned(pod))
        };
        f.debug_list().entries(self.0.iter().take(20).map(gist)).finish()
    }
}
