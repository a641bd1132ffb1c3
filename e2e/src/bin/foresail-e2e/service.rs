//! An HTTP service whose replicas add capacity even on one small machine, since it mostly waits.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

/// Four at a time for 200 ms each is 20 requests a second.
static WORKERS: Semaphore = Semaphore::const_new(4);
const WORK: Duration = Duration::from_millis(200);
const LONGEST_QUEUEING: Duration = Duration::from_secs(1);
/// Counted on arrival, so that an overload shows as demand.
static REQUESTS: AtomicU64 = AtomicU64::new(0);

#[derive(clap::Args)]
pub struct Service {
    #[arg(long)]
    startup_seconds: u64,
    /// The CPU that each request takes.
    #[arg(long)]
    burn_millis: u64,
}

impl Service {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut terminate = signal(SignalKind::terminate())?;
        sleep(Duration::from_secs(self.startup_seconds)).await;
        let burn = Duration::from_millis(self.burn_millis);
        let metrics = || format!("http_requests_total {}\n", REQUESTS.load(Ordering::Relaxed));
        let router = Router::new().route("/", get(move || serve(burn))).route(
            "/metrics",
            get(async move || ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], metrics())),
        );
        let drained = async move {
            terminate.recv().await;
            // Requests keep coming until kube-proxy has heard.
            sleep(Duration::from_secs(2)).await;
        };
        Ok(axum::serve(TcpListener::bind("0.0.0.0:8080").await?, router)
            .with_graceful_shutdown(drained)
            .await?)
    }
}

async fn serve(burn: Duration) -> StatusCode {
    REQUESTS.fetch_add(1, Ordering::Relaxed);
    let began = Instant::now();
    while began.elapsed() < burn {
        std::hint::spin_loop();
    }
    let Ok(_worker) = timeout(LONGEST_QUEUEING, WORKERS.acquire()).await else {
        return StatusCode::SERVICE_UNAVAILABLE;
    };
    sleep(WORK).await;
    StatusCode::OK
}
