//! How a live forecast is doing, beside the guess that nothing will change.

use std::collections::VecDeque;

use foresail_series::Slot;
use foresail_series::stats::RunningMean;
use serde::{Deserialize, Serialize};

/// In forecasts scored: a record long enough to quote, and one short enough to show a change.
const MEMORIES: [f64; 2] = [2048.0, 32.0];
/// A forecast drifts when it is this many times as wrong as the last value, and by a share of the
/// demand that matters. The second test keeps a flat series, which the last value gets exactly, quiet.
const DRIFT_FACTOR: f64 = 2.0;
const DRIFT_FLOOR: f64 = 0.15;

/// Mean absolute errors, as shares of the mean demand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Errors {
    pub forecast: f64,
    pub last_value: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Accuracy {
    /// When each forecast falls due, the forecast, and the value when it was made.
    pending: VecDeque<(Slot, f64, f64)>,
    /// For each memory: the forecast's error, the last value's, and the demand.
    records: [[RunningMean; 3]; 2],
}

impl Accuracy {
    pub fn expect(&mut self, due: Slot, forecast: f64, last_value: f64) {
        self.pending.push_back((due, forecast, last_value));
    }

    pub fn observe(&mut self, slot: Slot, value: f64) {
        while let Some((due, forecast, last_value)) = self.pending.pop_front_if(|(due, ..)| *due <= slot) {
            if due == slot {
                let terms = [(forecast - value).abs(), (last_value - value).abs(), value];
                for (record, memory) in self.records.iter_mut().zip(MEMORIES) {
                    record.iter_mut().zip(terms).for_each(|(mean, term)| mean.add(term, memory));
                }
            }
        }
    }

    /// `None` until there has been some demand to be wrong about.
    pub fn errors(&self) -> Option<Errors> {
        shares(self.records[0], self.records[0][2].get())
    }

    /// The recent errors, if they say that the forecast no longer describes the workload.
    pub fn drift(&self) -> Option<Errors> {
        let [long, recent] = self.records;
        let errors = shares(recent, recent[2].get().max(long[2].get()))?;
        let drifting = errors.forecast > DRIFT_FACTOR * errors.last_value + DRIFT_FLOOR;
        (drifting && recent[0].count() >= MEMORIES[1]).then_some(errors)
    }
}

fn shares([forecast, last_value, _]: [RunningMean; 3], demand: f64) -> Option<Errors> {
    (demand > 0.0)
        .then(|| Errors { forecast: forecast.get() / demand, last_value: last_value.get() / demand })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_starts_when_the_forecast_goes_wrong_and_ends_when_it_recovers() {
        let (mut accuracy, mut slots) = (Accuracy::default(), 0..);
        let mut run = |steps: usize, forecast: f64| {
            for slot in slots.by_ref().take(steps) {
                accuracy.observe(slot, 100.0);
                accuracy.expect(slot + 2, forecast, 100.0);
            }
            (accuracy.errors(), accuracy.drift())
        };
        assert_eq!(run(100, 105.0), (Some(Errors { forecast: 0.05, last_value: 0.0 }), None));
        assert!(run(20, 40.0).1.is_some());
        assert!(run(60, 100.0).1.is_none());
    }
}
