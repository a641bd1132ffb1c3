//! One fit: train on the older rows, stop by the next ones, and be judged on the newest.

use std::ops::ControlFlow;
use std::sync::Arc;

use foresail_learn::{Adam, Pass, clip, least_squares};
use foresail_series::duration::DAY;
use foresail_series::{Series, Step};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

use super::design::Design;
use super::drift::{Miss, WATCHED};
use super::examples::Scaling;
use super::weights::{Settings, Weights};
use crate::Model;
use crate::point::{Past, horizons};

const BATCH: usize = 64;
/// A short history gets fewer batches, down to a quarter.
const MOST_EPOCHS: usize = 40;
/// The validation loss is checked this often in a full run, which ends after so many checks with no gain.
const CHECKS: usize = 20;
const PATIENCE: usize = 6;
/// The two newest parts each take this share, as in the paper. They stop at half a day or at so many
/// examples, whichever is more, since what they hold back is also what a drifting model most needs.
const HELD_SHARE: f64 = 0.15;
const HELD_EXAMPLES: usize = 288;
/// A loss is taken on at most so many examples, evenly spread, and least squares on so many.
const MOST_SCORED: usize = 1024;
const MOST_SOLVED: usize = 20_000;
/// This many times the loss at the start, or the last value's.
const DIVERGED: f64 = 100.0;
/// First weights are refused if their loss is this many times the last value's, and more than a trifle.
const USELESS: (f64, f64) = (3.0, 0.1);

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CannotFit {
    #[error("{0} has no weights to fit")]
    NoWeights(Model),
    #[error("the history is too short to train on: it has {have} usable samples, and {need} are needed")]
    TooShort { have: usize, need: usize },
    #[error(
        "the demand is constant in the part of the history that is trained on, so there is nothing to learn"
    )]
    Constant,
    #[error("the loss diverged in training, at a learning rate of {0}")]
    Diverged(f32),
    #[error("the new weights are far worse than the last value on the newest samples")]
    Useless,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub batches: usize,
    /// It may stop early.
    pub most_batches: usize,
    /// The best on the validation part so far.
    pub loss: f64,
}

/// Losses are mean squared errors on the newest part, which nothing was fitted to, over all horizons.
/// On their scale the last value has one, in the part trained on.
#[derive(Clone)]
pub struct Verdict {
    pub candidate: Arc<Weights>,
    pub loss: f64,
    pub last_value_loss: f64,
    pub incumbent_loss: Option<f64>,
    /// The examples for training, for validation, and held out.
    pub examples: [usize; 3],
    pub(super) incumbent_miss: Option<Miss>,
}

impl Verdict {
    pub fn is_better(&self) -> bool {
        self.incumbent_loss.is_none_or(|incumbent| self.loss < incumbent)
    }
}

pub struct Lesson {
    pub rate: f32,
    pub seed: u64,
    pub(super) model: Model,
    pub(super) step: Step,
    pub(super) past: Past,
    pub(super) outputs: usize,
    /// The weights to beat. They are also the start, if they have as many outputs.
    pub(super) incumbent: Option<Arc<Weights>>,
    /// Weights from elsewhere, which are judged in place of any training.
    pub(super) offer: Option<Arc<Weights>>,
}

/// At most `most` of `origins`, evenly spread.
fn spread(origins: &[usize], most: usize) -> Vec<usize> {
    let count = origins.len().min(most);
    (0..count).map(|index| origins[index * origins.len() / count]).collect()
}

impl Lesson {
    pub const RATE: f32 = 1e-3;
    pub const SEED: u64 = 1;

    /// On all of `series`, for forecasts that matter most `focus` steps ahead.
    pub fn new(model: Model, series: &Series, focus: u32) -> Result<Self, CannotFit> {
        let step = series.step();
        let mut past = Design::of(model).ok_or(CannotFit::NoWeights(model))?.past(Series::MAX_SLOTS, step);
        let first = series.time(0).as_second().div_euclid(step.seconds());
        series.rows().for_each(|(slot, row)| past.push(first + slot, &row));
        let outputs = horizons::serving(focus);
        Ok(Self {
            rate: Self::RATE,
            seed: Self::SEED,
            model,
            step,
            past: past.screened(),
            outputs,
            incumbent: None,
            offer: None,
        })
    }

