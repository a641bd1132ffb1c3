//! Robusta KRR's simple strategy, as if its advice were applied to each new pod.

use std::collections::VecDeque;

use crate::{MIB, Run};

const HISTORY: f64 = 336.0 * 3600.0;
const STEP: f64 = 75.0;
const LEAST_POINTS: f64 = 100.0;
const BUFFER: f64 = 1.15;
const FLOOR: f64 = 100.0 * MIB;

/// For each earlier run: when it ended, its peak, and its points.
#[derive(Clone, Debug, Default)]
pub struct Krr(VecDeque<(f64, f64, f64)>);

impl Krr {
    /// Takes `run` up to its sample `last`, which came at the time `ended`.
    pub fn learn(&mut self, run: &Run, last: usize, ended: f64) {
        let peak = run.samples[..=last].iter().map(|sample| sample.memory).fold(0.0, f64::max);
        self.0.push_back((ended, peak, (run.age(last) / STEP).floor() + 1.0));
        while self.0.pop_front_if(|run| run.0 < ended - HISTORY).is_some() {}
    }

    /// The request and limit. `None` with too few points.
    pub fn recommendation(&self) -> Option<f64> {
        let peak = self.0.iter().map(|run| run.1).fold(0.0, f64::max);
        (self.0.iter().map(|run| run.2).sum::<f64>() >= LEAST_POINTS)
            .then(|| ((BUFFER * peak / MIB).ceil() * MIB).max(FLOOR))
    }
}
