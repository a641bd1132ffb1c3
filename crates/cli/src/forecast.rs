//! `foresail forecast`

use std::path::PathBuf;

use anyhow::Context;
use foresail_forecast::fitted::Upkeep;
use foresail_forecast::{Cycle, Model, backtest};
use foresail_report::{Input, forecast as report};
use serde_json::{Value, json};

use crate::fitting::{check_use, given_model, read_weights};
use crate::horizon::Horizon;
use crate::input::Source;
use crate::output::{self, Output};

/// A fitted model's quantiles come from its misses on this share of the history, which it was not fitted to.
const CALIBRATED_SHARE: usize = 6;
const MOST_CALIBRATED: usize = 2000;

pub fn cycles(cycles: &[Cycle]) -> Vec<Value> {
    cycles
        .iter()
        .map(|cycle| json!({"periodSeconds": cycle.period.as_secs(), "strength": cycle.strength}))
        .collect()
}

#[derive(clap::Args)]
pub struct Ahead {
    /// How far to forecast: a number of steps, or a duration
    #[arg(long, default_value = "60")]
    horizon: Horizon,
    /// The forecasting model [default: auto, or the weight file's]
    #[arg(long)]
    model: Option<Model>,
    /// Use the weights that `train forecaster` wrote, and do not train
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
}

impl Ahead {
    pub fn run(self) -> anyhow::Result<()> {
        output::distinct([&self.source.file, &self.weights, &self.output.report])?;
        let (name, trace) = self.source.read()?;
        let series = &trace.series;
        let steps = self.horizon.steps(series.step())?;
        // The history may end in a gap, and the forecast starts after it.
        let end = series.measured().last().map_or(0, |(slot, _)| slot as usize + 1);
        let gap = series.len() - end;
        let horizons: Vec<u32> = (1..=steps).map(|ahead| gap as u32 + ahead).collect();
        let upkeep = &match &self.weights {
            Some(path) => Upkeep::Given(read_weights(path)?),
            None => Upkeep::FitOnce((end - (end / CALIBRATED_SHARE).min(MOST_CALIBRATED)) as i64),
        };
        let model = self.model.or(given_model(upkeep)).unwrap_or_default();
        check_use(&[model], series, self.weights.is_some())?;
        // The default adapts to one horizon, and a fitted model to all up to half as far again.
        let focus = horizons[if model == Model::Auto { horizons.len() / 2 } else { 2 * horizons.len() / 3 }];
        let (forecaster, _) = backtest::follow(model, upkeep, series, focus, |_, _| {})
            .with_context(|| format!("cannot forecast {steps} steps ahead"))?;
        let reach = forecaster.trainee().and_then(|trainee| Some(trainee.weights()?.reach()));
        if let Some(reach) = reach.filter(|&reach| reach < gap as u32 + steps) {
            eprintln!(
                "warning: the weights reach {reach} steps ahead, and that median stands for the later ones"
            );
        }
        let forecasts = forecaster.predict(&horizons).context("there is no sample to forecast from")?;
        let predictions: Vec<_> = forecasts.iter().map(backtest::prediction).collect();

        let (input, found) = (Input { name: &name, series }, forecaster.cycles());
        let report = report::Ahead { input, model, cycles: &found, predictions: &predictions };
        let json = || {
            let row = |(slot, [p50, p90, p99]): (usize, &[f64; 3])| {
                let timestamp = series.time(slot);
                json!({"timestamp": timestamp, "p50": p50, "p90": p90, "p99": p99})
            };
            let rows: Vec<_> = (series.len()..).zip(&predictions).map(row).collect();
            json!({"input": name, "model": model, "cycles": cycles(&found), "forecast": rows})
        };
        self.output.show(|| report.text(), json, || report.html())
    }
}
