//! `/metrics` and the health probes.

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use tokio_util::sync::CancellationToken;

use crate::metrics::Metrics;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Liveness does not depend on the API server: a restart would not bring it back, and would lose state.
/// A standby is ready too, so that a rollout can finish.
pub fn router(metrics: Arc<Metrics>, synced: CancellationToken) -> Router {
    let ready = async move || match synced.is_cancelled() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "still listing the cluster's objects\n"),
    };
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(async move || ([(header::CONTENT_TYPE, OPEN_METRICS)], metrics.text())))
}
