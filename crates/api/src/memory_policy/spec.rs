//! What users write. The comments here are what `kubectl explain` prints.

#![expect(clippy::duplicated_attributes, reason = "printer columns share their types")]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::MemoryPolicyStatus;
use crate::scaling_policy::Mode;

/// Resizes the memory of running containers, in place.
#[derive(CustomResource, JsonSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "foresail.dev",
    version = "v1alpha1",
    kind = "MemoryPolicy",
    doc = "Resizes the memory of running containers, in place.",
    namespaced,
    shortname = "mp",
    category = "foresail",
    status = "MemoryPolicyStatus",
    printcolumn(name = "Mode", type_ = "string", json_path = ".spec.mode"),
    printcolumn(name = "Reclaim", type_ = "string", json_path = ".spec.reclaim"),
    printcolumn(name = "Pods", type_ = "integer", json_path = ".status.pods"),
    printcolumn(name = "Added", type_ = "string", json_path = ".status.added"),
    printcolumn(name = "Reclaimed", type_ = "string", json_path = ".status.reclaimed"),
    printcolumn(
        name = "Ready",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].status"
    ),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
pub struct MemoryPolicySpec {
    /// The pods, in this namespace. Of two policies that select a pod, the older has it.
    pub selector: LabelSelector,
    /// Observe only reports. Apply resizes.
    #[serde(default)]
    pub mode: Mode,
    /// What to give back: Never only what was added, Peak also what lies above the peak of earlier runs, and
    /// Live also what the run does not need now.
    #[serde(default)]
    pub reclaim: ReclaimSpec,
    /// The highest limit for a container, such as 8Gi. The default is twice its own.
    #[schemars(regex(pattern = r"^[0-9]{1,16}(\.[0-9]{1,9})?([KMGTP]i|[kMGTP])?$"))]
    pub max: Option<String>,
    /// auto, or vera for the published method.
    #[serde(default)]
    pub policy: MethodSpec,
    /// Pods that agree in these labels share a history. By default, those of one owner do.
    #[serde(default)]
    #[schemars(length(max = 8), inner(length(max = 317)))]
    pub history_labels: Vec<String>,
    /// Pods that are otherwise never reclaimed from: those under a memory quota or Kueue, the members of a gang,
    /// and runtimes that fix their heap at the start.
    #[serde(default)]
    #[schemars(length(max = 3))]
    pub also_reclaim_from: Vec<Protection>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ReclaimSpec {
    #[default]
    Never,
    Peak,
    Live,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MethodSpec {
    #[default]
    Auto,
    Vera,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Protection {
    Quota,
    Gang,
    FixedHeap,
}

impl Protection {
    pub fn cause(self) -> &'static str {
        match self {
            Self::Quota => "a memory quota or Kueue could refuse to give it back",
            Self::Gang => "one member's death would end the whole gang",
            Self::FixedHeap => "its runtime sized its heap by the limit that it started with",
        }
    }
}
