//! A linear correction to quantiles, learned online.
//!
//! Each quantile takes a gradient step on its pinball loss when an outcome arrives. A level that is
//! exceeded too often therefore rises until it is not, whatever the shared network believes.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Levels;
use crate::{Odds, Quantiles};

/// The correction fades over about a week of minutes, unless outcomes renew it.
const KEPT: f32 = 0.9999;
/// Levels this close in log-odds share what they learn.
const NEIGHBOURHOOD: f64 = 2.0;

/// How far an outcome's verdict on one level moves each level. On its own, a level that is exceeded
/// once in a thousand steps would learn mostly noise.
static SHARES: LazyLock<[Levels; Quantiles::COUNT]> = LazyLock::new(|| {
    let nearness = |a: f64, b: f64| (-(Odds::of(a).0 - Odds::of(b).0).abs() / NEIGHBOURHOOD).exp();
    Quantiles::LEVELS.map(|from| {
        let share = |to: f64| {
            nearness(from, to) / Quantiles::LEVELS.iter().map(|&other| nearness(other, to)).sum::<f64>()
        };
        Quantiles::LEVELS.map(|to| (share(to) / (from * (1.0 - from)).powf(0.25)) as f32)
    })
});

/// For each input, its weight in each of `N` groups of neighbouring levels. With inputs of unit length, no
/// outcome moves a forecast by much more than the rate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Correction<const N: usize>(Vec<f32>);

impl<const N: usize> Correction<N> {
    const GROUP: usize = Quantiles::COUNT / N;

    pub fn apply(&self, inputs: &[f32], forecast: Levels, relevance: f32) -> Levels {
        let mut shifts = [0.0; N];
        for (weights, input) in self.0.as_chunks::<N>().0.iter().zip(inputs) {
            shifts.iter_mut().zip(weights).for_each(|(shift, weight)| *shift += input * weight);
        }
        std::array::from_fn(|level| forecast[level] + relevance * shifts[level / Self::GROUP])
    }

    pub fn learn(&mut self, inputs: &[f32], uncorrected: Levels, outcome: f32, rate: f32) {
        let mut pulls = [0.0; N];
        for ((level, forecast), shares) in
            Quantiles::LEVELS.iter().zip(self.apply(inputs, uncorrected, 1.0)).zip(&*SHARES)
        {
            let slope = rate * (*level as f32 - f32::from(outcome <= forecast)) / Self::GROUP as f32;
            shares.iter().enumerate().for_each(|(to, share)| pulls[to / Self::GROUP] += slope * share);
        }
        self.0.resize(N * inputs.len(), 0.0);
        for (weights, input) in self.0.as_chunks_mut::<N>().0.iter_mut().zip(inputs) {
            weights.iter_mut().zip(pulls).for_each(|(weight, pull)| *weight = KEPT * *weight + pull * input);
        }
    }
}

/// Each input's running mean and variance. Centring keeps the steps from all pointing one way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Norms {
    moments: Vec<[f32; 2]>,
    count: u16,
}

impl Norms {
    const MEMORY: u16 = 2048;
    /// Standardised values are whole numbers of this, so that those awaiting an outcome take a byte each.
    const UNIT: f32 = 1.0 / 16.0;

    pub fn add(&mut self, values: &[f32]) {
        self.count = (self.count + 1).min(Self::MEMORY);
        self.moments.resize(values.len(), [0.0; 2]);
        let share = f32::from(self.count).recip();
        for ([mean, variance], value) in self.moments.iter_mut().zip(values) {
            *mean += share * (value - *mean);
            *variance += share * ((value - *mean).powi(2) - *variance);
        }
    }

    pub fn centred(&self, values: &[f32]) -> Vec<f32> {
        unit_length(values.iter().zip(&self.moments).map(|(value, [mean, _])| value - mean).collect(), 0.1)
    }

    pub fn standardised(&self, values: &[f32]) -> Vec<i8> {
        let standard =
            |(value, [mean, variance]): (&f32, &[f32; 2])| (value - mean) / (variance + 0.05).sqrt();
        values.iter().zip(&self.moments).map(|pair| (standard(pair) / Self::UNIT) as i8).collect()
    }

    pub fn expanded(standardised: &[i8]) -> Vec<f32> {
        unit_length(standardised.iter().map(|&value| Self::UNIT * f32::from(value)).collect(), 10.0)
    }
}

/// Shorter if their squares are small beside `softening`.
fn unit_length(mut values: Vec<f32>, softening: f32) -> Vec<f32> {
    let length = (values.iter().map(|value| value * value).sum::<f32>() + softening).sqrt();
    values.iter_mut().for_each(|value| *value /= length);
    values
}
