//! Keeps a model's weights up in a replay, where a lesson takes no time.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use foresail_series::Slot;
use serde::Serialize;

use super::{BadModel, CannotFit, Trainee, Weights};
use crate::{Forecaster, Model};

#[derive(Clone)]
pub enum Upkeep {
    /// As the operator does it, with this schedule.
    Retrain(Duration),
    /// One fit, on what comes before this slot.
    FitOnce(Slot),
    /// These, throughout.
    Given(Arc<Weights>),
}

impl Upkeep {
    pub const DEFAULT: Self = Self::Retrain(Trainee::DEFAULT_RETRAINING);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fits {
    pub lessons: u32,
    pub swaps: u32,
    /// The first slot forecast with weights. Before it, the last value stands in.
    pub first_step: Slot,
    pub drifting_steps: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum Untrained {
    #[error("{0} could not be fitted")]
    Fit(Model, #[source] CannotFit),
    #[error(transparent)]
    Given(#[from] BadModel),
}

pub struct Coach<'a> {
    model: Model,
    upkeep: &'a Upkeep,
    fits: Fits,
    failure: Option<Untrained>,
}

impl<'a> Coach<'a> {
    pub fn new(model: Model, upkeep: &'a Upkeep) -> Self {
        Self { model, upkeep, fits: Fits::default(), failure: None }
    }

    /// To be called before `slot` is observed.
    pub fn attend(&mut self, slot: Slot, forecaster: &mut dyn Forecaster) {
        let Some(trainee) = forecaster.trainee_mut() else { return };
        self.fits.drifting_steps += usize::from(trainee.drift().is_some());
        let untrained = trainee.weights().is_none();
        if untrained {
            self.fits.first_step = slot;
        }
        let due = match self.upkeep {
            Upkeep::Retrain(every) => trainee.due(*every).is_some(),
            Upkeep::FitOnce(at) => {
                slot >= *at && self.fits.lessons == 0 && trainee.samples().0 >= trainee.samples().1
            }
            Upkeep::Given(weights) => {
                if untrained && trainee.samples().0 > 0 && self.failure.is_none() {
                    self.failure = trainee.adopt(weights.clone()).err().map(Untrained::from);
                }
                false
            }
        };
        if due {
            self.fits.lessons += 1;
            match trainee.lesson().run(|_| ControlFlow::Continue(())) {
                Ok(verdict) => self.fits.swaps += u32::from(trainee.conclude(&verdict)),
                Err(error) => self.failure = Some(Untrained::Fit(self.model, error)),
            }
        }
    }

    /// `None` for a model that has no weights. It is an error if one that needs them never got any.
    pub fn finish(self, forecaster: &dyn Forecaster) -> Result<Option<Fits>, Untrained> {
        let Some(trainee) = forecaster.trainee() else { return Ok(None) };
        let (have, need) = trainee.samples();
        let too_short = Untrained::Fit(self.model, CannotFit::TooShort { have, need: need.max(have + 1) });
        trainee.weights().map(|_| Some(self.fits)).ok_or(self.failure.unwrap_or(too_short))
    }
}
