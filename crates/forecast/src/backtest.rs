//! Rolling forecasts over a series, each made from the past alone.

use foresail_series::{Series, Slot};
use rayon::prelude::*;

use crate::fitted::{Coach, Fits, Untrained, Upkeep};
use crate::{Cycle, Forecaster, Model, Quantiles};

/// The levels that users are shown.
pub const LEVELS: [f64; 3] = [0.5, 0.9, 0.99];

/// A forecast at each of [`LEVELS`].
pub type Prediction = [f64; 3];

pub fn prediction(quantiles: &Quantiles) -> Prediction {
    LEVELS.map(|level| quantiles.at(level))
}

pub struct Backtest {
    pub model: Model,
    pub horizon: u32,
    /// For each slot, the forecast made there for `horizon` steps later. `None` in a gap.
    pub predictions: Vec<Option<Prediction>>,
    pub cycles: Vec<Cycle>,
    pub fits: Option<Fits>,
}

/// Shows `series` to a new model, which adapts to `horizon`, and calls `then` after each row.
pub fn follow(
    model: Model,
    upkeep: &Upkeep,
    series: &Series,
    horizon: u32,
    mut then: impl FnMut(Slot, &dyn Forecaster),
) -> Result<(Box<dyn Forecaster>, Option<Fits>), Untrained> {
    let (mut forecaster, mut coach) = (model.start(series.step()), Coach::new(model, upkeep));
    forecaster.focus(horizon);
    for (slot, row) in series.rows() {
        coach.attend(slot, &mut *forecaster);
        forecaster.observe(slot, &row);
        then(slot, &*forecaster);
    }
    let fits = coach.finish(&*forecaster)?;
    Ok((forecaster, fits))
}

impl Backtest {
    pub fn run(model: Model, upkeep: &Upkeep, series: &Series, horizon: u32) -> Result<Self, Untrained> {
        let mut predictions = vec![None; series.len()];
        let (forecaster, fits) = follow(model, upkeep, series, horizon, |slot, forecaster| {
            predictions[slot as usize] = forecaster.predict(&[horizon]).map(|ahead| prediction(&ahead[0]));
        })?;
        Ok(Self { model, horizon, predictions, cycles: forecaster.cycles(), fits })
    }

    /// Side by side, on all cores. No model's result depends on another's, or on the number of cores.
    pub fn run_all(
        models: &[Model],
        upkeep: &Upkeep,
        series: &Series,
        horizon: u32,
        finished: impl Fn() + Sync,
    ) -> Result<Vec<Self>, Untrained> {
        let run = |&model: &Model| Self::run(model, upkeep, series, horizon).inspect(|_| finished());
        models.par_iter().with_max_len(1).map(run).collect::<Vec<_>>().into_iter().collect()
    }

    /// Each forecast made from slot `from` on that has an outcome, with it.
    pub(crate) fn outcomes(&self, series: &Series, from: usize) -> Vec<(Prediction, f64)> {
        let outcome = |slot: usize| self.predictions[slot].zip(series.get(slot + self.horizon as usize));
        (from..self.predictions.len()).filter_map(outcome).collect()
    }
}