    /// Names the weights to start from and to beat. The new ones reach at least as far.
    pub fn set_incumbent(&mut self, incumbent: Arc<Weights>) -> Result<(), super::BadModel> {
        incumbent.check(self.model, self.step, self.past.width())?;
        self.outputs = self.outputs.max(incumbent.outputs());
        self.incumbent = Some(incumbent);
        Ok(())
    }

    /// The fewest samples that a model with so many outputs is fitted on.
    pub(super) fn least_samples(outputs: usize) -> usize {
        240 + 8 * horizons::ALL[outputs - 1] as usize
    }

    /// The rows that examples end at, for each part. No example's outcome lies in a later part.
    fn split(&self) -> Result<[Vec<usize>; 3], CannotFit> {
        let (past, reach) = (&self.past, horizons::ALL[self.outputs - 1] as usize);
        let usable = |&row: &usize| past.is_measured(row) && past.is_measured(row + reach);
        let mut training: Vec<usize> = (0..past.len()).filter(usable).collect();
        let (have, need) = ((training.len() + reach).min(past.len()), Self::least_samples(self.outputs));
        if have < need {
            return Err(CannotFit::TooShort { have, need });
        }
        let longest = HELD_EXAMPLES.max(self.step.covering(DAY / 2) as usize);
        let held = ((HELD_SHARE * training.len() as f64) as usize).min(longest);
        let [judged, validation] = [(); 2].map(|()| {
            let part = training.split_off(training.len() - held);
            training.retain(|row| row + reach <= part[0]);
            part
        });
        Ok([training, validation, judged])
    }

    /// `report` may end the training early.
    pub fn run(&self, report: impl FnMut(Progress) -> ControlFlow<()>) -> Result<Verdict, CannotFit> {
        let design = Design::of(self.model).ok_or(CannotFit::NoWeights(self.model))?;
        let parts = self.split()?;
        let scored = parts.each_ref().map(|origins| spread(origins, MOST_SCORED));
        if let Some(offer) = &self.offer {
            return self.judge(offer.clone(), &parts, &scored[2]);
        }
        let scaling =
            Scaling::measure(design, &self.past, &parts[0], self.outputs).ok_or(CannotFit::Constant)?;
        let (model, step, through, rows) = (self.model, self.step, self.past.newest(), self.past.len());
        let rng = &mut ChaCha8Rng::seed_from_u64(self.seed ^ through as u64);
        let fresh = Weights {
            settings: Settings { model, step, scaling, through, rows, usual_miss: Miss::default() },
            design,
            network: design.network(self.past.width(), self.outputs).randomised(rng),
        };
        let mut weights = match design.batches {
            0 => self.solve(fresh, &parts[0])?,
            _ => self.descend(fresh, parts[0].clone(), &scored[1], rng, report)?,
        };

        let misses = scored.each_ref().map(|origins| self.score(Some(&weights), &weights, origins).1);
        weights.settings.usual_miss = misses[0].worse(misses[1]).worse(misses[2]);
        self.judge(Arc::new(weights), &parts, &scored[2])
    }

    fn judge(
        &self,
        candidate: Arc<Weights>,
        parts: &[Vec<usize>; 3],
        held: &[usize],
    ) -> Result<Verdict, CannotFit> {
        let [loss, last_value_loss] =
            [Some(&*candidate), None].map(|weights| self.score(weights, &candidate, held).0);
        let incumbent =
            self.incumbent.as_ref().map(|incumbent| self.score(Some(incumbent), &candidate, held));
        if incumbent.is_none() && loss > USELESS.0 * last_value_loss + USELESS.1 {
            return Err(CannotFit::Useless);
        }
        Ok(Verdict {
            candidate,
            loss,
            last_value_loss,
            incumbent_loss: incumbent.map(|(loss, _)| loss),
            incumbent_miss: incumbent.map(|(_, miss)| miss),
            examples: parts.each_ref().map(Vec::len),
        })
    }

    fn examples(&self, weights: &Weights, origins: &[usize]) -> (Vec<f32>, Vec<f32>) {
        let (scaling, mut inputs, mut targets) = (&weights.settings.scaling, Vec::new(), Vec::new());
        for &origin in origins {
            scaling.describe(weights.design, &self.past, origin, &mut inputs);
            targets.extend(scaling.targets(&self.past, origin));
        }
        (inputs, targets)
    }

