//! `foresail agent`: what runs on each node.

use futures::future::OptionFuture;
use kube::Client;

use crate::memory::{self, Resizing};
use crate::operator::stop_signal;
use crate::{Error, placement};

pub struct AgentConfig {
    pub node: String,
    pub resizing: Option<Resizing>,
    /// The agent's own pod, if it is to report its node's RTT there.
    pub probing: Option<String>,
}

/// Runs until SIGTERM or SIGINT.
pub async fn run(config: AgentConfig) -> Result<(), Error> {
    let stopping = stop_signal()?;
    let client = Client::try_default().await.map_err(Error::Cluster)?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), node = config.node, "starting");
    if let Some(pod) = config.probing {
        tokio::spawn(placement::probe::run(client.clone(), pod));
    }
    let resizing = config.resizing.map(|resizing| memory::resize(client, &config.node, resizing, &stopping));
    OptionFuture::from(resizing).await.transpose()?;
    stopping.cancelled().await;
    tracing::info!("stopped");
    Ok(())
}
