use foresail_memory::Experience;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Written by the operator. The agents act on it, and do nothing for a policy that has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct MemoryPolicyStatus {
    pub observed_generation: Option<i64>,
    /// Ready: the policy can do its job.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The pods that it has, and that have not finished.
    pub pods: i64,
    /// The limits above and below the containers' own, summed.
    pub added: String,
    pub reclaimed: String,
    /// What reclaim: Peak and reclaim: Live would free, before the room that a node keeps for regrowth.
    pub peak_would_free: String,
    pub live_would_free: String,
    /// Up to twenty containers that cannot have the size that they should.
    pub problems: Vec<ContainerProblem>,
    /// Whether the namespace has a quota on memory.
    pub memory_quota: bool,
    /// The workloads that a VerticalPodAutoscaler resizes. They are left to it.
    pub vpa_targets: Vec<String>,
    /// What earlier runs have shown.
    pub workloads: Vec<WorkloadStatus>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContainerProblem {
    pub pod: String,
    pub container: String,
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadStatus {
    /// The owner or the labels, the container, and its own limit.
    pub name: String,
    pub runs: i64,
    pub peak_bytes: i64,
    /// From the third highest peak to the highest.
    pub spread_bytes: i64,
    /// The most that a peak rose before a resize could have answered.
    pub leap_bytes: i64,
    /// The highest limit at which a recent run was killed.
    pub killed_at_bytes: Option<i64>,
}

impl ContainerProblem {
    /// Whether only the message differs.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.pod, &self.container, &self.reason) == (&other.pod, &other.container, &other.reason)
    }
}

impl WorkloadStatus {
    pub fn new(name: &str, experience: Experience) -> Self {
        Self {
            name: name.to_owned(),
            runs: experience.runs.into(),
            peak_bytes: experience.peak as i64,
            spread_bytes: experience.spread as i64,
            leap_bytes: experience.leap as i64,
            killed_at_bytes: experience.killed_at.map(|limit| limit as i64),
        }
    }

    pub fn experience(&self) -> Experience {
        Experience {
            runs: self.runs as u32,
            peak: self.peak_bytes as f64,
            spread: self.spread_bytes as f64,
            leap: self.leap_bytes as f64,
            killed_at: self.killed_at_bytes.map(|limit| limit as f64),
        }
    }
}
