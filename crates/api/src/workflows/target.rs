//! What administrators write.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Toleration;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde::{Deserialize, Serialize};

/// One kind of machine at one site.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ComputeTargetSpec {
    /// Targets of one site share their data at no charge.
    pub site: String,
    pub machine: MachineSpec,
    pub max_machines: u32,
    /// For one machine. It must be above zero: give owned machines their running cost.
    pub price_per_hour: Option<f64>,
    #[serde(default)]
    pub spot: bool,
    /// A machine starts when a task needs one, and is billed from then. The default is 0s.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub boot_time: Option<String>,
    /// It stops after this long with no task. The default is 0s.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_timeout: Option<String>,
    /// How often a replay takes the target away. The default for spot is every 12h, lasting 20m.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interruptions: Option<InterruptionsSpec>,
    /// The ways out of this target's site. Any one of a site's targets may state them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<LinkSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterSpec>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Toleration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow: Option<AllowSpec>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct MachineSpec {
    pub cpu: Quantity,
    pub memory: Quantity,
    /// How many times as fast as the machine that estimates were made for. The default is 1.
    pub speed: Option<f64>,
    /// The defaults are 0.74 and 3.5 for each core.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_watts: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_watts: Option<f64>,
}

/// The means of a two-state Markov process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InterruptionsSpec {
    pub every: String,
    pub lasting: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LinkSpec {
    /// A site, which may be this one, or "*" for all others that are not named.
    pub to: String,
    /// Bytes in a second, for each transfer, such as 125M.
    pub bandwidth: Option<Quantity>,
    /// For a thousand million bytes.
    #[serde(rename = "pricePerGB")]
    pub price_per_gb: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ClusterSpec {
    pub kubeconfig_secret: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct AllowSpec {
    pub namespaces: Vec<String>,
    pub service_accounts: Vec<String>,
    pub secrets: Vec<String>,
}
