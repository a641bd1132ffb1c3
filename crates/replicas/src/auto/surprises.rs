//! One surprise is an accident, and two are a pattern.
//!
//! After a single unannounced surge, the only way to be ready for another is to keep its replicas for
//! good. So the margin above an ordinary forecast is bounded by the second largest surprise on record.

use std::collections::VecDeque;

use foresail_forecast::Quantiles;
use foresail_series::Slot;
use foresail_series::duration::WEEK;
use serde::{Deserialize, Serialize};

use crate::Settings;

/// Demand above this quantile of its forecast is a surprise.
const ORDINARY: f64 = 0.9;
/// The next surprise may well be larger than the last.
const ALLOWANCE: f64 = 3.0;
/// Surprises within this many leads of each other are one.
const LULL: i64 = 2;
const MEMORY_WEEKS: f64 = 4.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Surprises {
    /// When each forecast falls due, and its ordinary level.
    pending: VecDeque<(Slot, f64)>,
    /// The latest surprise: its last slot and its size. It may still be growing.
    latest: (Slot, f64),
    /// The sizes of the two largest before that, fading.
    earlier: [f64; 2],
}

impl Surprises {
    pub fn expect(&mut self, due: Slot, forecast: &Quantiles) {
        self.pending.push_back((due, forecast.at(ORDINARY)));
    }

    pub fn observe(&mut self, slot: Slot, demand: f64, settings: &Settings) {
        let kept = 1.0 - (MEMORY_WEEKS * settings.step.per(WEEK)).max(1.0).recip();
        self.earlier = self.earlier.map(|size| kept * size);
        while let Some((due, ordinary)) = self.pending.pop_front_if(|(due, _)| *due <= slot) {
            if due == slot && demand > ordinary {
                if slot - self.latest.0 > LULL * i64::from(settings.lead()) {
                    (self.earlier, self.latest.1) = (self.largest(), 0.0);
                }
                self.latest = (slot, self.latest.1.max(demand - ordinary));
            }
        }
    }

    pub fn bound(&self, forecast: &Quantiles) -> Quantiles {
        forecast.at_most(forecast.at(ORDINARY) + ALLOWANCE * self.largest()[1])
    }

    fn largest(&self) -> [f64; 2] {
        let ([first, second], (_, latest)) = (self.earlier, self.latest);
        [first.max(latest), second.max(first.min(latest))]
    }
}
