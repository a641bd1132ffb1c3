//! Learned state, in one ConfigMap for each object that has any. They live in the operator's own
//! namespace, so tenants cannot edit them and the operator needs no right to anyone else's.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::json;

use crate::{MANAGER, has_code, timely};

const OPERATOR_LABEL: &str = "foresail.dev/operator";
const OWNER_LABEL: &str = "foresail.dev/owner-uid";

pub type Entries = BTreeMap<String, ByteString>;

#[derive(Clone)]
pub struct Store {
    api: Api<ConfigMap>,
    operator: String,
}

impl Store {
    pub fn new(api: Api<ConfigMap>, operator: String) -> Self {
        Self { api, operator }
    }

    fn name(&self, uid: &str) -> String {
        format!("{}-state-{uid}", self.operator)
    }

    pub async fn load(&self, uid: &str) -> kube::Result<Entries> {
        Ok(timely(self.api.get_opt(&self.name(uid)))
            .await?
            .and_then(|map| map.binary_data)
            .unwrap_or_default())
    }

    /// Replaces all entries in one write, so that a crash leaves the old ones or the new.
    pub async fn save(&self, uid: &str, owner: &str, entries: &Entries) -> kube::Result<()> {
        let metadata = json!({
            "labels": {OPERATOR_LABEL: self.operator, OWNER_LABEL: uid},
            "annotations": {"foresail.dev/owner": owner},
        });
        let map =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "binaryData": entries});
        timely(self.api.patch(&self.name(uid), &PatchParams::apply(MANAGER).force(), &Patch::Apply(map)))
            .await
            .map(drop)
    }

    pub async fn delete(&self, uid: &str) -> kube::Result<()> {
        let deleted = timely(self.api.delete(&self.name(uid), &DeleteParams::default())).await;
        deleted.map(drop).or_else(|error| if has_code(&error, 404) { Ok(()) } else { Err(error) })
    }

    /// The objects that have state. Owner references cannot cross namespaces, so we clean up ourselves.
    pub async fn owners(&self) -> kube::Result<BTreeSet<String>> {
        let ours = ListParams::default().labels(&format!("{OPERATOR_LABEL}={}", self.operator));
        let maps = timely(self.api.list_metadata(&ours)).await?;
        Ok(maps.iter().filter_map(|map| map.labels().get(OWNER_LABEL).cloned()).collect())
    }
}
