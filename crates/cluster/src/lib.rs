//! What talks to Kubernetes: the operator, its caches, its leader election and its state store.

mod discovery;
mod index;
mod lease;
mod metrics;
mod operator;
mod scaling;
mod server;
mod store;

use std::time::Duration;

pub use operator::{Config, Error, Site, run};
pub use scaling::{Access, retrain};

/// The name on our writes and events.
const MANAGER: &str = "foresail";
const API_TIMEOUT: Duration = Duration::from_secs(10);

/// The client waits for ever by default, which would let one stuck call stop a policy for good.
async fn timely<T>(call: impl Future<Output = kube::Result<T>>) -> kube::Result<T> {
    tokio::time::timeout(API_TIMEOUT, call)
        .await
        .unwrap_or_else(|elapsed| Err(kube::Error::Service(elapsed.into())))
}

/// An API error's own words, without the dump of the whole status that follows them.
fn cause(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => other.to_string(),
    }
}

fn has_code(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}
