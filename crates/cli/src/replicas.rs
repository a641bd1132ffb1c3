//! `foresail backtest replicas`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use foresail_forecast::Model;
use foresail_replicas::Settings;
use foresail_replicas::replay::{HpaMetric, Policy, Replay};
use foresail_report::Input;
use foresail_report::replicas::Report;
use foresail_series::Series;
use foresail_series::duration::{self, DAY};
use foresail_series::text::number;
use serde_json::json;

use crate::input::{Source, WarmUp};
use crate::output::{self, Output};

/// With no capacity given, the mean demand fills about this many replicas.
const TYPICAL_REPLICAS: f64 = 20.0;

#[derive(clap::Args)]
pub struct Replicas {
    /// The demand that one replica handles, in the series' units [default: a twentieth of the mean]
    #[arg(long, value_parser = positive)]
    capacity: Option<f64>,
    /// From asking for a replica until it serves
    #[arg(long, value_name = "DURATION", default_value = "3m", value_parser = duration::parse)]
    startup: Duration,
    /// The share of demand to serve
    #[arg(long, value_name = "PERCENT", default_value = "99.9%", value_parser = Settings::parse_serve)]
    serve: f64,
    /// The fewest replicas; 0 allows scaling to zero
    #[arg(long, default_value_t = 1)]
    min: u32,
    /// The most replicas
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max: u32,
    /// The forecasting model
    #[arg(long, default_value_t)]
    model: Model,
    /// What the modelled HPA scales on: the demand itself, or a utilization that saturates as CPU does
    #[arg(long, default_value = "demand", value_parser = PossibleValuesParser::new(["demand", "utilization"])
        .map(|name| if name == "demand" { HpaMetric::Demand } else { HpaMetric::Utilization }))]
    hpa_metric: HpaMetric,
    #[command(flatten)]
    warm_up: WarmUp,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
    /// Write the count decided after each input row, as CSV
    #[arg(long, value_name = "FILE.csv")]
    decisions: Option<PathBuf>,
    /// Whose decisions to write
    #[arg(long, default_value = "auto", value_parser = PossibleValuesParser::new(Policy::ALL.map(Policy::name))
        .try_map(|name| Policy::ALL.into_iter().find(|policy| policy.name() == name).ok_or("no such policy")))]
    policy: Policy,
}

fn positive(text: &str) -> anyhow::Result<f64> {
    text.parse().ok().filter(|value| (1e-12..1e24).contains(value)).context("give a number above zero")
}

/// Rounded to two digits, since it is a guess.
fn typical_capacity(demand: &Series) -> anyhow::Result<f64> {
    positive(&format!("{:.1e}", demand.mean() / TYPICAL_REPLICAS))
        .ok()
        .context("the demand is zero throughout")
}

impl Replicas {
    pub fn run(self) -> anyhow::Result<()> {
        ensure!(self.min <= self.max, "--min must not be above --max");
        ensure!(self.startup <= DAY, "--startup must be at most 1d");
        self.output.check(&self.source, self.decisions.as_ref())?;
        let (name, trace) = self.source.read()?;
        let demand = &trace.series;
        let capacity = self.capacity.map_or_else(|| typical_capacity(demand), Ok)?;
        let peak = demand.measured().map(|(_, value)| value / capacity).fold(0.0, f64::max);
        if peak > self.max.into() {
            eprintln!(
                "warning: the peak demand fills {} replicas, and --max is {}",
                number(peak.ceil()),
                self.max
            );
        }

        let lag = self.source.lag();
        let settings = &Settings {
            serve: self.serve,
            ..Settings::new(demand.step(), self.startup + lag, self.min, self.max)
        };
        let warm_up = self.warm_up.slots(demand)?;
        let replay =
            &Replay { demand, capacity, settings, model: self.model, hpa_metric: self.hpa_metric, warm_up };
        let comparison = &replay.compare(self.output.report.is_some());
        if let Some(path) = &self.decisions {
            let replicas = &comparison.entry(self.policy).replicas;
            let reason =
                |slot: usize| if self.policy == Policy::Auto { comparison.reasons[slot] } else { "" };
            output::write_rows(path, "replicas,reason", &trace, |slot| {
                format!("{},{}", replicas[slot], reason(slot))
            })?;
        }

        let input = Input { name: &name, series: demand };
        let report = Report { input, replay, comparison, lag, capacity_chosen: self.capacity.is_none() };
        let json = || {
            json!({
                "input": name,
                "stepSeconds": demand.step().seconds(),
                "steps": demand.len(),
                "warmUpSteps": warm_up,
                "capacity": capacity,
                "capacityChosen": report.capacity_chosen,
                "startupSeconds": self.startup.as_secs_f64(),
                "lagSeconds": lag.as_secs_f64(),
                "serve": self.serve,
                "policies": comparison.entries,
                "verdict": comparison.verdict(),
                "summary": comparison.verdict().to_string(),
            })
        };
        self.output.show(|| report.text(), json, || report.html())
    }
}
