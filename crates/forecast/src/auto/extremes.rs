//! How high the demand gets, how fast, and how often it bursts.

use foresail_series::Slot;
use foresail_series::stats::{RunningMean, quantile};
use serde::{Deserialize, Serialize};

use super::features::Features;
use super::history::History;
use super::motion::STRIDE;

const WINDOWS: [usize; 3] = [256, 1536, 16_384];
const VALUE_LEVELS: [f64; 5] = [0.1, 0.5, 0.9, 0.99, 1.0];
const RISE_LEVELS: [f64; 4] = [0.9, 0.99, 0.998, 1.0];
const PEAK_LEVELS: [f64; 4] = [0.5, 0.9, 0.99, 1.0];
/// A window is measured again once this share of it is new. Its maxima are always current.
const STALE_SHARE: i64 = 16;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Extremes {
    windows: [Window; 3],
    /// Quantiles of the quarter-hour peaks of the last four weeks.
    peaks: [f32; 4],
    /// The last slot of the latest burst, and its first.
    burst: (Slot, Slot),
    /// The logarithm of the quiet time before each burst, and its square.
    quiet: [RunningMean; 2],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Window {
    values: [f32; 5],
    rises: [f32; 4],
    due: Slot,
}

fn quantiles<const N: usize>(values: impl IntoIterator<Item = f32>, levels: [f64; N]) -> [f32; N] {
    let mut known: Vec<f64> = values.into_iter().filter(|value| !value.is_nan()).map(f64::from).collect();
    levels.map(|level| quantile(&mut known, level).unwrap_or_default() as f32)
}

impl Extremes {
    pub const FEATURES: usize = 36;

    pub fn push(&mut self, history: &History, value: f32, rise: f32) {
        let now = history.now();
        if now >= self.windows[2].due {
            self.peaks = quantiles(history.bucket_peaks(), PEAK_LEVELS);
        }
        for (window, length) in self.windows.iter_mut().zip(WINDOWS) {
            if now >= window.due {
                let steps = history.steps(length);
                window.rises =
                    quantiles(steps.windows(STRIDE + 1).map(|run| run[STRIDE] - run[0]), RISE_LEVELS);
                window.values = quantiles(steps, VALUE_LEVELS);
                window.due = now + now.min(length as i64) / STALE_SHARE;
            }
            window.values[4] = window.values[4].max(value);
            window.rises[3] = window.rises[3].max(rise);
        }
        let [ordinary, _, rare, _] = self.windows[2].rises;
        if rise > f32::max(0.4 * rare, 2.0 * ordinary) {
            let quiet = now - self.burst.0;
            if quiet > STRIDE as i64 {
                let log = (quiet as f64).ln();
                self.quiet[0].add(log, 24.0);
                self.quiet[1].add(log * log, 24.0);
                self.burst.1 = now;
            }
            self.burst.0 = now;
        }
    }

    pub fn peak(&self) -> f32 {
        self.windows[2].values[4].max(self.peaks[3])
    }

    pub fn describe(&self, now: Slot, features: &mut Features) {
        for window in &self.windows {
            features.levels(window.values);
            features.changes(window.rises);
        }
        features.levels(self.peaks);
        let [usual, square] = self.quiet.map(RunningMean::get);
        let spread = (square - usual * usual).max(0.0).sqrt();
        let overdue = ((now - self.burst.0 + 1) as f64).ln() - usual;
        features.counts([(now - self.burst.0) as f32, (now - self.burst.1) as f32]);
        features.plain([usual / 3.0, spread, (overdue / (spread + 0.2)).asinh()].map(|value| value as f32));
    }
}
