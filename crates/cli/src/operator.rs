//! `foresail operator` and `foresail train policies`

use std::io::IsTerminal;
use std::net::SocketAddr;

use foresail_cluster::{Access, Config, Site};
use foresail_sources::prometheus::Prometheus;
use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
struct Installation {
    /// The Prometheus that policies query; without one, only CPU signals work
    #[arg(long, value_name = "URL", env = "PROMETHEUS_URL", hide_env_values = true)]
    prometheus: Option<String>,
    /// Let a policy's query see series of every namespace
    #[arg(long)]
    unconfined_queries: bool,
    /// Names the lease and the checkpoints; replicas of one operator share it
    #[arg(long, default_value = "foresail")]
    name: String,
    /// Where the lease and the checkpoints are kept [default: the pod's or the kubeconfig's]
    #[arg(long)]
    namespace: Option<String>,
    /// What to log, such as `info,foresail_cluster=debug` for every decision
    #[arg(long, value_name = "FILTER", env = "RUST_LOG", default_value = "info")]
    log: String,
    /// How to write the log
    #[arg(long, value_enum, default_value = "text")]
    log_format: LogFormat,
}

impl Installation {
    /// Starts the log.
    fn open(self) -> anyhow::Result<Site> {
        let log = tracing_subscriber::fmt()
            .with_env_filter(EnvFilter::try_new(&self.log)?)
            .with_writer(std::io::stderr);
        match self.log_format {
            LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).with_target(false).init(),
            LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
        }
        let prometheus =
            self.prometheus.as_deref().filter(|url| !url.is_empty()).map(Prometheus::new).transpose()?;
        let access = Access { prometheus, confine_queries: !self.unconfined_queries };
        Ok(Site { name: self.name, namespace: self.namespace, access })
    }
}

#[derive(clap::Args)]
pub struct Retraining {
    /// Retrain only this policy
    #[arg(long, value_name = "NAMESPACE/NAME")]
    only: Option<String>,
    #[command(flatten)]
    installation: Installation,
}

impl Retraining {
    pub fn run(self) -> anyhow::Result<()> {
        let site = self.installation.open()?;
        anyhow::ensure!(site.access.prometheus.is_some(), "training needs --prometheus");
        Ok(tokio::runtime::Runtime::new()?.block_on(foresail_cluster::retrain(site, self.only))?)
    }
}

#[derive(clap::Args)]
pub struct Operator {
    /// Where to serve /metrics, /healthz and /readyz; of several, the first that can be bound
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_delimiter = ',')]
    listen: Vec<SocketAddr>,
    /// Starts this replica's name in the lease and in events
    #[arg(long, env = "POD_NAME", default_value = "foresail")]
    identity: String,
    #[command(flatten)]
    installation: Installation,
}

impl Operator {
    pub fn run(self) -> anyhow::Result<()> {
        let config = Config {
            site: self.installation.open()?,
            // Two processes must never share an identity, or both would lead.
            identity: format!("{}_{:x}", self.identity, jiff::Timestamp::now().as_nanosecond()),
            listen: self.listen,
        };
        let runtime = tokio::runtime::Runtime::new()?;
        let result = runtime.block_on(foresail_cluster::run(config));
        // A history that is still being learned is of no use now.
        runtime.shutdown_background();
        Ok(result?)
    }
}
