//! The operator's arguments for placement, and `foresail withdraw`.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, ensure};
use foresail_cluster::PlacementConfig;
use foresail_forecast::Model;
use foresail_placement::{Forecasting, Rebalancing};
use foresail_series::duration::{self, HOUR};
use foresail_series::{Step, text};

use crate::input::model_name;

#[derive(clap::Args)]
#[command(next_help_heading = "Placement")]
pub struct Steering {
    /// Steer labelled pods, with the webhook at this address; of several, the first that can be bound
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',')]
    webhook: Vec<SocketAddr>,
    /// The forecaster of each node's RTT, CPU and memory
    #[arg(long, default_value = "auto", value_parser = model_name())]
    node_model: Model,
    /// The time between measurements of the nodes
    #[arg(long, value_name = "DURATION", default_value_t = Forecasting::DEFAULT.step)]
    node_interval: Step,
    /// How far ahead the nodes are forecast
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration::parse)]
    node_horizon: Duration,
    /// The share of its CPU or memory above which a node is overloaded
    #[arg(long, value_name = "PERCENT", default_value = "85%", value_parser = share)]
    node_threshold: f64,
    /// Each node's RTT in milliseconds, with the label node; it outranks the agents' probes
    #[arg(long, value_name = "PROMQL", requires = "prometheus")]
    rtt_query: Option<String>,
    /// Each node's network traffic, with the label node, for a model that reads further inputs
    #[arg(long, value_name = "PROMQL", requires = "prometheus")]
    network_query: Option<String>,
    /// Move at most this many pods an hour off overloaded nodes
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    moves_per_hour: usize,
    /// How long an overload must have been forecast before a move, and between moves off one node
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration::parse)]
    move_after: Duration,
}

fn share(text: &str) -> anyhow::Result<f64> {
    text::parse_share(text)
        .filter(|share| (0.2..=1.0).contains(share))
        .context("give a percentage from 20 to 100")
}

impl Steering {
    pub fn config(self) -> anyhow::Result<Option<PlacementConfig>> {
        ensure!(self.node_horizon <= HOUR, "--node-horizon must be at most 1h");
        let threshold = self.node_threshold;
        Ok((!self.webhook.is_empty()).then(|| PlacementConfig {
            listen: self.webhook,
            forecasting: Forecasting {
                model: self.node_model,
                step: self.node_interval,
                ahead: self.node_horizon,
                threshold,
            },
            rtt_query: self.rtt_query,
            network_query: self.network_query,
            rebalancing: (self.moves_per_hour > 0).then_some(Rebalancing {
                moves_per_hour: self.moves_per_hour,
                patience: self.move_after,
                threshold,
            }),
        }))
    }
}

#[derive(clap::Args)]
pub struct Withdraw {
    /// The operator's name, which its webhook has too
    #[arg(long, default_value = "foresail")]
    name: String,
}

impl Withdraw {
    pub fn run(self) -> anyhow::Result<()> {
        let lifted = tokio::runtime::Runtime::new()?.block_on(foresail_cluster::withdraw(&self.name))?;
        crate::output::print(format!("The webhook is gone. Gates lifted: {lifted}\n"))
    }
}
