//! `foresail forecast` and `foresail backtest forecast`

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, ensure};
use foresail_forecast::backtest::{self, Backtest};
use foresail_forecast::{Cycle, Model};
use foresail_report::{Input, forecast as report};
use foresail_series::{Step, duration};
use serde_json::{Value, json};

use crate::input::{Source, WarmUp};
use crate::output::{self, Output};

/// Over a week of minutes.
const MOST_STEPS: u32 = 50_000;

#[derive(Clone, Copy)]
enum Horizon {
    Steps(u32),
    Span(Duration),
}

impl FromStr for Horizon {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let span = || duration::parse(text).ok().map(Self::Span);
        text.parse()
            .ok()
            .map(Self::Steps)
            .or_else(span)
            .ok_or("give a number of steps, or a duration such as 30m")
    }
}

impl Horizon {
    fn steps(self, step: Step) -> anyhow::Result<u32> {
        let steps = match self {
            Self::Steps(steps) => steps,
            Self::Span(span) => step.covering(span),
        };
        ensure!(
            (1..=MOST_STEPS).contains(&steps),
            "--horizon must be from 1 to {MOST_STEPS} steps of {step}"
        );
        Ok(steps)
    }
}

fn cycles(cycles: &[Cycle]) -> Vec<Value> {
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
    /// The forecasting model
    #[arg(long, default_value_t)]
    model: Model,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
}

impl Ahead {
    pub fn run(self) -> anyhow::Result<()> {
        self.output.check(&self.source, None)?;
        let (name, trace) = self.source.read()?;
        let series = &trace.series;
        let steps = self.horizon.steps(series.step())?;
        // The history may end in a gap, and the forecast starts after it.
        let gap = series.len() - series.measured().last().map_or(0, |(slot, _)| slot as usize + 1);
        let horizons: Vec<u32> = (1..=steps).map(|ahead| gap as u32 + ahead).collect();
        let forecaster = backtest::fitted(self.model, series, horizons[horizons.len() / 2]);
        let forecasts = forecaster.predict(&horizons).context("there is no sample to forecast from")?;
        let predictions: Vec<_> = forecasts.iter().map(backtest::prediction).collect();

        let (input, found) = (Input { name: &name, series }, forecaster.cycles());
        let report = report::Ahead { input, model: self.model, cycles: &found, predictions: &predictions };
        let json = || {
            let row = |(slot, [p50, p90, p99]): (usize, &[f64; 3])| {
                let timestamp = series.time(slot);
                json!({"timestamp": timestamp, "p50": p50, "p90": p90, "p99": p99})
            };
            let rows: Vec<_> = (series.len()..).zip(&predictions).map(row).collect();
            json!({"input": name, "model": self.model, "cycles": cycles(&found), "forecast": rows})
        };
        self.output.show(|| report.text(), json, || report.html())
    }
}

#[derive(clap::Args)]
pub struct Score {
    /// How far ahead each forecast looks: a number of steps, or a duration
    #[arg(long, default_value = "5")]
    horizon: Horizon,
    /// The forecasting model
    #[arg(long, default_value_t)]
    model: Model,
    #[command(flatten)]
    warm_up: WarmUp,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
    /// Write the forecast made after each input row, as CSV
    #[arg(long, value_name = "FILE.csv")]
    predictions: Option<PathBuf>,
}

impl Score {
    pub fn run(self) -> anyhow::Result<()> {
        self.output.check(&self.source, self.predictions.as_ref())?;
        let (name, trace) = self.source.read()?;
        let series = &trace.series;
        let (horizon, warm_up) = (self.horizon.steps(series.step())?, self.warm_up.slots(series)?);
        let backtest = &Backtest::run(self.model, series, horizon);
        let scores = backtest.score(series, warm_up);
        let scores = &scores
            .with_context(|| format!("the history is too short to score a forecast {horizon} steps ahead"))?;
        if let Some(path) = &self.predictions {
            let cells = |slot: usize| {
                backtest.predictions[slot]
                    .map_or(",,".to_owned(), |[p50, p90, p99]| format!("{p50},{p90},{p99}"))
            };
            output::write_rows(path, "p50,p90,p99", &trace, cells)?;
        }

        let report = report::Scored {
            input: Input { name: &name, series },
            model: self.model,
            backtest,
            scores,
            warm_up,
        };
        let json = || {
            json!({
                "input": name,
                "model": self.model,
                "horizonSteps": horizon,
                "warmUpSteps": warm_up,
                "cycles": cycles(&backtest.cycles),
                "scores": scores,
            })
        };
        self.output.show(|| report.text(), json, || report.html())
    }
}
