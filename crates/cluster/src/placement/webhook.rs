//! Adds our scheduling gate to each labelled pod as it is created. It never refuses one.

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::post;
use axum::{Json, Router};
use axum_server::tls_rustls::RustlsConfig;
use foresail_api::placement::{GATE, LABEL};
use k8s_openapi::ByteString;
use serde_json::{Value, json};

use super::certificate::Certificate;
use crate::context::Context;
use crate::{Config, Error};

/// What the API server allows for an object, and a little more.
const LARGEST_REVIEW: usize = 4 << 20;

pub struct Webhook(Certificate);

impl Webhook {
    /// `None` where placement is off.
    pub async fn start(context: &Arc<Context>, config: &Config) -> Result<Option<Self>, Error> {
        let Some(placement) = &context.placement else { return Ok(None) };
        let (listen, name) = (&placement.config.listen, &config.site.name);
        let failed = |error| Error::Listen(listen.clone(), error);
        let listener = tokio::net::TcpListener::bind(&**listen)
            .await
            .and_then(|listener| listener.into_std())
            .map_err(failed)?;
        let keys =
            rcgen::generate_simple_self_signed([format!("{name}-webhook.{}.svc", placement.namespace)])
                .map_err(Error::Certificate)?;
        let tls = RustlsConfig::from_der(vec![keys.cert.der().to_vec()], keys.signing_key.serialize_der())
            .await
            .map_err(failed)?;
        let stopping = context.stopping.clone();
        let review =
            async move |Json(review): Json<Value>| Json(answer(&review["request"], stopping.is_cancelled()));
        let router = Router::new().route("/gate", post(review)).layer(DefaultBodyLimit::max(LARGEST_REVIEW));
        tokio::spawn(
            axum_server::from_tcp_rustls(listener, tls).map_err(failed)?.serve(router.into_make_service()),
        );
        Ok(Some(Self(Certificate::new(context.clone(), name, &config.identity, keys.cert.pem()))))
    }

    /// Makes the API server trust this replica, and keeps it so.
    pub async fn announce(self) {
        self.0.publish().await;
        tokio::spawn(self.0.keep_published());
    }
}

fn answer(request: &Value, stopping: bool) -> Value {
    let (pod, mut response) = (&request["object"], json!({"uid": request["uid"], "allowed": true}));
    let (spec, ours) = (&pod["spec"], json!({"name": GATE}));
    let mut gates = spec["schedulingGates"].as_array().cloned().unwrap_or_default();
    // A pod that has a node and a gate would be refused.
    let unbound = spec["nodeName"].as_str().is_none_or(str::is_empty);
    if pod["metadata"]["labels"][LABEL] == "true" && unbound && !gates.contains(&ours) && !stopping {
        gates.push(ours);
        let patch = json!([{"op": "add", "path": "/spec/schedulingGates", "value": gates}]);
        (response["patchType"], response["patch"]) =
            (json!("JSONPatch"), json!(ByteString(patch.to_string().into_bytes())));
    }
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gates_after(label: &str, spec: Value, stopping: bool) -> Option<Value> {
        let request = json!({"uid": "u", "object": {"metadata": {"labels": {LABEL: label}}, "spec": spec}});
        let mut response = answer(&request, stopping)["response"].take();
        assert_eq!((&response["uid"], &response["allowed"]), (&json!("u"), &json!(true)));
        let patch: ByteString = serde_json::from_value::<Option<_>>(response["patch"].take()).unwrap()?;
        Some(serde_json::from_slice::<Value>(&patch.0).unwrap()[0]["value"].take())
    }

    #[test]
    fn only_a_labelled_pod_with_no_node_is_gated_and_only_once() {
        let (ours, other) = (json!({"name": GATE}), json!({"name": "queue"}));
        assert_eq!(gates_after("true", json!({}), false), Some(json!([ours])));
        assert_eq!(
            gates_after("true", json!({"schedulingGates": [other]}), false),
            Some(json!([other, ours]))
        );
        assert_eq!(gates_after("true", json!({"schedulingGates": [ours]}), false), None);
        assert_eq!(gates_after("true", json!({"nodeName": "a"}), false), None);
        assert_eq!(gates_after("false", json!({}), false), None);
        assert_eq!(gates_after("true", json!({}), true), None);
    }
}
