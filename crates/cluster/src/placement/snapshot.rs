//! The current cluster, for `foresail place`.

use std::fmt::Debug;
use std::io::ErrorKind;

use foresail_api::placement::{Object, PodView, assemble};
use foresail_placement::Cluster;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::ListParams;
use kube::config::{Kubeconfig, KubeconfigError};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;

use crate::{Error, cause};

const PAGE: u32 = 1000;
/// For each page.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(60);

/// With its address. `None` where no cluster has been set up at all.
pub async fn snapshot() -> Result<Option<(String, Cluster)>, Error> {
    let config = match (kube::Config::infer().await, Kubeconfig::read()) {
        (Ok(config), _) => config,
        (_, Err(KubeconfigError::FindPath)) => return Ok(None),
        (_, Err(KubeconfigError::ReadConfig(error, _)))
            if error.kind() == ErrorKind::NotFound && std::env::var_os("KUBECONFIG").is_none() =>
        {
            return Ok(None);
        }
        (Err(error), _) => return Err(Error::Cluster(kube::Error::InferConfig(error))),
    };
    let name = format!("the cluster at {}", config.cluster_url.host().unwrap_or_default());
    let client = Client::try_from(config).map_err(Error::Cluster)?;
    let failed = |error: String| Error::Snapshot(name.clone(), error);
    let mut objects =
        list(&client, |node: Node| Some(Object::Node(Box::new(node.into())))).await.map_err(failed)?;
    objects.extend(list(&client, |pod: Pod| PodView::of(pod).map(Object::Pod)).await.map_err(failed)?);
    let cluster = assemble(objects).map_err(|(_, flaw)| failed(flaw))?;
    Ok(Some((name, cluster)))
}

async fn list<K>(client: &Client, view: fn(K) -> Option<Object>) -> Result<Vec<Object>, String>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned,
{
    let (api, mut params, mut objects) =
        (Api::<K>::all(client.clone()), ListParams::default().limit(PAGE), Vec::new());
    loop {
        let page =
            tokio::time::timeout(PATIENCE, api.list(&params)).await.map_err(|elapsed| elapsed.to_string());
        let page = page
            .and_then(|page| page.map_err(|error| cause(&error)))
            .map_err(|why| format!("cannot list {}: {why}", K::plural(&())))?;
        objects.extend(page.items.into_iter().filter_map(view));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(objects);
        }
    }
}
