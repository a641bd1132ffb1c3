//! Where the demand has just been, and how it tends to move.

use foresail_series::stats::{RunningMean, quantile};
use serde::{Deserialize, Serialize};

use super::features::{Features, Scale};
use super::season::base;

const RECENT: usize = 64;
/// Rises and mean reversion are measured over this many steps.
pub const STRIDE: usize = 4;

const LEVEL_MEMORIES: [f64; 7] = [4.0, 8.0, 16.0, 64.0, 256.0, 1024.0, 8192.0];
const JUMP_MEMORIES: [f64; 5] = [4.0, 16.0, 64.0, 256.0, 2048.0];
const RISE_MEMORIES: [f64; 3] = [64.0, 512.0, 8192.0];
const LAGS: [usize; 7] = [1, 2, 3, 4, 8, 16, 48];
/// How far back each of the pulls on the demand looks: from momentum to mean reversion.
const PULLS: [usize; 5] = [1, 2, 6, 16, 56];
const HABIT_MEMORY: f64 = 1024.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Motion {
    /// The last observations, newest first. Gaps are closed up.
    recent: Vec<f32>,
    levels: [RunningMean; 7],
    /// The size of the change from one step to the next, and its square.
    jumps: [[RunningMean; 2]; 5],
    /// The squares and fourth powers of rises, which weigh the rare large ones, and the squares of falls.
    rises: [[RunningMean; 3]; 3],
    /// The typical change over each of `LAGS`.
    variogram: [RunningMean; 7],
    pulls: [RunningMean; 5],
}

impl Motion {
    pub const FEATURES: usize = 60;

    pub fn is_whole(&self) -> bool {
        self.recent.is_empty() || self.recent.len() == RECENT
    }

    /// Newest first.
    pub fn recent(&self) -> &[f32] {
        &self.recent
    }

    /// Returns how far `value` rose over the last few steps.
    pub fn push(&mut self, value: f32) -> f32 {
        self.recent.resize(RECENT, value);
        self.recent.rotate_right(1);
        self.recent[0] = value;
        let recent = &self.recent;

        let jump = f64::from(value - recent[1]).abs();
        let earlier = base([recent[STRIDE], recent[STRIDE + 1], recent[STRIDE + 2]]);
        let (rise, fall) = (f64::from(value - earlier).max(0.0), f64::from(earlier - value).max(0.0));
        self.levels
            .iter_mut()
            .zip(LEVEL_MEMORIES)
            .for_each(|(level, memory)| level.add(value.into(), memory));
        for ([size, square], memory) in self.jumps.iter_mut().zip(JUMP_MEMORIES) {
            size.add(jump, memory);
            square.add(jump * jump, memory);
        }
        for ([square, fourth, falls], memory) in self.rises.iter_mut().zip(RISE_MEMORIES) {
            square.add(rise.powi(2), memory);
            fourth.add(rise.powi(4), memory);
            falls.add(fall.powi(2), memory);
        }

        let scale = self.scale();
        for (typical, lag) in self.variogram.iter_mut().zip(LAGS) {
            typical.add(scale.change(value - recent[lag]).abs().into(), HABIT_MEMORY);
        }
        let moved = scale.change(value - earlier);
        for (pull, span) in self.pulls.iter_mut().zip(PULLS) {
            let anchor = recent[STRIDE..][..span].iter().sum::<f32>() / span as f32;
            pull.add((moved * scale.change(anchor - earlier)).into(), HABIT_MEMORY);
        }
        rise as f32
    }

    /// The spread is mostly the recent one. Its floor keeps a flat stretch from magnifying nothing.
    pub fn scale(&self) -> Scale {
        let centre = base([self.recent[0], self.recent[1], self.recent[2]]);
        let jump = |index: usize| self.jumps[index][0].get();
        let floor =
            0.001 * (f64::from(centre) + self.levels[6].get()) + 0.01 * self.rises[2][1].get().powf(0.25);
        Scale { centre, spread: (0.4 * jump(1) + 0.4 * jump(2) + 0.2 * jump(4) + floor).max(1e-12) as f32 }
    }

    pub fn describe(&self, features: &mut Features) {
        let means = |means: &[RunningMean]| means.iter().map(|mean| mean.get() as f32).collect::<Vec<_>>();
        features.levels(self.recent[..12].iter().copied());
        features.levels(means(&self.levels));
        features.levels([0.0]);
        for span in [8, 24, RECENT] {
            let window = &mut self.recent[..span].iter().map(|&value| f64::from(value)).collect::<Vec<_>>();
            features.levels([0.0, 0.5, 1.0].map(|level| quantile(window, level).unwrap_or_default() as f32));
        }
        for [size, square] in self.jumps {
            features.changes([size.get(), square.get().sqrt()].map(|value| 2.0 * value as f32));
        }
        for [square, fourth, falls] in self.rises {
            features
                .changes([square.get(), fourth.get().sqrt(), falls.get()].map(|value| value.sqrt() as f32));
        }
        features.plain(means(&self.variogram));
        features.plain(means(&self.pulls));
    }
}