    fn solve(&self, mut weights: Weights, training: &[usize]) -> Result<Weights, CannotFit> {
        let origins = spread(training, MOST_SOLVED);
        let (inputs, targets) = self.examples(&weights, &origins);
        let solution = least_squares(&inputs, &targets, origins.len()).ok_or(CannotFit::Constant)?;
        weights.network.parameters_mut().copy_from_slice(&solution);
        Ok(weights)
    }

    /// Adam on the squared error, at a rate that falls to zero. Returns the best weights checked.
    fn descend(
        &self,
        mut weights: Weights,
        mut training: Vec<usize>,
        validation: &[usize],
        rng: &mut ChaCha8Rng,
        mut report: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Weights, CannotFit> {
        let mut most_batches =
            (MOST_EPOCHS * training.len() / BATCH).clamp(weights.design.batches / 4, weights.design.batches);
        if let Some(incumbent) =
            self.incumbent.as_ref().filter(|incumbent| incumbent.outputs() == self.outputs)
        {
            weights.network = incumbent.network.clone();
            most_batches /= 2;
        }
        let (mut adam, pass) = (Adam::new(weights.network.parameters().len(), 0.0), &mut Pass::default());
        let start = self.score(Some(&weights), &weights, validation).0;
        let (mut best, mut loss, mut worst, mut idle_checks) = (weights.clone(), start, start, 0);
        for batches in 1..=most_batches {
            let (inputs, mut slopes) = self.examples(&weights, training.partial_shuffle(rng, BATCH).0);
            let outputs = weights.network.forward_in_training(&inputs, pass, rng);
            let share = 2.0 / slopes.len() as f32;
            slopes.iter_mut().zip(outputs).for_each(|(target, output)| *target = share * (output - *target));
            let gradient = weights.network.backward(&inputs, pass, &mut slopes);
            clip(gradient, 1.0);
            let left = 1.0 - (batches - 1) as f32 / most_batches as f32;
            adam.step(weights.network.parameters_mut(), gradient, self.rate * (2.0 * left).min(1.0));

            if (most_batches - batches).is_multiple_of(most_batches.div_ceil(CHECKS)) {
                let checked = self.score(Some(&weights), &weights, validation).0;
                let finite = weights.network.parameters().iter().all(|value| value.is_finite());
                if !finite || checked > DIVERGED * start.max(1.0) {
                    return Err(CannotFit::Diverged(self.rate));
                }
                (worst, idle_checks) = (worst.max(checked), idle_checks + 1);
                if checked < loss {
                    (best, loss, idle_checks) = (weights.clone(), checked, 0);
                }
            }
            if report(Progress { batches, most_batches, loss }).is_break() || idle_checks == PATIENCE {
                break;
            }
        }
        // Too high a rate can also leave dead units, and a loss that is finite but never falls.
        if loss == start && worst > 2.0 * start.max(1.0) {
            Err(CannotFit::Diverged(self.rate))
        } else {
            Ok(best)
        }
    }

    /// The loss and the miss of `weights`, or of the last value, on the scale and horizons of `measure`.
    fn score(&self, weights: Option<&Weights>, measure: &Weights, origins: &[usize]) -> (f64, Miss) {
        let (past, pass, count) = (&self.past, &mut Pass::default(), origins.len() as f64);
        let forecast = |origins: &[usize]| match weights {
            Some(weights) => weights.forecasts(past, origins, pass),
            None => origins.iter().map(|&origin| past.demand(origin)).collect(),
        };
        let forecasts: Vec<f64> = origins.chunks(BATCH).flat_map(forecast).collect();
        let (mut loss, mut miss) = (0.0, Miss::default());
        for (origin, forecasts) in origins.iter().zip(forecasts.chunks(forecasts.len() / origins.len())) {
            for (index, &scale) in measure.settings.scaling.outputs.iter().enumerate() {
                let actual = past.demand(origin + horizons::ALL[index] as usize);
                let error = actual - forecasts[index.min(forecasts.len() - 1)];
                loss += (error / f64::from(scale)).powi(2) / (count * measure.outputs() as f64);
                if index == WATCHED {
                    miss = Miss {
                        error: miss.error + error.abs() / count,
                        demand: miss.demand + actual / count,
                    };
                }
            }
        }
        (loss, miss)
    }
}
