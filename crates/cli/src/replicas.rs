//! `foresail backtest replicas`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use foresail_forecast::Model;
use foresail_replicas::replay::{Entry, HpaMetric, Policy, Replay};
use foresail_replicas::{Method, Settings};
use foresail_report::Input;
use foresail_report::replicas::Report;
use foresail_series::Series;
use foresail_series::duration::{self, DAY};
use foresail_series::text::{number, parse_share};
use serde_json::json;

use crate::fitting::{Fitting, check_use, given_model};
use crate::input::{Source, WarmUp};
use crate::output::{self, Output};

/// With no capacity given, the mean demand fills about this many replicas.
const TYPICAL_REPLICAS: f64 = 20.0;
/// Modelled requests time out after ten service times, and an overload must count as slow.
const MOST_SLACK: f64 = 5.0;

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
    /// The policy to put beside the others, and whose decisions to write
    #[arg(long, default_value = "auto", value_parser = PossibleValuesParser::new(Policy::ALL.map(Policy::name))
        .try_map(|name| Policy::ALL.into_iter().find(|policy| policy.name() == name).ok_or("no such policy")))]
    policy: Policy,
    /// The policy's forecasting model [default: auto; te-tcn for prl, lstm for lstm]
    #[arg(long)]
    model: Option<Model>,
    /// Run the policy without Foresail's safety rules, as it was published
    #[arg(long)]
    unguarded: bool,
    /// For lstm: the share of a replica's capacity that the forecast may fill [default: 70%]
    #[arg(long, value_name = "PERCENT", value_parser = threshold)]
    threshold: Option<f64>,
    /// How long a request takes when it need not wait
    #[arg(long, value_name = "DURATION", default_value = "100ms", value_parser = duration::parse)]
    service_time: Duration,
    /// The mean response time to keep within [default: twice the service time]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    objective: Option<Duration>,
    /// What the modelled HPA scales on: the demand itself, or a utilization that saturates as CPU does
    #[arg(long, default_value = "demand", value_parser = PossibleValuesParser::new(["demand", "utilization"])
        .map(|name| if name == "demand" { HpaMetric::Demand } else { HpaMetric::Utilization }))]
    hpa_metric: HpaMetric,
    #[command(flatten)]
    warm_up: WarmUp,
    #[command(flatten)]
    fitting: Fitting,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
    /// Write the count decided after each input row, as CSV
    #[arg(long, value_name = "FILE.csv")]
    decisions: Option<PathBuf>,
}

pub fn positive(text: &str) -> anyhow::Result<f64> {
    text.parse().ok().filter(|value| (1e-12..1e24).contains(value)).context("give a number above zero")
}

fn threshold(text: &str) -> anyhow::Result<f64> {
    parse_share(text).filter(|share| (0.05..=1.0).contains(share)).context("give a percentage from 5 to 100")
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
        let method = self.policy.method().unwrap_or_default();
        ensure!(self.threshold.is_none() || method == Method::Lstm, "--threshold is for --policy lstm");
        let slack = self
            .objective
            .map_or(Settings::DEFAULT_SLACK, |objective| objective.div_duration_f64(self.service_time));
        ensure!(
            !self.service_time.is_zero() && slack > 1.0 && slack <= MOST_SLACK,
            "--objective must be above --service-time, and at most {MOST_SLACK} times it"
        );
        output::distinct([&self.source.file, &self.fitting.weights, &self.output.report, &self.decisions])?;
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

        let (lag, warm_up) = (self.source.lag(), self.warm_up.slots(demand)?);
        let upkeep = &self.fitting.upkeep(demand, warm_up)?;
        let model = self.model.or(given_model(upkeep)).unwrap_or(method.model());
        check_use(&[model], demand, self.fitting.is_set())?;
        let settings = &Settings {
            method,
            model,
            serve: self.serve,
            threshold: self.threshold.unwrap_or(Settings::DEFAULT_THRESHOLD),
            slack,
            ..Settings::new(demand.step(), self.startup + lag, self.min, self.max)
        };
        let (guarded, service_time, hpa_metric) = (!self.unguarded, self.service_time, self.hpa_metric);
        let replay =
            &Replay { demand, capacity, settings, upkeep, guarded, service_time, hpa_metric, warm_up };
        let comparison = &replay.compare(self.output.report.is_some())?;
        if let Some(path) = &self.decisions {
            let Entry { replicas, reasons, .. } = comparison.entry(self.policy);
            output::write_rows(path, "replicas,reason", &trace, |slot| {
                format!("{},{}", replicas[slot], reasons.get(slot).unwrap_or(&""))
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
            "model": model,
            "fits": comparison.fits,
                "policies": comparison.entries,
                "verdict": comparison.verdict(),
                "summary": comparison.verdict().to_string(),
            })
        };
        self.output.show(|| report.text(), json, || report.html())
    }
}
