//! Finds where the API serves a kind. Only what was found is remembered, so a CRD can arrive later.

use std::collections::HashMap;

use kube::Client;
use kube::core::{ApiResource, GroupVersionKind};
use kube::discovery::{self, Scope};
use tokio::sync::RwLock;

use crate::{cause, timely};

pub struct Discovery {
    client: Client,
    found: RwLock<HashMap<(String, String), ApiResource>>,
}

impl Discovery {
    pub fn new(client: Client) -> Self {
        Self { client, found: RwLock::default() }
    }

    pub async fn scalable(&self, api_version: &str, kind: &str) -> Result<ApiResource, String> {
        self.remembered(api_version, kind, async {
            let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
            let found =
                timely(discovery::pinned_kind(&self.client, &GroupVersionKind::gvk(group, version, kind)))
                    .await;
            let (resource, can) =
                found.map_err(|error| format!("cannot find {kind} in {api_version}: {}", cause(&error)))?;
            if can.scope != Scope::Namespaced {
                return Err(format!("{kind} is not namespaced, and a policy acts only in its own namespace"));
            }
            let scales = can.subresources.iter().any(|(subresource, _)| subresource.plural == "scale");
            scales.then_some(resource).ok_or_else(|| format!("{kind} has no scale subresource"))
        })
        .await
    }

    pub async fn metrics(&self, kind: &str) -> Result<ApiResource, String> {
        let group = "metrics.k8s.io";
        self.remembered(group, kind, async {
            let absent =
                |why: String| format!("{group} is not available (is metrics-server installed?): {why}");
            let found =
                timely(discovery::group(&self.client, group)).await.map_err(|error| absent(cause(&error)))?;
            found
                .recommended_kind(kind)
                .map(|(resource, _)| resource)
                .ok_or_else(|| absent(format!("no {kind}")))
        })
        .await
    }

    async fn remembered(
        &self,
        api: &str,
        kind: &str,
        find: impl Future<Output = Result<ApiResource, String>>,
    ) -> Result<ApiResource, String> {
        let key = (api.to_owned(), kind.to_owned());
        if let Some(resource) = self.found.read().await.get(&key) {
            return Ok(resource.clone());
        }
        let resource = find.await?;
        self.found.write().await.insert(key, resource.clone());
        Ok(resource)
    }
}
