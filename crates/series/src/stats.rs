//! Small statistics for streams and samples.

use serde::{Deserialize, Serialize};

/// A plain mean until `memory` values have arrived, and exponentially weighted from then on.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RunningMean {
    mean: f64,
    count: f64,
}

impl RunningMean {
    pub fn add(&mut self, value: f64, memory: f64) {
        self.count = (self.count + 1.0).min(memory.max(1.0));
        self.mean += (value - self.mean) / self.count;
    }

    /// Zero before the first value.
    pub fn get(self) -> f64 {
        self.mean
    }

    /// How many values the mean rests on, up to its memory.
    pub fn count(self) -> f64 {
        self.count
    }
}

/// The nearest-rank quantile. Reorders `values`; `None` if there are none.
pub fn quantile(values: &mut [f64], level: f64) -> Option<f64> {
    let rank = ((values.len() as f64 * level) as usize).min(values.len().checked_sub(1)?);
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// The loss that the true quantile at `level` minimises.
pub fn pinball(level: f64, forecast: f64, actual: f64) -> f64 {
    let miss = actual - forecast;
    f64::max(level * miss, (level - 1.0) * miss)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_running_mean_is_exact_at_first_and_forgets_later() {
        let mut mean = RunningMean::default();
        [2.0, 4.0, 6.0].into_iter().for_each(|value| mean.add(value, 4.0));
        assert_eq!(mean.get(), 4.0);
        (0..100).for_each(|_| mean.add(10.0, 4.0));
        assert!((mean.get() - 10.0).abs() < 1e-9);
    }

    #[test]
    fn quantiles_cover_both_ends() {
        let values = &mut [5.0, 1.0, 3.0];
        assert_eq!([0.0, 0.5, 1.0].map(|level| quantile(values, level)), [1.0, 3.0, 5.0].map(Some));
        assert_eq!(quantile(&mut [], 0.5), None);
    }

    #[test]
    fn a_high_quantile_pays_more_for_being_low() {
        assert_eq!(pinball(0.75, 10.0, 14.0), 3.0);
        assert_eq!(pinball(0.75, 14.0, 10.0), 1.0);
    }
}
