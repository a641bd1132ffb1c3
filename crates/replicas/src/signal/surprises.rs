//! One surprise is an accident, and two are a pattern.
//!
//! After an unannounced surge, the only way to be ready for another is to keep its replicas for good.
//! So the margin above an ordinary forecast is bounded by a size of surprise that has been seen on
//! two separate occasions.

use std::collections::VecDeque;
use std::time::Duration;

use foresail_forecast::Quantiles;
use foresail_series::Slot;
use serde::{Deserialize, Serialize};

use crate::Settings;

/// Demand above this quantile of its forecast is a surprise.
const ORDINARY: f64 = 0.9;
/// The next surprise may well be larger than the last. With less room, rare bursts go unserved.
const ALLOWANCE: f64 = 3.0;
/// An incident and its aftershocks within this time are one occasion.
const OCCASION: Duration = Duration::from_secs(12 * 3600);
const MEMORY: Duration = Duration::from_secs(28 * 86_400);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Surprises {
    /// When each forecast falls due, and its ordinary level.
    pending: VecDeque<(Slot, f64)>,
    steps: u32,
    /// The slot and the fading size of the two largest surprises on separate occasions, largest first.
    largest: Vec<(Slot, f64)>,
}

impl Surprises {
    pub fn expect(&mut self, due: Slot, forecast: &Quantiles) {
        self.pending.push_back((due, forecast.at(ORDINARY)));
    }

    pub fn observe(&mut self, slot: Slot, demand: f64, settings: &Settings) {
        self.steps = self.steps.saturating_add(1);
        let kept = 1.0 - settings.step.per(MEMORY).max(100.0).recip();
        self.largest.iter_mut().for_each(|(_, size)| *size *= kept);
        while let Some((due, ordinary)) = self.pending.pop_front_if(|(due, _)| *due <= slot) {
            if due == slot && demand > ordinary {
                self.note(slot, demand - ordinary, settings);
            }
        }
    }

    /// A young record has shorter occasions, so that it can learn within its first hours.
    fn note(&mut self, slot: Slot, size: f64, settings: &Settings) {
        let occasion = (self.steps / 16).min(settings.step.covering(OCCASION)).max(2 * settings.lead());
        match self.largest.iter_mut().find(|(at, _)| slot - *at <= occasion.into()) {
            Some(same) if size > same.1 => *same = (slot, size),
            Some(_) => {}
            None => self.largest.push((slot, size)),
        }
        self.largest.sort_by(|a, b| b.1.total_cmp(&a.1));
        self.largest.truncate(2);
    }

    pub fn bound(&self, forecast: &Quantiles) -> Quantiles {
        let recurring = self.largest.get(1).map_or(0.0, |(_, size)| *size);
        forecast.at_most(forecast.at(ORDINARY) + ALLOWANCE * recurring)
    }
}
