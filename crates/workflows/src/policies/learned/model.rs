//! A trained scheduler, and its file.

use std::sync::{Arc, LazyLock};

use foresail_learn::layers::Activation;
use foresail_learn::{BadWeights, Network, WeightFile, nets};
use serde::{Deserialize, Serialize};

use super::state::FEATURES;

pub(super) const WIDTH: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum BadModel {
    #[error(transparent)]
    File(#[from] BadWeights),
    #[error("the weight file is not a scheduler's, or its settings are damaged")]
    Settings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    Ppo,
    Dqn,
}

/// What can be left out of SAMC-DRL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    Forecast,
    /// The weights move with utilisation.
    AdaptiveWeights,
    /// A potential is added to the reward.
    Shaping,
    /// The queue is in order of upward rank, and not first come, first served.
    RankOrder,
    /// A forecast that has been missing is scaled down.
    Gating,
    /// Spot prices, price changes and egress are seen and paid. Without it, every core costs the same.
    CostModel,
}

impl Part {
    pub const ALL: [(&str, Self); 6] = [
        ("forecast", Self::Forecast),
        ("adaptive-weights", Self::AdaptiveWeights),
        ("shaping", Self::Shaping),
        ("rank-order", Self::RankOrder),
        ("gating", Self::Gating),
        ("cost-model", Self::CostModel),
    ];
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parts {
    pub without: Vec<Part>,
}

impl Parts {
    pub fn has(&self, part: Part) -> bool {
        !self.without.contains(&part)
    }
}

/// What a file carries beside the parameters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Origin {
    pub algorithm: Algorithm,
    #[serde(flatten)]
    pub parts: Parts,
    pub steps: usize,
    pub seed: u64,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub(super) origin: Origin,
    pub(super) network: Network,
}

impl Model {
    fn built_in(bytes: &[u8]) -> Arc<Self> {
        Arc::new(Self::from_file(bytes).expect("the built-in weights fit"))
    }

    pub fn samc() -> Arc<Self> {
        static MODEL: LazyLock<Arc<Model>> =
            LazyLock::new(|| Model::built_in(include_bytes!("../../../weights/samc.safetensors")));
        MODEL.clone()
    }

    pub fn dqn() -> Arc<Self> {
        Self::built_in(include_bytes!("../../../weights/dqn.safetensors"))
    }

    pub fn parts(&self) -> Parts {
        self.origin.parts.clone()
    }

    pub(super) fn layers() -> Network {
        nets::feed_forward(&[FEATURES, WIDTH, WIDTH, 1], Activation::Tanh)
    }

    pub fn to_file(&self) -> Vec<u8> {
        self.network.to_file(&serde_json::to_string(&self.origin).expect("the origin is plain data"))
    }

    pub fn from_file(bytes: &[u8]) -> Result<Self, BadModel> {
        let file = WeightFile::open(bytes)?;
        let origin = serde_json::from_slice(file.settings()).map_err(|_| BadModel::Settings)?;
        Ok(Self { origin, network: file.fill(Self::layers())? })
    }
}
