//! `foresail backtest forecast`

use std::path::PathBuf;

use anyhow::Context;
use foresail_forecast::backtest::Backtest;
use foresail_forecast::{Model, Rated};
use foresail_report::{Input, scored::Scored};
use serde_json::json;

use crate::fitting::{Fitting, check_use, given_model};
use crate::forecast::cycles;
use crate::horizon::Horizon;
use crate::input::{Source, WarmUp};
use crate::output::{self, Output};

#[derive(Clone)]
struct Models(Vec<Model>);

fn models(name: &str) -> Result<Models, String> {
    Ok(Models(if name == "all" { Model::ALL.into() } else { vec![name.trim().parse()?] }))
}

#[derive(clap::Args)]
pub struct Score {
    /// How far ahead each forecast looks: a number of steps, or a duration
    #[arg(long, default_value = "5")]
    horizon: Horizon,
    /// The models to compare with the first, separated by commas, or `all` [default: auto]
    #[arg(long, value_name = "MODELS", value_delimiter = ',', value_parser = models)]
    model: Vec<Models>,
    #[command(flatten)]
    warm_up: WarmUp,
    #[command(flatten)]
    fitting: Fitting,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
    /// Write the first model's forecast after each input row, as CSV
    #[arg(long, value_name = "FILE.csv")]
    predictions: Option<PathBuf>,
}

impl Score {
    /// Those named, each once, and the last value.
    fn models(&self, default: Model) -> Vec<Model> {
        let named = self.model.iter().flat_map(|models| models.0.iter().copied());
        let mut models = Vec::new();
        for model in named.chain(self.model.is_empty().then_some(default)).chain([Model::LastValue]) {
            models.extend((!models.contains(&model)).then_some(model));
        }
        models
    }

    pub fn run(self) -> anyhow::Result<()> {
        output::distinct([&self.source.file, &self.fitting.weights, &self.output.report, &self.predictions])?;
        let (name, trace) = self.source.read()?;
        let series = &trace.series;
        let (horizon, warm_up) = (self.horizon.steps(series.step())?, self.warm_up.slots(series)?);
        let upkeep = &self.fitting.upkeep(series, warm_up)?;
        let models = self.models(given_model(upkeep).unwrap_or_default());
        check_use(&models, series, self.fitting.is_set())?;

        let bar = output::progress(models.len(), "models");
        let backtests = Backtest::run_all(&models, upkeep, series, horizon, || bar.inc(1))?;
        drop(bar);
        let rated = &Rated::all(backtests, series, warm_up)
            .with_context(|| format!("the history is too short to score a forecast {horizon} steps ahead"))?;
        if let Some(path) = &self.predictions {
            let cells = |slot: usize| {
                rated[0].backtest.predictions[slot]
                    .map_or(",,".to_owned(), |[p50, p90, p99]| format!("{p50},{p90},{p99}"))
            };
            output::write_rows(path, "p50,p90,p99", &trace, cells)?;
        }

        let report = Scored { input: Input { name: &name, series }, models: rated, warm_up };
        let model = |Rated { backtest, scores, against_first }: &Rated| {
            json!({
                "model": backtest.model,
                "scores": scores,
                "againstFirst": against_first,
                "cycles": cycles(&backtest.cycles),
                "fits": backtest.fits,
            })
        };
        let json = || {
            let models: Vec<_> = rated.iter().map(model).collect();
            json!({"input": name, "horizonSteps": horizon, "warmUpSteps": warm_up, "models": models})
        };
        self.output.show(|| report.text(), json, || report.html())
    }
}
