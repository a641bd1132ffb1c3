use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use foresail_series::{Slot, Step};
use serde::{Deserialize, Serialize};

use crate::Quantiles;
use crate::auto::Auto;

/// A model of one stream. It must be deterministic, and its state must stay bounded.
pub trait Forecaster: Send + Sync {
    /// Takes the row measured at `slot`: the demand, then any further columns. Slots that are skipped
    /// are gaps. A slot that is not later than the last, or a value that cannot be a demand, is ignored.
    fn observe(&mut self, slot: Slot, row: &[f64]);

    /// The demand at each of `horizons`, in steps after the last row. `None` before the first row.
    fn predict(&self, horizons: &[u32]) -> Option<Vec<Quantiles>>;

    /// Names the horizon that matters most, for a model that adapts as it runs.
    fn focus(&mut self, _horizon: u32) {}

    /// The repetitions that help the forecast, strongest first.
    fn cycles(&self) -> Vec<Cycle> {
        Vec::new()
    }

    /// Everything learned so far, for [`Model::restore`].
    fn save(&self) -> Vec<u8>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cycle {
    pub period: Duration,
    /// From 0 to 1: how well the cycle's earlier rounds foretell the demand.
    pub strength: f64,
}

#[derive(Debug, thiserror::Error)]
#[error("the forecaster's saved state is damaged")]
pub struct BadState;

/// The models that can be asked for by name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    #[default]
    Auto,
}

impl Model {
    pub const ALL: &[Self] = &[Self::Auto];

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
        }
    }

    pub fn start(self, step: Step) -> Box<dyn Forecaster> {
        match self {
            Self::Auto => Box::new(Auto::new(step)),
        }
    }

    pub fn restore(self, state: &[u8]) -> Result<Box<dyn Forecaster>, BadState> {
        match self {
            Self::Auto => Ok(Box::new(Auto::restore(state)?)),
        }
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Model {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|model| model.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|model| model.name()).collect();
            format!("there is no model {name:?}; choose from {}", names.join(", "))
        })
    }
}
