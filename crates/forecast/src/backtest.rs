//! Rolling forecasts over a series, each made from the past alone, and their scores.

use foresail_series::Series;
use foresail_series::stats::pinball;
use serde::Serialize;

use crate::{Cycle, Forecaster, Model, Quantiles};

/// The levels that users are shown.
pub const LEVELS: [f64; 3] = [0.5, 0.9, 0.99];

/// A forecast at each of [`LEVELS`].
pub type Prediction = [f64; 3];

pub fn prediction(quantiles: &Quantiles) -> Prediction {
    LEVELS.map(|level| quantiles.at(level))
}

pub struct Backtest {
    pub horizon: u32,
    /// For each slot, the forecast made there for `horizon` steps later. `None` in a gap.
    pub predictions: Vec<Option<Prediction>>,
    pub cycles: Vec<Cycle>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scores {
    pub forecasts: usize,
    pub mae: f64,
    pub last_value_mae: f64,
    pub rmse: f64,
    /// The mean over [`LEVELS`].
    pub pinball: f64,
    /// The share of outcomes at or below each of [`LEVELS`].
    pub coverage: [f64; 3],
}

/// A model that has seen all of `series`, and adapted to `horizon` on the way.
pub fn fitted(model: Model, series: &Series, horizon: u32) -> Box<dyn Forecaster> {
    let mut forecaster = model.start(series.step());
    forecaster.focus(horizon);
    series.measured().for_each(|(slot, value)| forecaster.observe(slot, &[value]));
    forecaster
}

impl Backtest {
    pub fn run(model: Model, series: &Series, horizon: u32) -> Self {
        let mut forecaster = model.start(series.step());
        forecaster.focus(horizon);
        let predict = |(slot, value): (i64, Option<f64>)| {
            forecaster.observe(slot, &[value?]);
            forecaster.predict(&[horizon])?.first().map(prediction)
        };
        let predictions = (0..).zip(series.iter()).map(predict).collect();
        Self { horizon, predictions, cycles: forecaster.cycles() }
    }

    /// Scores the forecasts made from slot `from` on. `None` if none of them has an outcome.
    pub fn score(&self, series: &Series, from: usize) -> Option<Scores> {
        let (mut count, mut sums, mut covered) = (0, [0.0; 4], [0.0; 3]);
        for (slot, prediction) in self.predictions.iter().enumerate().skip(from) {
            let outcome = series.get(slot + self.horizon as usize);
            let (Some(prediction), Some(last), Some(actual)) = (prediction, series.get(slot), outcome) else {
                continue;
            };
            let loss = LEVELS
                .iter()
                .zip(prediction)
                .map(|(&level, &value)| pinball(level, value, actual))
                .sum::<f64>();
            let miss = actual - prediction[0];
            let terms = [miss.abs(), (actual - last).abs(), miss * miss, loss / LEVELS.len() as f64];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            covered.iter_mut().zip(prediction).for_each(|(sum, &value)| *sum += f64::from(actual <= value));
            count += 1;
        }
        let [mae, last_value_mae, square, pinball] = sums.map(|sum| sum / count as f64);
        let coverage = covered.map(|sum| sum / count as f64);
        (count > 0).then(|| Scores {
            forecasts: count,
            mae,
            last_value_mae,
            rmse: square.sqrt(),
            pinball,
            coverage,
        })
    }
}
