//! `foresail agent`

use std::path::PathBuf;
use std::time::Duration;

use foresail_cluster::{AgentConfig, Resizing};
use foresail_series::duration;

use crate::log::Log;

#[derive(clap::Args)]
pub struct Agent {
    /// The node that it runs on
    #[arg(long, env = "NODE_NAME")]
    node: String,
    /// Where that node's cgroups are mounted
    #[arg(long, value_name = "FOLDER", default_value = "/sys/fs/cgroup")]
    cgroups: PathBuf,
    /// The time between readings
    #[arg(long, value_name = "DURATION", default_value = "500ms", value_parser = duration::parse)]
    interval: Duration,
    /// Leave memory alone
    #[arg(long)]
    no_memory: bool,
    /// Measure the RTT to the API server, and report it on this pod, which must be the agent's own
    #[arg(long, value_name = "POD")]
    probe: Option<String>,
    #[command(flatten)]
    log: Log,
}

impl Agent {
    pub fn run(self) -> anyhow::Result<()> {
        let allowed = Duration::from_millis(50)..=Duration::from_secs(5);
        anyhow::ensure!(allowed.contains(&self.interval), "--interval must be from 50ms to 5s");
        self.log.start()?;
        let resizing =
            (!self.no_memory).then_some(Resizing { cgroups: self.cgroups, interval: self.interval });
        let config = AgentConfig { node: self.node, resizing, probing: self.probe };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(runtime.block_on(foresail_cluster::run_agent(config))?)
    }
}
