//! Each replica makes its own key as it starts, and keeps its certificate in the webhook's `caBundle`. So no key is
//! stored or shared, and none outlives its pod.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::MutatingWebhookConfiguration;
use kube::api::Patch;
use kube::{Api, ResourceExt};
use serde_json::json;

use crate::context::Context;
use crate::{cause, has_code, signed, timely};

/// Another replica, or a tool that applies the chart again, may replace the bundle.
const CHECKED_EVERY: Duration = Duration::from_secs(10);
const ATTEMPTS: usize = 5;
/// Starts the line that names a certificate's pod. Readers of PEM skip it.
const HEADING: &str = "# ";

pub struct Certificate {
    context: Arc<Context>,
    webhook: String,
    pod: String,
    pem: String,
}

impl Certificate {
    pub fn new(context: Arc<Context>, webhook: &str, identity: &str, pem: String) -> Self {
        let pod = identity.rsplit_once('_').map_or(identity, |(pod, _)| pod).to_owned();
        Self { context, webhook: webhook.to_owned(), pod, pem }
    }

    pub async fn keep_published(self) {
        while self.context.stopping.run_until_cancelled(tokio::time::sleep(CHECKED_EVERY)).await.is_some() {
            self.publish().await;
        }
    }

    pub async fn publish(&self) {
        for _ in 0..ATTEMPTS {
            match self.write().await {
                Err(error) if has_code(&error, 409) => {}
                Err(error) => {
                    return tracing::warn!(
                        error = cause(&error),
                        "cannot publish the webhook's certificate, so pods may not be steered"
                    );
                }
                Ok(()) => return,
            }
        }
    }

    async fn write(&self) -> kube::Result<()> {
        let api = Api::<MutatingWebhookConfiguration>::all(self.context.client.clone());
        let found = timely(api.get(&self.webhook)).await?;
        let (Some(hook), Some(placement)) = (found.webhooks.iter().flatten().next(), &self.context.placement)
        else {
            return Ok(());
        };
        let old =
            String::from_utf8_lossy(hook.client_config.ca_bundle.as_ref().map_or(&[], |bundle| &bundle.0));
        let new =
            bundle(&old, &self.pod, &self.pem, |pod| placement.pods.contains(&placement.namespace, pod));
        if new != old {
            let hook = json!({"name": hook.name, "clientConfig": {"caBundle": ByteString(new.into_bytes())}});
            let patch =
                json!({"metadata": {"resourceVersion": found.resource_version()}, "webhooks": [hook]});
            timely(api.patch(&self.webhook, &signed(), &Patch::Strategic(patch))).await?;
        }
        Ok(())
    }
}

/// In order of the pods' names, so that replicas agree.
fn bundle(old: &str, pod: &str, pem: &str, exists: impl Fn(&str) -> bool) -> String {
    let others = old
        .split(HEADING)
        .filter_map(|entry| entry.split_once('\n'))
        .filter(|(other, _)| *other != pod && exists(other));
    let mut entries: Vec<(&str, &str)> = others.chain([(pod, pem)]).collect();
    entries.sort_unstable();
    entries.into_iter().map(|(pod, pem)| format!("{HEADING}{pod}\n{pem}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replicas_agree_and_a_certificate_goes_with_its_pod_or_its_process() {
        let both = bundle(&bundle("", "b", "B\n", |_| true), "a", "A\n", |_| true);
        assert_eq!(both, "# a\nA\n# b\nB\n");
        assert_eq!(bundle(&both, "b", "B\n", |_| true), both);
        assert_eq!(bundle(&both, "b", "B2\n", |pod| pod != "a"), "# b\nB2\n");
    }
}
