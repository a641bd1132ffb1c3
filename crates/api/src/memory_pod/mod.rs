//! What resizing needs to know of a pod. Amounts are bytes, and times are seconds since the epoch.

mod kind;
mod record;

use std::collections::BTreeMap;

use foresail_memory::guard::Size;
use foresail_series::quantity;
use k8s_openapi::api::core::v1::{Container, ContainerStatus, Node, Pod, PodSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::ResourceExt;
use serde_json::{Value, json};

pub use self::record::{ANNOTATION, Entry, Record, Trail};
use crate::requests;

#[derive(Clone, Debug)]
pub struct MemoryPod {
    pub uid: String,
    /// What its cgroup is named by, which for a static pod is not its UID.
    pub cgroup_uid: String,
    pub namespace: String,
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub node: Option<String>,
    pub generation: i64,
    pub finished: bool,
    /// What the scheduler and the kubelet charge for it.
    pub requested: f64,
    /// Each as `Kind/name`, and what its history goes by.
    pub owners: Vec<String>,
    pub lineage: String,
    pub queued: bool,
    pub in_gang: bool,
    /// Its containers and native sidecars.
    pub containers: Vec<MemoryContainer>,
    /// What the kubelet says of the newest resize, if it has not been made.
    pub snag: Option<(Snag, String)>,
    /// `None` if it is a later release's.
    pub record: Option<Record>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Snag {
    Deferred,
    Infeasible,
    /// Mostly a limit below the usage.
    Failed,
}

#[derive(Clone, Debug)]
pub struct MemoryContainer {
    pub name: String,
    pub sidecar: bool,
    /// In the spec, and in force.
    pub asked: Size,
    pub in_force: Option<Size>,
    /// Whether the limit in the spec is our doing.
    pub resized_by_us: bool,
    pub cpu_limit: Option<f32>,
    pub fixed_heap: bool,
    /// Why it cannot be resized.
    pub unresizable: Option<&'static str>,
    /// The runtime's ID, and when it started.
    pub running: Option<(String, i64)>,
    /// Whether it has ended for good.
    pub done: bool,
    pub ended: Option<Ended>,
}

/// A container's latest run that has ended.
#[derive(Clone, Debug)]
pub struct Ended {
    pub id: String,
    pub at: i64,
    pub lasted: i64,
    pub succeeded: bool,
    pub out_of_memory: bool,
}

fn memory(amounts: Option<&BTreeMap<String, Quantity>>) -> f64 {
    amounts.and_then(|amounts| quantity::parse(&amounts.get("memory")?.0)).unwrap_or(0.0).ceil()
}

fn size(resources: Option<&ResourceRequirements>) -> Size {
    Size {
        request: memory(resources.and_then(|resources| resources.requests.as_ref())),
        limit: memory(resources.and_then(|resources| resources.limits.as_ref())),
    }
}

/// The API server gives each field to whoever last changed it.
fn is_resized_by_us(pod: &Pod, container: &str) -> bool {
    let key = format!(r#"k:{{"name":"{container}"}}"#);
    let ours = pod.managed_fields().iter().filter(|entry| entry.manager.as_deref() == Some(crate::MANAGER));
    ours.filter_map(|entry| entry.fields_v1.as_ref()).any(|fields| {
        let owns =
            |list: &&str| fields.0["f:spec"][list][&key]["f:resources"]["f:limits"]["f:memory"].is_object();
        ["f:containers", "f:initContainers"].iter().any(owns)
    })
}

pub fn allocatable(node: &Node) -> f64 {
    memory(node.status.as_ref().and_then(|status| status.allocatable.as_ref()))
}

/// `containerd://abc` gives `abc`.
fn bare(id: Option<&String>) -> Option<String> {
    id?.rsplit('/').next().filter(|id| !id.is_empty()).map(str::to_owned)
}

impl MemoryContainer {
    fn new(
        pod: &PodSpec,
        container: &Container,
        sidecar: bool,
        status: Option<&ContainerStatus>,
        evicted: bool,
    ) -> Self {
        let state = status.and_then(|status| status.state.as_ref());
        let started = state.and_then(|state| state.running.as_ref()?.started_at.as_ref());
        let running = status
            .and_then(|status| bare(status.container_id.as_ref()))
            .zip(started.map(|time| time.0.as_second()));
        let (asked, in_force) =
            (size(container.resources.as_ref()), status.and_then(|status| status.resources.as_ref()));
        let restarts = container
            .resize_policy
            .iter()
            .flatten()
            .any(|rule| rule.resource_name == "memory" && rule.restart_policy == "RestartContainer");
        let causes = [
            (asked.limit == 0.0, "it has no memory limit"),
            (restarts, "its resizePolicy would restart it"),
            (running.is_some() && in_force.is_none(), "its node cannot resize containers"),
        ];
        let terminated = state.and_then(|state| state.terminated.as_ref());
        let ended = terminated
            .or(status.and_then(|status| status.last_state.as_ref()?.terminated.as_ref()))
            .and_then(|end| {
                let [began, at] = [&end.started_at, &end.finished_at]
                    .map(|time| time.as_ref().map(|time| time.0.as_second()));
                // An eviction is about the node, and says nothing about the limit.
                let out_of_memory = end.reason.as_deref() == Some("OOMKilled") && !evicted;
                Some(Ended {
                    id: bare(end.container_id.as_ref())?,
                    at: at?,
                    lasted: at? - began?,
                    succeeded: end.exit_code == 0 && !evicted,
                    out_of_memory,
                })
            });
        let cpu = container
            .resources
            .as_ref()
            .and_then(|resources| quantity::parse(&resources.limits.as_ref()?.get("cpu")?.0));
        let comes_back = |code: i32| {
            sidecar
                || matches!(
                    (pod.restart_policy.as_deref(), code),
                    (Some("Always") | None, _) | (Some("OnFailure"), 1..)
                )
        };
        Self {
            name: container.name.clone(),
            sidecar,
            asked,
            in_force: in_force.map(|resources| size(Some(resources))),
            cpu_limit: cpu.map(|cores| cores as f32),
            resized_by_us: false,
            fixed_heap: kind::has_fixed_heap(container),
            unresizable: causes.into_iter().find(|cause| cause.0).map(|cause| cause.1),
            running,
            done: terminated.is_some_and(|end| !comes_back(end.exit_code)),
            ended,
        }
    }
}

impl From<Pod> for MemoryPod {
    fn from(mut pod: Pod) -> Self {
        let (spec, status) = (pod.spec.take().unwrap_or_default(), pod.status.take().unwrap_or_default());
        let (uid, generation) = (pod.uid().unwrap_or_default(), pod.metadata.generation.unwrap_or(0));
        let current = status
            .conditions
            .iter()
            .flatten()
            .filter(|one| one.observed_generation.is_none_or(|seen| seen >= generation));
        let snag = current.filter(|one| one.status == "True").find_map(|one| {
            let snag = match (one.type_.as_str(), one.reason.as_deref()?) {
                ("PodResizePending", "Infeasible") => Snag::Infeasible,
                ("PodResizePending", _) => Snag::Deferred,
                ("PodResizeInProgress", "Error") => Snag::Failed,
                _ => return None,
            };
            Some((snag, one.message.clone().unwrap_or_default()))
        });

        let sidecars = spec.init_containers.iter().flatten().filter(|one| requests::is_sidecar(one));
        let statuses = || status.container_statuses.iter().chain(&status.init_container_statuses).flatten();
        let evicted = status.reason.as_deref() == Some("Evicted");
        let view = |(container, sidecar): (&Container, bool)| {
            MemoryContainer::new(
                &spec,
                container,
                sidecar,
                statuses().find(|status| status.name == container.name),
                evicted,
            )
        };
        let all = spec.containers.iter().map(|one| (one, false)).chain(sidecars.map(|one| (one, true)));
        let containers: Vec<_> = all
            .map(view)
            .map(|one| MemoryContainer { resized_by_us: is_resized_by_us(&pod, &one.name), ..one })
            .collect();
        let owners = kind::owners(&pod);
        Self {
            requested: requests::effective(
                &spec,
                &status,
                "memory",
                matches!(snag, Some((Snag::Infeasible, _))),
            )
            .ceil(),
            finished: matches!(status.phase.as_deref(), Some("Succeeded" | "Failed")),
            record: Record::read(pod.annotations().get(ANNOTATION), &uid),
            cgroup_uid: pod.annotations().get("kubernetes.io/config.mirror").unwrap_or(&uid).clone(),
            lineage: kind::lineage(&pod, &owners),
            queued: kind::is_queued(&pod),
            in_gang: kind::is_in_gang(&pod, spec.subdomain.is_some()),
            namespace: pod.namespace().unwrap_or_default(),
            name: pod.name_any(),
            labels: pod.metadata.labels.unwrap_or_default(),
            node: spec.node_name,
            uid,
            generation,
            owners,
            containers,
            snag,
        }
    }
}

impl MemoryPod {
    /// The limit that a container had before Foresail changed it.
    pub fn own_limit(&self, container: &MemoryContainer) -> f64 {
        let entry = self.record.as_ref().and_then(|record| record.containers.get(&container.name));
        entry.filter(|_| container.resized_by_us).map_or(container.asked, Entry::original).limit
    }

    /// A strategic merge patch for `pods/resize`. The UID keeps it off a new pod of the same name.
    pub fn resize_patch(&self, sizes: &[(String, Size)]) -> Value {
        let mut spec = json!({});
        for (list, sidecar) in [("containers", false), ("initContainers", true)] {
            let listed = sizes.iter().filter(|(name, _)| {
                self.containers.iter().any(|one| one.name == *name && one.sidecar == sidecar)
            });
            let text = |bytes: f64| json!({"memory": if bytes % 1024.0 == 0.0 { format!("{}Ki", bytes / 1024.0) } else { bytes.to_string() }});
            let patch = |(name, size): &(String, Size)| json!({"name": name, "resources": {"requests": text(size.request), "limits": text(size.limit)}});
            let patches: Vec<Value> = listed.map(patch).collect();
            if !patches.is_empty() {
                spec[list] = patches.into();
            }
        }
        json!({"metadata": {"uid": self.uid}, "spec": spec})
    }
}
