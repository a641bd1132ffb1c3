//! Everything that is known of one stream, and the row of inputs that it makes for a horizon.

use foresail_series::duration::{DAY, HOUR, WEEK};
use foresail_series::{Series, Slot, Step};
use serde::{Deserialize, Serialize};

use super::extremes::Extremes;
use super::features::{Features, Scale};
use super::history::History;
use super::motion::Motion;
use super::periods;
use super::season::Season;
use crate::Cycle;

/// Cycles up to two thirds of this many steps are sought step by step, and longer ones in the buckets.
const SEARCHED_STEPS: usize = 4096;
const SEASONS: usize = 5;
const HOURLY: usize = 0;
const SHORT: usize = 3;
const LONG: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Context {
    step: Step,
    /// The caller's slot of the first observation.
    origin: Option<Slot>,
    seen: u64,
    /// The steps missed just before the newest observation.
    missed: i64,
    history: History,
    motion: Motion,
    extremes: Extremes,
    /// The hour, the day, the week, and a short and a long cycle found in the data.
    seasons: [Season; SEASONS],
    search_due: Slot,
}

impl Context {
    pub const FEATURES: usize = Motion::FEATURES
        + Extremes::FEATURES
        + 2
        + SEASONS * Season::FEATURES
        + 2 * Season::LONG_RUN_FEATURES
        + 7
        + 2;

    pub fn new(step: Step) -> Self {
        let periods = [Some(HOUR), Some(DAY), Some(WEEK), None, None];
        Self {
            step,
            origin: None,
            seen: 0,
            missed: 0,
            history: History::new(step),
            motion: Motion::default(),
            extremes: Extremes::default(),
            seasons: periods.map(|period| Season::new(period.map(|period| step.per(period)))),
            search_due: 0,
        }
    }

    pub fn is_whole(&self) -> bool {
        self.history.is_whole() && self.motion.is_whole()
    }

    /// The caller's slot of the newest observation.
    pub fn now(&self) -> Option<Slot> {
        Some(self.origin? + self.history.now())
    }

    /// The highest demand that is remembered.
    pub fn peak(&self) -> f32 {
        self.extremes.peak()
    }

    /// The last values, newest first.
    pub fn recent(&self) -> &[f32] {
        self.motion.recent()
    }

    /// Returns whether the observation was new and usable.
    pub fn observe(&mut self, slot: Slot, value: f64) -> bool {
        if !Series::is_demand(value) || self.now().is_some_and(|now| slot <= now) {
            return false;
        }
        self.missed = self.now().map_or(0, |now| slot - now - 1);
        let (now, value) = (slot - *self.origin.get_or_insert(slot), value as f32);
        self.seen += 1;
        self.history.push(now, value);
        let rise = self.motion.push(value);
        self.extremes.push(&self.history, value, rise);
        let scale = self.motion.scale();
        self.seasons.iter_mut().for_each(|season| season.learn(&self.history, scale));
        if now >= self.search_due {
            self.search_cycles();
            self.search_due = now + (now / 16).clamp(4, 512);
        }
        true
    }

    fn search_cycles(&mut self) {
        let steps = self.history.steps(usize::MAX);
        let short =
            periods::find(&steps[steps.len().saturating_sub(SEARCHED_STEPS)..], self.seasons[SHORT].period());
        // With few rounds in the window a period is only roughly known.
        let rough = |period: f64| period > (SEARCHED_STEPS / periods::ROUNDS) as f64;
        self.seasons[SHORT].retune(short.map(|period| {
            if rough(period) { periods::refine(&steps, period, period / 100.0) } else { period }
        }));
        let bucket = self.history.bucket_slots() as f64;
        let current = self.seasons[LONG].period().map(|period| period / bucket);
        let long = periods::find(&self.history.bucket_means(), current).map(|period| period * bucket);
        self.seasons[LONG].retune(long.map(|period| periods::refine(&steps, period, bucket)));
    }

    pub fn cycles(&self) -> impl Iterator<Item = Cycle> {
        self.seasons.iter().filter_map(|season| {
            Some(Cycle {
                period: self.step.duration().mul_f64(season.period()?),
                strength: season.strength(&self.history),
            })
        })
    }

    /// Appends a row of inputs for each horizon. There must have been an observation.
    pub fn describe(&self, horizons: &[u32], rows: &mut Vec<f32>) -> Scale {
        let (scale, start) = (self.motion.scale(), rows.len());
        let features = &mut Features { scale, row: rows };
        self.motion.describe(features);
        self.extremes.describe(self.history.now(), features);
        features.counts([self.seen.min(1 << 15) as f32, self.missed as f32]);
        let shared = start..features.row.len();
        for (index, &horizon) in horizons.iter().enumerate() {
            if index > 0 {
                features.row.extend_from_within(shared.clone());
            }
            let horizon = horizon.max(1);
            self.seasons.iter().for_each(|season| season.describe(&self.history, horizon, features));
            for index in [HOURLY, SHORT] {
                self.seasons[index].describe_long_run(&self.history, horizon, features);
            }
            self.describe_time_of_day(horizon, features);
            features.plain([(horizon as f32).ln(), 2.0 / horizon as f32]);
        }
        debug_assert_eq!(rows.len() - start, horizons.len() * Self::FEATURES);
        scale
    }

    /// The half hour around the target on earlier days: a burst may keep to a time of day only loosely.
    fn describe_time_of_day(&self, horizon: u32, features: &mut Features) {
        let (day, half) = (self.step.per(DAY), self.history.bucket_slots() / 2);
        let first = (f64::from(horizon) / day).ceil() as i64;
        let (mut days, mut sums, mut highest) = (0.0, [0.0; 4], [0.0_f32; 2]);
        for back in first..first + 14 {
            let target = self.history.now() + i64::from(horizon) - (back as f64 * day) as i64;
            let (before, after) =
                (self.history.bucket(target - half), self.history.bucket(target + half + 1));
            if (before.0 + after.0).is_nan() {
                continue;
            }
            let (mean, peak) = ((before.0 + after.0) / 2.0, before.1.max(after.1));
            sums.iter_mut()
                .zip([mean, peak, peak - mean, after.0 - before.0])
                .for_each(|(sum, term)| *sum += term);
            highest = [highest[0].max(peak), highest[1].max(peak - mean)];
            days += 1.0;
        }
        let [mean, peak, excess, slope] = sums.map(|sum| sum / days);
        features.levels([mean, peak, if days > 0.0 { highest[0] } else { f32::NAN }]);
        features.changes([excess, slope, highest[1]]);
        features.counts([days]);
    }
}
