//! The arguments that say where a model's weights come from.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use foresail_forecast::Model;
use foresail_forecast::fitted::{Upkeep, Weights};
use foresail_series::Series;
use foresail_series::duration::{self, HOUR};

#[derive(clap::Args)]
#[command(next_help_heading = "Training")]
#[group(multiple = false)]
pub struct Fitting {
    /// How often to retrain, besides after a drift alarm [default: 7d]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    retrain: Option<Duration>,
    /// Train once, on the warm-up, and never again
    #[arg(long)]
    frozen: bool,
    /// Use the weights that `train forecaster` wrote, and do not train
    #[arg(long, value_name = "FILE")]
    pub weights: Option<PathBuf>,
}

pub fn read_weights(path: &Path) -> anyhow::Result<Arc<Weights>> {
    read_weight_file(path, |bytes| Ok(Arc::new(Weights::from_file(bytes)?)))
}

pub fn read_weight_file<T>(path: &Path, open: impl FnOnce(&[u8]) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(Weights::MAX_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= Weights::MAX_BYTES,
            "no weight file is above {} MiB",
            Weights::MAX_BYTES >> 20
        );
        open(&bytes)
    };
    read().with_context(|| path.display().to_string())
}

/// The model whose weights were given, if any were.
pub fn given_model(upkeep: &Upkeep) -> Option<Model> {
    if let Upkeep::Given(weights) = upkeep { Some(weights.model()) } else { None }
}

/// Refuses what none of `models` would use, rather than ignore it.
pub fn check_use(models: &[Model], series: &Series, trained: bool) -> anyhow::Result<()> {
    let names = |wanted: fn(Model) -> bool| {
        Model::ALL.into_iter().filter(|&model| wanted(model)).map(Model::name).collect::<Vec<_>>().join(", ")
    };
    let any = |wanted: fn(Model) -> bool| models.iter().copied().any(wanted);
    ensure!(!trained || any(Model::is_fitted), "only these models are trained: {}", names(Model::is_fitted));
    ensure!(
        series.width() == 1 || any(Model::takes_inputs),
        "only these models read what --with names: {}",
        names(Model::takes_inputs)
    );
    Ok(())
}

impl Fitting {
    pub fn is_set(&self) -> bool {
        self.retrain.is_some() || self.frozen || self.weights.is_some()
    }

    pub fn upkeep(&self, series: &Series, warm_up: usize) -> anyhow::Result<Upkeep> {
        if let Some(path) = &self.weights {
            let weights = read_weights(path)?;
            if weights.data_until() > series.time(warm_up) {
                let until = weights.data_until();
                eprintln!(
                    "warning: the weights were made from data up to {until}, so scores before then may flatter them"
                );
            }
            return Ok(Upkeep::Given(weights));
        }
        ensure!(self.retrain.is_none_or(|every| every >= HOUR), "--retrain must be at least 1h");
        Ok(if self.frozen {
            Upkeep::FitOnce(warm_up as i64)
        } else {
            self.retrain.map_or(Upkeep::DEFAULT, Upkeep::Retrain)
        })
    }
}
