//! Starts the operator's parts, and stops them in order.

use std::net::SocketAddr;
use std::sync::Arc;

use foresail_sources::prometheus::Prometheus;
use kube::{Api, Client};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::lease::Candidate;
use crate::metrics::Metrics;
use crate::scaling::{self, Context};
use crate::{cause, server};

pub struct Config {
    /// Names the lease and the checkpoints. Replicas of one operator share it.
    pub name: String,
    /// Where those are kept. By default, the namespace of the pod or of the kubeconfig's context.
    pub namespace: Option<String>,
    /// Tells this replica from the others.
    pub identity: String,
    /// The first of these that can be bound is used.
    pub listen: Vec<SocketAddr>,
    pub prometheus: Option<Prometheus>,
    /// Whether a policy's query sees only its own namespace.
    pub confine_queries: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot find a cluster, in a kubeconfig or around this pod")]
    Cluster(#[source] kube::Error),
    #[error("cannot listen on {0:?}")]
    Listen(Vec<SocketAddr>, #[source] std::io::Error),
    #[error("cannot handle signals")]
    Signals(#[source] std::io::Error),
}

/// Runs until SIGTERM or SIGINT.
pub async fn run(config: Config) -> Result<(), Error> {
    let stopping = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, stopping) = (signal(kind).map_err(Error::Signals)?, stopping.clone());
        tokio::spawn(async move { signal.recv().await.map(|()| stopping.cancel()) });
    }
    let client = Client::try_default().await.map_err(Error::Cluster)?;
    let listener = TcpListener::bind(&*config.listen)
        .await
        .map_err(|error| Error::Listen(config.listen.clone(), error))?;
    let listen = listener.local_addr().ok().map(|address| address.to_string());
    let (metrics, synced) = (Arc::new(Metrics::default()), CancellationToken::new());
    tokio::spawn(axum::serve(listener, server::router(metrics.clone(), synced.clone())).into_future());

    let namespace = config.namespace.clone().unwrap_or_else(|| client.default_namespace().to_owned());
    tracing::info!(version = env!("CARGO_PKG_VERSION"), namespace, listen, "starting");
    let (leading, is_leading) = watch::channel(false);
    let context = Arc::new(Context::new(&client, &config, &namespace, metrics, is_leading, stopping.clone()));
    // An operator that cannot see the cluster must not take the lease from one that can.
    if stopping.run_until_cancelled(context.synced()).await.is_none() {
        return Ok(());
    }
    synced.cancel();

    // The lease is renewed until every policy has saved its state, and only then given up.
    let mut candidate = Candidate::new(Api::namespaced(client, &namespace), config.name, config.identity);
    tokio::select! {
        () = candidate.campaign(&leading) => {}
        () = scaling::supervise(context) => {}
    }
    if let Err(error) = candidate.resign().await {
        tracing::warn!(
            error = cause(&error),
            "cannot give up the lease, so the next leader waits for it to expire"
        );
    }
    tracing::info!("stopped");
    Ok(())
}
