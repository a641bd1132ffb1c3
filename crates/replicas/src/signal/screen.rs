//! Keeps glitches out of what is learned. A counter reset faked by deduplication, for one, reads as
//! thousands of times the true rate for as long as the query's window.

use std::time::Duration;

use foresail_series::duration::WEEK;
use foresail_series::{Slot, Step};
use serde::{Deserialize, Serialize};

/// A value this many times the peak is doubted. Real flash crowds are mostly smaller.
const LEAP: f64 = 10.0;
/// The longest common `rate` window. What lasts longer is real.
const QUARANTINE: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Screen {
    /// The highest value believed, fading over weeks.
    peak: f64,
    doubted_since: Option<Slot>,
}

impl Screen {
    /// Returns the peak that `value` dwarfs, if it is doubted.
    pub fn doubt(&mut self, slot: Slot, value: f64, step: Step) -> Option<f64> {
        if self.peak > 0.0 && value > LEAP * self.peak {
            let since = *self.doubted_since.get_or_insert(slot);
            if step.times(slot.abs_diff(since)) < QUARANTINE {
                return Some(self.peak);
            }
        } else if self.doubted_since.is_some() {
            // A short leap that keeps coming back is the workload's nature, and is believed in the end.
            self.peak *= LEAP;
        }
        self.believe(value, step);
        None
    }

    pub fn believe(&mut self, value: f64, step: Step) {
        self.doubted_since = None;
        self.peak = value.max(self.peak * (1.0 - step.per(WEEK).recip()));
    }
}
