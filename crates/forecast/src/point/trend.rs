//! STL's trend with a period of one day, from the past alone.
//!
//! STL over a whole series lets each value see later ones. Here the last week is decomposed anew each
//! half hour, and only its newest trend value is used, so training sees what service will.

use std::collections::VecDeque;

use foresail_series::Step;
use foresail_series::duration::{DAY, HOUR};
use serde::{Deserialize, Serialize};
use stlrs::Stl;

const DAYS: usize = 7;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trend {
    bucket_steps: usize,
    /// In buckets.
    period: usize,
    means: VecDeque<f64>,
    /// The sum and count of the bucket being filled.
    filling: (f64, usize),
    last: f64,
    trend: Option<f64>,
}

impl Trend {
    pub fn new(step: Step) -> Self {
        let bucket_steps = step.covering(HOUR / 2) as usize;
        let period = ((step.per(DAY) / bucket_steps as f64).round() as usize).max(2);
        Self { bucket_steps, period, means: VecDeque::new(), filling: (0.0, 0), last: 0.0, trend: None }
    }

    pub fn forget(&mut self) {
        (self.means, self.filling, self.trend) = (VecDeque::new(), (0.0, 0), None);
    }

    /// The trend after `value`, which follows `missed` steps without one.
    pub fn push(&mut self, missed: usize, value: f64) -> f64 {
        let mut stale = false;
        for value in std::iter::repeat_n(self.last, missed).chain([value]) {
            self.filling = (self.filling.0 + value, self.filling.1 + 1);
            if self.filling.1 == self.bucket_steps {
                self.means.push_back(std::mem::take(&mut self.filling).0 / self.bucket_steps as f64);
                stale = true;
            }
        }
        self.last = value;
        if stale {
            self.means.drain(..self.means.len().saturating_sub(DAYS * self.period));
            let means = self.means.make_contiguous();
            // STL needs two days. Until then, a day's mean is nearly as free of the cycle.
            let day = &means[means.len().saturating_sub(self.period)..];
            let decomposed = Stl::params().seasonal_length(DAYS).fit(means, self.period).ok();
            let newest = decomposed.and_then(|parts| parts.trend().last().copied());
            self.trend = Some(newest.unwrap_or(day.iter().sum::<f64>() / day.len() as f64));
        }
        self.trend.unwrap_or(value).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_growth_and_not_the_daily_cycle() {
        let mut trend = Trend::new(Step::from_secs(300));
        for slot in 0..288 * 9 {
            let (line, phase) =
                (500.0 + 0.1 * f64::from(slot), std::f64::consts::TAU * f64::from(slot) / 288.0);
            let found = trend.push(0, line + 300.0 * phase.sin());
            assert!(slot < 288 * 4 || (found - line).abs() < 15.0, "{found} for {line}");
        }
    }
}
