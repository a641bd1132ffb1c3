use std::sync::Arc;

use foresail_placement::{Needs, PODS, Pod, Weight};
use k8s_openapi::api::core::v1::{self as core, PodSpec, PreferredSchedulingTerm};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};

use super::terms::Reader;
use super::{DELETION_COST, Flaws, GATE, LABEL, PLANNED, PROBED, WEIGHT, whole};
use crate::requests;

/// The annotations by which other tools are told to leave a pod alone, with their values.
const KEEP: [(&str, &str); 3] = [
    ("foresail.dev/movable", "false"),
    ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
    ("karpenter.sh/do-not-disrupt", "true"),
];

#[derive(Clone, Debug)]
pub struct PodView {
    /// Its `node` is the one that it is bound to.
    pub pod: Arc<Pod>,
    pub uid: String,
    /// In seconds since the epoch.
    pub created: i64,
    pub labelled: bool,
    pub ready: bool,
    /// While it has our gate.
    pub gated: Option<Gated>,
    pub nominated: Option<String>,
    pub deletion_cost: Option<i64>,
    /// For an agent: the RTT of its node.
    pub probed: Option<f64>,
    /// What could not be read.
    pub flaw: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Gated {
    /// Whether something else holds it back too, for who knows how long.
    pub by_others: bool,
    preferred: Vec<PreferredSchedulingTerm>,
}

impl PodView {
    /// `None` for a pod that has finished, and so takes no room.
    pub fn of(pod: core::Pod) -> Option<Self> {
        let (metadata, spec, status) =
            (pod.metadata, pod.spec.unwrap_or_default(), pod.status.unwrap_or_default());
        if matches!(status.phase.as_deref(), Some("Succeeded" | "Failed")) {
            return None;
        }
        let (mut flaws, anchor) = (Flaws::default(), anchor(&metadata, &spec));
        let (labels, notes) = (metadata.labels.unwrap_or_default(), metadata.annotations.unwrap_or_default());
        let namespace = metadata.namespace.unwrap_or_else(|| "default".to_owned());
        let condition = |kind: &str| {
            status.conditions.iter().flatten().find(|one| one.type_ == kind && one.status == "True")
        };
        let infeasible =
            condition("PodResizePending").is_some_and(|one| one.reason.as_deref() == Some("Infeasible"));
        requests::lists(&spec, &status).for_each(|list| flaws.quantities(list));
        let request = |name: &String| {
            (name.clone(), whole(name, requests::effective(&spec, &status, name, infeasible)))
        };
        let requests =
            requests::names(&spec, &status).into_iter().map(request).filter(|(_, amount)| *amount > 0);
        let reader = Reader {
            namespace: &namespace,
            labels: &labels,
            planned: notes.get(PLANNED),
            flaws: &mut flaws,
            unmodelled: unmodelled(&spec),
        };
        let mut needs = Needs {
            requests: requests.chain([(PODS.to_owned(), 1)]).collect(),
            priority: spec.priority.unwrap_or(0).into(),
            ..reader.needs(&spec)
        };
        needs.weight = flaws.number(WEIGHT, notes.get(WEIGHT)).map_or_else(Weight::default, Weight::new);
        needs.unmodelled = needs.unmodelled.or(flaws.0.as_ref().map(|_| "a field that cannot be read"));

        let has = |label: &str, value: &str| labels.get(label).is_some_and(|own| own == value);
        let is_agent =
            has("app.kubernetes.io/name", "foresail") && has("app.kubernetes.io/component", "agent");
        let gates = spec.scheduling_gates.unwrap_or_default();
        let gated = gates.iter().any(|gate| gate.name == GATE).then(|| {
            let preferred = spec
                .affinity
                .and_then(|all| all.node_affinity?.preferred_during_scheduling_ignored_during_execution);
            Gated { by_others: gates.len() > 1, preferred: preferred.unwrap_or_default() }
        });
        let owner =
            metadata.owner_references.into_iter().flatten().find(|owner| owner.controller == Some(true));
        Some(Self {
            uid: metadata.uid.unwrap_or_default(),
            created: metadata.creation_timestamp.map_or(0, |time| time.0.as_second()),
            labelled: has(LABEL, "true"),
            ready: condition("Ready").is_some(),
            gated,
            nominated: status.nominated_node_name.clone().filter(|name| !name.is_empty()),
            deletion_cost: notes.get(DELETION_COST).and_then(|cost| cost.parse().ok()),
            probed: flaws.number(PROBED, notes.get(PROBED).filter(|_| is_agent)),
            flaw: flaws.0,
            pod: Arc::new(Pod {
                name: metadata.name.unwrap_or_default(),
                workload: owner.map(|owner| format!("{namespace}/{}/{}", owner.kind, owner.name)),
                node: spec.node_name.filter(|name| !name.is_empty()),
                terminating: metadata.deletion_timestamp.is_some(),
                namespace,
                labels,
                anchor,
                needs,
                ..Pod::default()
            }),
        })
    }

    /// A strategic merge patch that lifts our gate, and makes the pod prefer `node` if there is one.
    pub fn release(&self, node: Option<&str>) -> Value {
        let mut patch = json!({"metadata": {"uid": self.uid}, "spec": {"schedulingGates": [{"$patch": "delete", "name": GATE}]}});
        if let Some((node, gated)) = node.zip(self.gated.as_ref()) {
            let ours = json!({"weight": 100, "preference": {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}});
            let all: Value = gated.preferred.iter().map(|term| json!(term)).chain([ours]).collect();
            patch["spec"]["affinity"] =
                json!({"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": all}});
            patch["metadata"]["annotations"] = json!({PLANNED: node});
        }
        patch
    }
}

fn unmodelled(spec: &PodSpec) -> Option<&'static str> {
    let is_disk = |volume: &core::Volume| {
        let claimed = volume.persistent_volume_claim.is_some() || volume.ephemeral.is_some();
        let attached = volume.aws_elastic_block_store.is_some()
            || volume.gce_persistent_disk.is_some()
            || volume.azure_disk.is_some();
        claimed || attached || volume.iscsi.is_some() || volume.rbd.is_some()
    };
    let causes = [
        (spec.volumes.iter().flatten().any(is_disk), "a persistent volume"),
        (spec.resource_claims.iter().flatten().next().is_some(), "a resource claim"),
        (
            spec.scheduler_name.as_deref().is_some_and(|name| !["", "default-scheduler"].contains(&name)),
            "a scheduler of its own",
        ),
    ];
    causes.into_iter().find(|cause| cause.0).map(|cause| cause.1)
}

/// Why a pod must stay where it is: nothing would replace it, or its work or its data would be lost.
fn anchor(metadata: &ObjectMeta, spec: &PodSpec) -> Option<&'static str> {
    let owner = metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true));
    let note = |name: &str| metadata.annotations.as_ref()?.get(name).map(String::as_str);
    let local =
        spec.volumes.iter().flatten().any(|volume| volume.host_path.is_some() || volume.empty_dir.is_some());
    let causes = [
        (
            owner.is_none_or(|owner| {
                !["ReplicaSet", "ReplicationController", "StatefulSet"].contains(&&*owner.kind)
            }),
            "it is not a replica",
        ),
        (KEEP.iter().any(|&(name, value)| note(name) == Some(value)), "it asks to stay"),
        (local && note(KEEP[0].0) != Some("true"), "it has local storage"),
    ];
    causes.into_iter().find(|cause| cause.0).map(|cause| cause.1)
}
