//! Trains a scheduler on replays.

use std::sync::Arc;

use foresail_learn::dqn::Dqn;
use foresail_learn::ppo::{Head, Ppo, Settings};

use super::environment::{DISCOUNT, Replayed};
use super::model::{Origin, WIDTH};
use super::{Algorithm, Model, Parts};
use crate::Objective;
use crate::replay::{BadScenario, Setting};

const ENVIRONMENTS: usize = 8;
/// The scenarios that episodes are drawn from.
const SCENARIOS: u64 = 32;
/// The paper's, but for what it does not give: the widths, the minibatch and the epochs.
const PPO: Settings = Settings {
    actor_width: WIDTH,
    critic_width: 32,
    steps: Recipe::ROUND / ENVIRONMENTS,
    minibatch: 128,
    epochs: 3,
    discount: DISCOUNT as f32,
    ..Settings::DEFAULT
};

#[derive(Clone, Debug)]
pub struct Recipe {
    pub algorithm: Algorithm,
    pub parts: Parts,
    /// `None` to learn for all weights.
    pub objective: Option<Objective>,
    pub steps: usize,
    pub seed: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum CannotTrain {
    #[error(transparent)]
    Scenario(#[from] BadScenario),
    #[error("no task ever has two targets to choose from")]
    NoChoice,
    #[error("training takes at most {} targets; the weights then serve any number", Recipe::MAX_TARGETS)]
    TooManyTargets,
    #[error("the training diverged")]
    Diverged,
}

impl Recipe {
    /// The steps between updates.
    pub const ROUND: usize = 2048;
    pub const MAX_TARGETS: usize = 64;

    pub fn rounds(&self) -> usize {
        self.steps.div_ceil(Self::ROUND)
    }

    /// `report` is given each round's mean reward.
    pub fn train(&self, setting: &Setting, mut report: impl FnMut(f32)) -> Result<Model, CannotTrain> {
        let targets = setting.platform.targets.len();
        if targets > Self::MAX_TARGETS {
            return Err(CannotTrain::TooManyTargets);
        }
        // Far from the seeds that a backtest counts up from.
        let seeds = (0..if setting.is_random() { SCENARIOS } else { 1 })
            .map(|index| !self.seed.wrapping_mul(SCENARIOS) ^ index);
        let scenarios =
            seeds.map(|seed| setting.scenario(seed).map(Arc::new)).collect::<Result<Vec<_>, _>>()?;
        let environments =
            (0..ENVIRONMENTS).map(|_| Replayed::new(&scenarios, self.parts.clone(), self.objective));
        let environments = environments.collect::<Option<Vec<_>>>().ok_or(CannotTrain::NoChoice)?;
        let network = match self.algorithm {
            Algorithm::Ppo => {
                let mut ppo = Ppo::new(environments, Head::Rows(targets), PPO, self.seed);
                (0..self.rounds()).for_each(|_| report(ppo.round().mean_reward));
                ppo.actor().clone()
            }
            Algorithm::Dqn => {
                let mut dqn = Dqn::new(environments, Model::layers(), self.seed);
                let rounds = self.rounds();
                (0..rounds).for_each(|round| report(dqn.round(Self::ROUND, round as f32 / rounds as f32)));
                dqn.network().clone()
            }
        };
        let origin = Origin {
            algorithm: self.algorithm,
            parts: self.parts.clone(),
            steps: self.rounds() * Self::ROUND,
            seed: self.seed,
        };
        network
            .parameters()
            .iter()
            .all(|value| value.is_finite())
            .then_some(Model { origin, network })
            .ok_or(CannotTrain::Diverged)
    }
}
