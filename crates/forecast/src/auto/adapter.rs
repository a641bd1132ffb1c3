//! Online calibration: a linear correction to the network's last layer, learned for one workload.
//!
//! Each quantile takes a gradient step on its pinball loss when an outcome arrives. A level that is
//! exceeded too often therefore rises until it is not, whatever the shared network believes.

use std::collections::VecDeque;
use std::sync::LazyLock;

use foresail_series::Slot;
use serde::{Deserialize, Serialize};

use super::HIDDEN;
use super::features::Scale;
use crate::{Odds, Quantiles};

const COUNT: usize = Quantiles::COUNT;
/// The hidden layer and a constant.
const INPUTS: usize = HIDDEN + 1;
/// Forecasts that await their outcome, at most. A long horizon is tried less often than every step.
const PENDING: u32 = 8;
const RATE: f64 = 0.02;
/// The correction fades over about a week of minutes, unless outcomes renew it.
const KEPT: f32 = 0.9999;
/// The constant input is small beside the rest, because a shift of all forecasts is seldom the cure.
const CONSTANT: f32 = 0.15;
/// Levels this close in log-odds share what they learn.
const NEIGHBOURHOOD: f64 = 2.0;

/// How far an outcome's verdict on one level moves each level. On its own, a level that is exceeded
/// once in a thousand steps would learn mostly noise.
static SHARES: LazyLock<[[f32; COUNT]; COUNT]> = LazyLock::new(|| {
    let nearness = |a: f64, b: f64| (-(Odds::of(a).0 - Odds::of(b).0).abs() / NEIGHBOURHOOD).exp();
    Quantiles::LEVELS.map(|from| {
        let rate = RATE / (from * (1.0 - from)).powf(0.25);
        let share = |to: f64| {
            nearness(from, to) / Quantiles::LEVELS.iter().map(|&other| nearness(other, to)).sum::<f64>()
        };
        Quantiles::LEVELS.map(|to| (rate * share(to)) as f32)
    })
});

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adapter {
    horizon: u32,
    /// For each input, its weight in each quantile.
    weights: Vec<[f32; COUNT]>,
    /// The running mean of each hidden unit. Centring keeps the steps from all pointing one way.
    means: Vec<f32>,
    trials: u32,
    pending: VecDeque<Trial>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Trial {
    due: Slot,
    scale: Scale,
    inputs: Vec<f32>,
    outputs: [f32; COUNT],
}

impl Default for Adapter {
    fn default() -> Self {
        let (weights, means) = (vec![[0.0; COUNT]; INPUTS], vec![0.0; HIDDEN]);
        Self { horizon: 1, weights, means, trials: 0, pending: VecDeque::new() }
    }
}

impl Adapter {
    pub fn is_whole(&self) -> bool {
        self.weights.len() == INPUTS && self.means.len() == HIDDEN && self.horizon > 0
    }

    pub fn focus(&mut self, horizon: u32) {
        self.horizon = horizon.max(1);
    }

    /// The horizon to forecast from `slot`, if a trial is due.
    pub fn next_trial(&self, slot: Slot) -> Option<u32> {
        let spacing = i64::from(self.horizon.div_ceil(PENDING));
        let due = |last: &Trial| slot + i64::from(self.horizon) >= last.due + spacing;
        self.pending.back().is_none_or(due).then_some(self.horizon)
    }

    pub fn expect(
        &mut self,
        slot: Slot,
        horizon: u32,
        scale: Scale,
        hidden: &[f32; HIDDEN],
        outputs: &[f32; COUNT],
    ) {
        self.trials = self.trials.saturating_add(1);
        let share = 1.0 / self.trials.min(2048) as f32;
        self.means.iter_mut().zip(hidden).for_each(|(mean, value)| *mean += share * (value - *mean));
        let inputs = self.inputs(hidden).to_vec();
        self.pending.push_back(Trial { due: slot + i64::from(horizon), scale, inputs, outputs: *outputs });
    }

    pub fn learn(&mut self, slot: Slot, value: f32) {
        while let Some(trial) = self.pending.pop_front_if(|trial| trial.due <= slot) {
            if trial.due == slot {
                self.step(&trial, trial.scale.level(value));
            }
        }
    }

    fn step(&mut self, trial: &Trial, outcome: f32) {
        let forecast = self.corrected(&trial.inputs, &trial.outputs, 1.0);
        let mut pulls = [0.0; COUNT];
        for ((level, forecast), shares) in Quantiles::LEVELS.iter().zip(forecast).zip(&*SHARES) {
            let slope = *level as f32 - f32::from(outcome <= forecast);
            pulls.iter_mut().zip(shares).for_each(|(pull, share)| *pull += slope * share);
        }
        for (weights, input) in self.weights.iter_mut().zip(&trial.inputs) {
            weights.iter_mut().zip(pulls).for_each(|(weight, pull)| *weight = KEPT * *weight + pull * input);
        }
    }

    /// What was learned for one horizon says less about those far from it.
    pub fn correct(&self, horizon: u32, hidden: &[f32; HIDDEN], outputs: &[f32; COUNT]) -> [f32; COUNT] {
        let relevance = horizon.min(self.horizon) as f32 / horizon.max(self.horizon) as f32;
        self.corrected(&self.inputs(hidden), outputs, relevance.sqrt())
    }

    fn corrected(&self, inputs: &[f32], outputs: &[f32; COUNT], relevance: f32) -> [f32; COUNT] {
        let mut forecast = *outputs;
        for (weights, input) in self.weights.iter().zip(inputs) {
            forecast.iter_mut().zip(weights).for_each(|(value, weight)| *value += relevance * input * weight);
        }
        forecast
    }

    /// Of unit length, so that no single outcome moves a forecast by more than the rate.
    fn inputs(&self, hidden: &[f32; HIDDEN]) -> [f32; INPUTS] {
        let mut inputs = [0.0; INPUTS];
        inputs
            .iter_mut()
            .zip(hidden.iter().zip(&self.means))
            .for_each(|(input, (value, mean))| *input = value - mean);
        let length = (inputs.iter().map(|input| input * input).sum::<f32>() + 0.1).sqrt();
        inputs.iter_mut().for_each(|input| *input /= length);
        inputs[HIDDEN] = CONSTANT;
        inputs
    }
}
