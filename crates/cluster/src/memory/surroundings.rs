//! What else in a namespace has a say in its pods' memory.

use k8s_openapi::api::core::v1::ResourceQuota;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::{Api, Client};

use crate::{has_code, timely};

#[derive(Clone, Default)]
pub struct Surroundings {
    pub memory_quota: bool,
    /// Each as `Kind/name`.
    pub vpa_targets: Vec<String>,
}

impl Surroundings {
    pub async fn read(client: &Client, namespace: &str) -> kube::Result<Self> {
        let quotas =
            timely(Api::<ResourceQuota>::namespaced(client.clone(), namespace).list(&ListParams::default()))
                .await?;
        let limited = |quota: &ResourceQuota| {
            quota
                .spec
                .iter()
                .flat_map(|spec| &spec.hard)
                .flatten()
                .any(|(name, _)| matches!(name.as_str(), "memory" | "requests.memory" | "limits.memory"))
        };
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk(
            "autoscaling.k8s.io",
            "v1",
            "VerticalPodAutoscaler",
        ));
        let vpas = match timely(
            Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &kind)
                .list(&ListParams::default()),
        )
        .await
        {
            Err(error) if has_code(&error, 404) => Vec::new(),
            listed => listed?.items,
        };
        // One that only sizes new pods, or only advises, does not fight a resize.
        let target = |vpa: &DynamicObject| {
            let (spec, target) = (&vpa.data["spec"], &vpa.data["spec"]["targetRef"]);
            let resizes = !matches!(spec["updatePolicy"]["updateMode"].as_str(), Some("Off" | "Initial"));
            resizes.then_some(format!("{}/{}", target["kind"].as_str()?, target["name"].as_str()?))
        };
        Ok(Self {
            memory_quota: quotas.iter().any(limited),
            vpa_targets: vpas.iter().filter_map(target).collect(),
        })
    }
}
