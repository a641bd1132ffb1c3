//! Weighs the experts, at each level, by their recent pinball loss on forecasts made before the outcome.

use serde::{Deserialize, Serialize};

use super::Levels;
use crate::Quantiles;

/// The network, the same with a correction from its inputs, and the autoregression.
pub const EXPERTS: usize = 3;
/// The network is right from the first minutes, and the others must earn their place.
const PRIORS: [f64; EXPERTS] = [1.0, 0.3, 0.3];
const KEPT: f64 = 1.0 - 1.0 / 3000.0;
/// How fast weight moves with the evidence, in standard errors.
const EAGERNESS: f64 = 0.5;

/// For each level and expert: how much loss a move towards it would have saved, and the square of that.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Blend([[[f64; 2]; EXPERTS]; Quantiles::COUNT]);

impl Blend {
    pub fn mix(&self, forecasts: &[Levels; EXPERTS]) -> Levels {
        std::array::from_fn(|level| {
            let (mut sum, mut total) = (0.0, 0.0);
            for ((prior, [saved, square]), forecast) in PRIORS.iter().zip(self.0[level]).zip(forecasts) {
                let weight = prior * (EAGERNESS * saved / (square.sqrt() + 1e-30)).exp();
                (sum, total) = (sum + weight * f64::from(forecast[level]), total + weight);
            }
            (sum / total) as f32
        })
    }

    pub fn learn(&mut self, forecasts: &[Levels; EXPERTS], mixed: &Levels, outcome: f32) {
        for (level, records) in self.0.iter_mut().enumerate() {
            let slope = Quantiles::LEVELS[level] - f64::from(outcome <= mixed[level]);
            for ([saved, square], forecast) in records.iter_mut().zip(forecasts) {
                let gain = slope * f64::from(forecast[level] - mixed[level]);
                (*saved, *square) = (KEPT * *saved + gain, KEPT * *square + gain * gain);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weight_moves_to_whichever_expert_has_lately_been_right() {
        let (mut blend, forecasts) =
            (Blend::default(), [100.0, 150.0, 40.0].map(|value| [value; Quantiles::COUNT]));
        for (outcome, steps) in [(150.0, 500), (40.0, 9000)] {
            for _ in 0..steps {
                blend.learn(&forecasts, &blend.mix(&forecasts), outcome);
            }
            let median = blend.mix(&forecasts)[Quantiles::MEDIAN];
            assert!((median - outcome).abs() < 1.0, "{median}");
        }
    }
}
