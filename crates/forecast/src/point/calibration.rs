//! Quantiles of one horizon's misses: a fading histogram of them, each divided by the size of those
//! just before it. So the quantiles follow the volatility at once, and keep the shape of a long record.

use std::collections::VecDeque;

use foresail_series::Slot;
use foresail_series::stats::RunningMean;
use serde::{Deserialize, Serialize};

use crate::{Odds, Quantiles};

/// The bins are even in `asinh`, out to about 1,500 usual misses each way.
const BINS: usize = 192;
const BINS_PER_UNIT: f64 = 12.0;
/// In misses: the record, the volatility, and what that returns to.
const MEMORY: f32 = 5000.0;
const SIZE_MEMORIES: [f64; 2] = [20.0, 1000.0];
const RECENT_SHARE: f64 = 0.85;
/// A logistic distribution counts for this many misses, so that a short record has tails.
const PRIOR: f32 = 10.0;
/// The end of an idle spell is thousands of usual misses, which must not be expected of busy times too.
const MOST_OVER_LARGEST: f64 = 1.25;
/// Forecasts that await their outcome, at most. A long horizon is tried less often than every step.
const PENDING: u32 = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Calibration {
    /// When each forecast falls due, the forecast, and the usual miss when it was made.
    pending: VecDeque<(Slot, f64, f64)>,
    sizes: [RunningMean; 2],
    counts: Vec<f32>,
    /// The largest miss, fading like the record.
    largest: f64,
}

/// The miss, in usual misses, at which a bin begins.
fn edge(bin: f64) -> f64 {
    ((bin - BINS as f64 / 2.0) / BINS_PER_UNIT).sinh()
}

impl Default for Calibration {
    fn default() -> Self {
        let above = |bin: usize| Odds(edge(bin as f64)).tail() as f32;
        let counts = (0..BINS).map(|bin| PRIOR * (above(bin) - above(bin + 1))).collect();
        Self { pending: VecDeque::new(), sizes: Default::default(), counts, largest: 0.0 }
    }
}

impl Calibration {
    /// A start for a further horizon.
    pub fn fork(&self) -> Self {
        Self { pending: VecDeque::new(), ..self.clone() }
    }

    fn usual(&self) -> f64 {
        RECENT_SHARE * self.sizes[0].get() + (1.0 - RECENT_SHARE) * self.sizes[1].get()
    }

    pub fn expect(&mut self, slot: Slot, horizon: u32, forecast: f64) {
        let due = slot + i64::from(horizon);
        if self.pending.back().is_none_or(|last| due >= last.0 + i64::from(horizon.div_ceil(PENDING))) {
            self.pending.push_back((due, forecast, self.usual()));
        }
    }

    pub fn observe(&mut self, slot: Slot, value: f64) {
        while let Some((due, forecast, usual)) = self.pending.pop_front_if(|(due, ..)| *due <= slot) {
            if due == slot {
                self.count(value - forecast, usual);
            }
        }
    }

    fn count(&mut self, miss: f64, usual: f64) {
        self.sizes.iter_mut().zip(SIZE_MEMORIES).for_each(|(size, memory)| size.add(miss.abs(), memory));
        self.largest = miss.abs().max(self.largest * f64::from(1.0 - 1.0 / MEMORY));
        if usual > 0.0 {
            // The floor keeps an unused bin from fading into subnormal numbers.
            self.counts.iter_mut().for_each(|count| *count = (*count * (1.0 - 1.0 / MEMORY)).max(1e-12));
            let bin = (miss / usual).asinh() * BINS_PER_UNIT + BINS as f64 / 2.0;
            self.counts[(bin as usize).min(BINS - 1)] += 1.0;
        }
    }

    /// The outcome less the forecast, at each of [`Quantiles::LEVELS`].
    pub fn misses(&self) -> [f64; Quantiles::COUNT] {
        let count = |bin: usize| f64::from(self.counts[bin]);
        let (total, mut bin, mut below) = ((0..BINS).map(count).sum::<f64>(), 0, 0.0);
        Quantiles::LEVELS.map(|level| {
            while bin + 1 < BINS && below + count(bin) < level * total {
                (below, bin) = (below + count(bin), bin + 1);
            }
            let miss = self.usual() * edge(bin as f64 + (level * total - below) / count(bin));
            miss.clamp(-MOST_OVER_LARGEST * self.largest, MOST_OVER_LARGEST * self.largest)
        })
    }
}
