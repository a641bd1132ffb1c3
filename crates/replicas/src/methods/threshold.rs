//! `lstm`: the forecast over a threshold, applied if it differs much from the last count.

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::decision::filled_by;
use crate::{Reason, Settings};

/// The paper gives no figure, so this is the HPA's.
const TOLERANCE: f64 = 0.1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Threshold {
    held: u32,
}

impl Threshold {
    pub(super) fn plan(&mut self, peak: f64, capacity: f64, settings: &Settings) -> Plan {
        let threshold = settings.threshold;
        let (wanted, held) = (peak / (threshold * capacity), f64::from(self.held));
        if (wanted - held).abs() > TOLERANCE * held || peak > held * capacity {
            self.held = filled_by(wanted);
        }
        Plan::exactly(self.held, Reason::OverThreshold { ahead: settings.ahead(), peak, threshold })
    }
}
