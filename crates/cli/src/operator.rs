//! `foresail operator`

use std::io::IsTerminal;
use std::net::SocketAddr;

use foresail_cluster::Config;
use foresail_sources::prometheus::Prometheus;
use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct Operator {
    /// The Prometheus that policies query; without one, only CPU signals work
    #[arg(long, value_name = "URL", env = "PROMETHEUS_URL", hide_env_values = true)]
    prometheus: Option<String>,
    /// Let a policy's query see series of every namespace
    #[arg(long)]
    unconfined_queries: bool,
    /// Where to serve /metrics, /healthz and /readyz; of several, the first that can be bound
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_delimiter = ',')]
    listen: Vec<SocketAddr>,
    /// Names the lease and the checkpoints; replicas of one operator share it
    #[arg(long, default_value = "foresail")]
    name: String,
    /// Where the lease and the checkpoints are kept [default: the pod's or the kubeconfig's]
    #[arg(long)]
    namespace: Option<String>,
    /// Starts this replica's name in the lease and in events
    #[arg(long, env = "POD_NAME", default_value = "foresail")]
    identity: String,
    /// What to log, such as `info,foresail_cluster=debug` for every decision
    #[arg(long, value_name = "FILTER", env = "RUST_LOG", default_value = "info")]
    log: String,
    /// How to write the log
    #[arg(long, value_enum, default_value = "text")]
    log_format: LogFormat,
}

impl Operator {
    pub fn run(self) -> anyhow::Result<()> {
        let log = tracing_subscriber::fmt()
            .with_env_filter(EnvFilter::try_new(&self.log)?)
            .with_writer(std::io::stderr);
        match self.log_format {
            LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).with_target(false).init(),
            LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
        }
        let config = Config {
            name: self.name,
            namespace: self.namespace,
            // Two processes must never share an identity, or both would lead.
            identity: format!("{}_{:x}", self.identity, jiff::Timestamp::now().as_nanosecond()),
            listen: self.listen,
            prometheus: self
                .prometheus
                .as_deref()
                .filter(|url| !url.is_empty())
                .map(Prometheus::new)
                .transpose()?,
            confine_queries: !self.unconfined_queries,
        };
        let runtime = tokio::runtime::Runtime::new()?;
        let result = runtime.block_on(foresail_cluster::run(config));
        // A history that is still being learned is of no use now.
        runtime.shutdown_background();
        Ok(result?)
    }
}
