//! Notices when fitted weights miss by far more than they did when they were checked.

use std::collections::VecDeque;

use foresail_series::Slot;
use foresail_series::stats::RunningMean;
use serde::{Deserialize, Serialize};

/// The place of the horizon that is watched, five steps, which all weights have.
pub const WATCHED: usize = 4;
/// The memory in steps, and the factor, are the paper's.
const MEMORY: f64 = 288.0;
const FACTOR: f64 = 1.5;
const ENOUGH: f64 = MEMORY / 4.0;
/// A miss below this share of the demand is nothing to act on, however it has grown.
const LEAST_SHARE: f64 = 0.02;

/// The mean absolute error and the mean demand, over the same steps.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Miss {
    pub error: f64,
    pub demand: f64,
}

impl Miss {
    fn share(self) -> f64 {
        self.error / self.demand.max(self.error).max(f64::MIN_POSITIVE)
    }

    /// No better than either, in size and as a share.
    pub fn worse(self, other: Self) -> Self {
        let (error, share) = (self.error.max(other.error), self.share().max(other.share()));
        Self { error, demand: error / share.max(f64::MIN_POSITIVE) }
    }
}

/// Errors as shares of the demand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Drift {
    pub recent: f64,
    pub usual: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Detector {
    pub usual: Miss,
    pending: VecDeque<(Slot, f64)>,
    error: RunningMean,
    demand: RunningMean,
}

impl Detector {
    pub fn new(usual: Miss) -> Self {
        Self { usual, ..Self::default() }
    }

    pub fn observe(&mut self, slot: Slot, value: f64, forecasts: &[f64]) {
        while let Some((due, forecast)) = self.pending.pop_front_if(|(due, _)| *due <= slot) {
            if due == slot {
                self.error.add((value - forecast).abs(), MEMORY);
                self.demand.add(value, MEMORY);
            }
        }
        self.pending.push_back((slot + WATCHED as i64 + 1, forecasts[WATCHED]));
    }

    /// Takes the recent error for the usual one, for a model that had no validation.
    pub fn settle(&mut self) {
        self.usual = self.recent();
    }

    fn recent(&self) -> Miss {
        Miss { error: self.error.get(), demand: self.demand.get() }
    }

    /// The error must have grown both in size and as a share: one does so every day, the other every night.
    pub fn drift(&self) -> Option<Drift> {
        let recent = self.recent();
        let grown = recent.error > FACTOR * self.usual.error
            && recent.share() > (FACTOR * self.usual.share()).max(LEAST_SHARE);
        (grown && self.error.count() >= ENOUGH)
            .then(|| Drift { recent: recent.share(), usual: self.usual.share() })
    }
}
