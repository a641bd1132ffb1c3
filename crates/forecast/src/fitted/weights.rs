//! A fitted model, and its file.

use foresail_learn::{BadWeights, Network, Pass, WeightFile};
use foresail_series::{Slot, Step};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::design::Design;
use super::drift::Miss;
use super::examples::Scaling;
use crate::Model;
use crate::point::{Past, horizons};

#[derive(Debug, thiserror::Error)]
pub enum BadModel {
    #[error(transparent)]
    File(#[from] BadWeights),
    #[error("the weight file is not a forecaster's, or its settings are damaged: {0}")]
    Settings(String),
    #[error("the weights are for {have}, not for {want}")]
    Misfit { have: String, want: String },
}

impl BadModel {
    /// Whether a later release may have written the file.
    pub fn is_newer(&self) -> bool {
        matches!(self, Self::File(BadWeights::Version(_)))
    }
}

/// What a file carries beside the parameters.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Settings {
    pub model: Model,
    #[serde(rename = "stepSeconds")]
    pub step: Step,
    pub scaling: Scaling,
    /// The newest slot of the lesson that made them, and its length.
    pub through: Slot,
    pub rows: usize,
    pub usual_miss: Miss,
}

#[derive(Clone)]
pub struct Weights {
    pub(super) settings: Settings,
    pub(super) design: Design,
    pub(super) network: Network,
}

impl Weights {
    /// Above the largest model, which is a little over 2 MiB.
    pub const MAX_BYTES: u64 = 16 << 20;
    /// The demand, and further inputs.
    pub const MAX_COLUMNS: usize = 16;

    pub fn model(&self) -> Model {
        self.settings.model
    }

    /// When the data that they were made from ends, if its slots counted from the Unix epoch.
    pub fn data_until(&self) -> Timestamp {
        let seconds = self.settings.through.saturating_mul(self.settings.step.seconds());
        Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX)
    }

    /// The furthest horizon that they forecast. Beyond it, that forecast stands.
    pub fn reach(&self) -> u32 {
        horizons::ALL[self.outputs() - 1]
    }

    pub(super) fn outputs(&self) -> usize {
        self.settings.scaling.outputs.len()
    }

    pub(super) fn check(&self, model: Model, step: Step, columns: usize) -> Result<(), BadModel> {
        let name = |(model, step, columns): (Model, Step, usize)| match columns {
            2.. if model != Model::TeTcn => format!("{model} at steps of {step} with {columns} columns"),
            _ => format!("{model} at steps of {step}"),
        };
        let (have, want) =
            ((self.model(), self.settings.step, self.settings.scaling.inputs.len()), (model, step, columns));
        if have == want { Ok(()) } else { Err(BadModel::Misfit { have: name(have), want: name(want) }) }
    }

    /// For each of `origins`, the demand at each horizon.
    pub(super) fn forecasts(&self, past: &Past, origins: &[usize], pass: &mut Pass) -> Vec<f64> {
        let (scaling, mut inputs) =
            (&self.settings.scaling, Vec::with_capacity(origins.len() * self.network.inputs()));
        origins.iter().for_each(|&origin| scaling.describe(self.design, past, origin, &mut inputs));
        let outputs = self.network.forward(&inputs, pass).chunks_exact(self.outputs());
        origins
            .iter()
            .zip(outputs)
            .flat_map(|(&origin, outputs)| scaling.forecasts(past, origin, outputs))
            .collect()
    }

    pub fn to_file(&self) -> Vec<u8> {
        self.network.to_file(&serde_json::to_string(&self.settings).expect("the settings are plain data"))
    }

    pub fn from_file(bytes: &[u8]) -> Result<Self, BadModel> {
        let (file, bad) = (WeightFile::open(bytes)?, |cause: &str| BadModel::Settings(cause.to_owned()));
        let settings: Settings =
            serde_json::from_slice(file.settings()).map_err(|error| bad(&error.to_string()))?;
        let design = Design::of(settings.model).ok_or_else(|| bad("its model has no weights"))?;
        let Scaling { inputs, outputs } = &settings.scaling;
        let sound = (1..=Self::MAX_COLUMNS).contains(&inputs.len())
            && (horizons::FEWEST..=horizons::ALL.len()).contains(&outputs.len())
            && inputs.iter().chain(outputs).all(|&scale| scale.is_finite() && scale > 0.0);
        if !sound {
            return Err(bad("its scaling is out of range"));
        }
        Ok(Self { network: file.fill(design.network(inputs.len(), outputs.len()))?, design, settings })
    }
}
