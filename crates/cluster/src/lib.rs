//! What talks to Kubernetes: the operator, the node agent, their caches, leader election and the state store.

mod condition;
mod discovery;
mod index;
mod lease;
mod memory;
mod metrics;
mod operator;
mod scaling;
mod server;
mod store;

use std::time::Duration;

use foresail_api::MANAGER;
pub use memory::{AgentConfig, MemorySource, run_agent};
pub use operator::{Config, Error, Site, run};
pub use scaling::{Access, retrain};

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
