//! An external metrics API that answers each request for a metric with the next value of a script, so
//! that the real HPA controller sees exactly the demand that the model is given.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Path;
use axum::http::header;
use axum::routing::get;
use axum::serve::Listener;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::server::TlsStream;

const VERSION: &str = "external.metrics.k8s.io/v1beta1";

#[derive(clap::Args)]
pub struct Scripts {
    /// The last value is repeated. A line of JSON reports on each request.
    #[arg(required = true)]
    values: Vec<u32>,
}

impl Scripts {
    pub async fn run(self) -> anyhow::Result<()> {
        let reply = |body: Value| ([(header::CONTENT_TYPE, "application/json")], body.to_string());
        let asked = Arc::new(Mutex::new(HashMap::<String, usize>::new()));
        let metric = async move |Path((_, name)): Path<(String, String)>| {
            let turn = *asked
                .lock()
                .expect("nothing panics")
                .entry(name.clone())
                .and_modify(|turn| *turn += 1)
                .or_default();
            let (value, now) = (self.values[turn.min(self.values.len() - 1)], Timestamp::now());
            println!("{}", json!({"metric": name, "at": now.as_second()}));
            let item =
                json!({"metricName": name, "timestamp": format!("{now:.0}"), "value": value.to_string()});
            reply(json!({"apiVersion": VERSION, "kind": "ExternalMetricValueList", "items": [item]}))
        };
        let resource = json!({
            "name": "demand",
            "namespaced": true,
            "kind": "ExternalMetricValueList",
            "verbs": ["get"],
        });
        let resources = json!({
            "apiVersion": "v1",
            "kind": "APIResourceList",
            "groupVersion": VERSION,
            "resources": [resource],
        });
        let router = Router::new()
            .route(&format!("/apis/{VERSION}"), get(async move || reply(resources)))
            .route(&format!("/apis/{VERSION}/namespaces/{{namespace}}/{{name}}"), get(metric));

        let own = rcgen::generate_simple_self_signed(["metrics".to_owned()])?;
        let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
        #[expect(deprecated, reason = "ring is the only provider in the build")]
        let tls = ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(vec![own.cert.der().clone()], key)?;
        Ok(axum::serve(Tls(TcpListener::bind("0.0.0.0:8080").await?, Arc::new(tls).into()), router).await?)
    }
}

struct Tls(TcpListener, TlsAcceptor);

impl Listener for Tls {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (stream, peer) = Listener::accept(&mut self.0).await;
            if let Ok(stream) = self.1.accept(stream).await {
                return (stream, peer);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.0.local_addr()
    }
}
