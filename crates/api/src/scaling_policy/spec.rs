//! What users write. The comments here are what `kubectl explain` prints.

#![expect(clippy::duplicated_attributes, reason = "printer columns share their types")]

use foresail_forecast::Model;
use foresail_replicas::Method;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ScalingPolicyStatus;

const DURATION: &str = r"^([0-9]{1,7}[dhms]){1,4}$";
const SHORT_DURATION: &str = r"^[0-9]{1,7}(\.[0-9]{1,3})?(ms|s|m)$";
const NAME: &str = r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$";

/// Scales a workload ahead of its demand.
#[derive(CustomResource, KubeSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(
    group = "foresail.dev",
    version = "v1alpha1",
    kind = "ScalingPolicy",
    doc = "Scales a workload ahead of its demand.",
    namespaced,
    shortname = "sp",
    category = "foresail",
    status = "ScalingPolicyStatus",
    printcolumn(name = "Target", type_ = "string", json_path = ".spec.targetRef.name"),
    printcolumn(name = "Mode", type_ = "string", json_path = ".spec.mode"),
    printcolumn(name = "Replicas", type_ = "integer", json_path = ".status.currentReplicas"),
    printcolumn(name = "Needed", type_ = "integer", json_path = ".status.neededReplicas"),
    printcolumn(name = "Desired", type_ = "integer", json_path = ".status.desiredReplicas"),
    printcolumn(
        name = "Ready",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].status"
    ),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.reason"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Policy", type_ = "string", json_path = ".spec.policy", priority = 1),
    printcolumn(name = "Start-up", type_ = "string", json_path = ".status.startupTime", priority = 1),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message", priority = 1)
)]
#[x_kube(
    validation = Rule::new("self.minReplicas <= self.maxReplicas").message("minReplicas must not exceed maxReplicas"),
    validation = Rule::new("self.minReplicas > 0 || (size(self.signals) > 0 && self.signals.all(s, has(s.prometheus)))")
        .message("minReplicas: 0 needs Prometheus signals only, since CPU cannot wake a workload that has no pods"),
    validation = Rule::new("self.policy != 'prl' || size(self.signals) <= 1").message("the policy prl takes one signal"),
    validation = Rule::new("self.policy == 'prl' || !has(self.responseTime)").message("responseTime is for the policy prl"),
    validation = Rule::new("self.policy == 'lstm' || !has(self.threshold)").message("threshold is for the policy lstm"),
    validation = Rule::new("self.targetRef == oldSelf.targetRef").message("targetRef cannot be changed")
)]
#[serde(rename_all = "camelCase")]
pub struct ScalingPolicySpec {
    /// The workload: anything in this namespace that has a scale subresource.
    pub target_ref: TargetRef,
    /// Observe only reports, and may run beside an HPA. Apply sets the replica count.
    #[serde(default)]
    pub mode: Mode,
    /// Zero allows scaling to zero.
    #[serde(default = "one")]
    #[schemars(with = "i32", range(min = 0))]
    pub min_replicas: u32,
    /// Nothing raises the count above this.
    #[schemars(with = "i32", range(min = 1))]
    pub max_replicas: u32,
    /// How a forecast becomes a count: auto meets `serve`, prl learns from response times, and lstm divides
    /// by `threshold`.
    #[serde(default = "auto")]
    #[schemars(extend("enum" = Method::ALL.map(Method::name)))]
    pub policy: String,
    /// The forecaster. The default is auto, or te-tcn for the policy prl, or lstm for the policy lstm.
    #[schemars(extend("enum" = Model::ALL.map(Model::name)))]
    pub model: Option<String>,
    /// For a model that is trained on this workload: how often, besides after a drift alarm. The default is 7d.
    #[schemars(regex(pattern = DURATION))]
    pub retrain_every: Option<String>,
    /// For the policy lstm: the percentage of a replica's capacity that the forecast may fill. The default is 70.
    #[schemars(range(min = 5, max = 100))]
    pub threshold: Option<f64>,
    /// For the policy prl: what it learns from. Without it, response times are modelled.
    pub response_time: Option<ResponseTimeSpec>,
    /// For the policy auto: the percentage of demand to serve. The default is 99.9.
    #[schemars(range(min = 50, max = 99.9999))]
    pub serve: Option<f64>,
    /// The demand. The signal that needs the most replicas wins. The default is CPU.
    #[serde(default)]
    #[schemars(length(max = 8))]
    pub signals: Vec<SignalSpec>,
    /// From asking for a replica until it serves, at most 1h. By default it is measured from the pods.
    #[schemars(regex(pattern = DURATION))]
    pub startup_time: Option<String>,
    /// The time between decisions, from 1s to 1h. The default is 15s.
    #[schemars(regex(pattern = DURATION))]
    pub interval: Option<String>,
    /// How much history to load from Prometheus at the start. The default is 14d.
    #[schemars(regex(pattern = DURATION))]
    pub history: Option<String>,
    /// Limits growth. By default there is no limit.
    pub scale_up: Option<RateSpec>,
    /// Limits and delays shrinking.
    pub scale_down: Option<ScaleDownSpec>,
    /// Minimums for set times. Replicas are started early enough to be ready.
    #[serde(default)]
    #[schemars(length(max = 32))]
    pub schedules: Vec<ScheduleSpec>,
    /// For a cluster of fixed size: plans the count and the nodes together with the other policies that set this, so
    /// that pods of higher priority get their room first. Leave it off where a pending pod summons a new node.
    #[serde(default)]
    pub joint_placement: bool,
    /// Holds the count and keeps learning, as does the annotation foresail.dev/paused: "true".
    #[serde(default)]
    pub paused: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TargetRef {
    #[serde(default = "apps_v1")]
    #[schemars(length(max = 300), regex(pattern = r"^([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+$"))]
    pub api_version: String,
    #[schemars(length(max = 63), regex(pattern = r"^[A-Za-z][A-Za-z0-9]*$"))]
    pub kind: String,
    #[schemars(length(max = 253), regex(pattern = NAME))]
    pub name: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    #[default]
    Observe,
    Apply,
}

#[derive(KubeSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[x_kube(
    validation = Rule::new("has(self.prometheus) != has(self.cpu)").message("set exactly one of prometheus and cpu"),
    validation = Rule::new("has(self.cpu) || has(self.capacity)").message("a Prometheus signal needs a capacity"),
    validation = Rule::new("!has(self.capacity) || double(self.capacity) > 0.0").message("capacity must be positive")
)]
#[serde(rename_all = "camelCase")]
pub struct SignalSpec {
    /// For status and metrics. The default is the kind of signal, numbered if there are several.
    #[schemars(length(max = 63), regex(pattern = NAME))]
    pub name: Option<String>,
    /// A query to the operator's Prometheus.
    pub prometheus: Option<PrometheusSpec>,
    /// The pods' total CPU use, in cores, from metrics.k8s.io.
    pub cpu: Option<CpuSpec>,
    /// The demand that one replica handles within its latency objective. For CPU it is in cores, and
    /// the default is 80% of the request.
    pub capacity: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PrometheusSpec {
    /// Gives the total demand, as one series. Its selectors are confined to this namespace.
    #[schemars(length(min = 1, max = 8192))]
    pub query: String,
    /// With no sample newer than this, the data is stale and the count is held. The default is 2m.
    #[schemars(regex(pattern = DURATION))]
    pub max_age: Option<String>,
    /// Further queries for the model to read, each giving one series.
    #[serde(default)]
    #[schemars(length(max = 7), inner(length(min = 1, max = 8192)))]
    pub inputs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResponseTimeSpec {
    /// Gives the response time in seconds, as one series. Its selectors are confined to this namespace.
    #[schemars(length(min = 1, max = 8192))]
    pub query: String,
    /// The response time to keep within, such as 150ms.
    #[schemars(regex(pattern = SHORT_DURATION))]
    pub objective: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CpuSpec {
    /// Counts only this container. The default is all of them, native sidecars included.
    #[schemars(length(max = 63), regex(pattern = NAME))]
    pub container: Option<String>,
    /// A pod's CPU is ignored for this long after it becomes ready. The default is 30s.
    #[schemars(regex(pattern = DURATION))]
    pub warm_up: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RateSpec {
    /// The most pods in a period. With maxPercent too, the larger applies. Zero stops this direction.
    #[schemars(with = "Option<i32>", range(min = 0))]
    pub max_pods: Option<u32>,
    /// The most change in a period, as a percentage of the count at its start.
    #[schemars(with = "Option<i32>", range(min = 0))]
    pub max_percent: Option<u32>,
    /// The default is 1m.
    #[schemars(regex(pattern = DURATION))]
    pub period: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScaleDownSpec {
    #[serde(flatten)]
    pub rate: RateSpec,
    /// A replica stays for this long after demand last needed it. The default is 1m.
    #[schemars(regex(pattern = DURATION))]
    pub delay: Option<String>,
    /// With minReplicas: 0, the last replica stays until demand has been zero this long. The default is 5m.
    #[schemars(regex(pattern = DURATION))]
    pub idle_before_zero: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScheduleSpec {
    #[schemars(length(max = 63), regex(pattern = NAME))]
    pub name: String,
    /// When it begins, as a cron expression such as "0 9 * * MON-FRI".
    #[schemars(length(max = 200))]
    pub start: String,
    /// How long it lasts from each start.
    #[schemars(regex(pattern = DURATION))]
    pub duration: String,
    /// An IANA name such as Europe/Berlin. The default is UTC.
    #[schemars(length(max = 64))]
    pub time_zone: Option<String>,
    #[schemars(with = "i32", range(min = 1))]
    pub min_replicas: u32,
}

fn one() -> u32 {
    1
}

fn auto() -> String {
    Method::Auto.name().to_owned()
}

fn apps_v1() -> String {
    "apps/v1".to_owned()
}
