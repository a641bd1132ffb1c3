//! The agent's measure of its node's RTT to the API server. It reports on its own pod, and so needs no port.

use std::time::Duration;

use foresail_api::placement::PROBED;
use k8s_openapi::api::core::v1::Pod;
use kube::api::Patch;
use kube::{Api, Client};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::{cause, signed, timely};

const EVERY: Duration = Duration::from_secs(20);
/// The quickest of these counts, which leaves out a new connection and a busy server.
const REQUESTS: usize = 3;
/// A report is a write, so a change must be this share of the RTT, and this many milliseconds.
const NEWS: (f64, f64) = (0.1, 1.0);

pub async fn run(client: Client, pod: String) {
    let (api, mut reported) = (Api::<Pod>::default_namespaced(client.clone()), None::<f64>);
    loop {
        let report = async {
            let mut rtt = f64::INFINITY;
            for _ in 0..REQUESTS {
                let sent = Instant::now();
                timely(client.apiserver_version()).await?;
                rtt = rtt.min(1e3 * sent.elapsed().as_secs_f64());
            }
            if reported.is_none_or(|old| (rtt - old).abs() > f64::max(NEWS.0 * old, NEWS.1)) {
                let patch = json!({"metadata": {"annotations": {PROBED: format!("{rtt:.1}")}}});
                timely(api.patch(&pod, &signed(), &Patch::Merge(patch))).await?;
                reported = Some(rtt);
            }
            Ok(())
        };
        if let Err(error) = report.await {
            tracing::warn!(error = cause(&error), "cannot measure or report the RTT");
        }
        sleep(EVERY).await;
    }
}
