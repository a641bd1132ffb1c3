//! What happened next in the earlier rounds of a cycle, and how well that has foretold this round.

use foresail_series::Slot;
use foresail_series::stats::RunningMean;
use serde::{Deserialize, Serialize};

use super::features::{Features, Scale};
use super::history::History;
use super::periods::ROUNDS;

/// A cycle's skill is measured this many steps ahead: far enough to show a change, near enough to matter.
const TRIAL_HORIZON: i64 = 3;
const ENOUGH_ROUNDS: usize = 4;
/// A job that runs only one hour in ten shows over this many rounds.
const LONG_RUN_ROUNDS: usize = 160;
const SWELL_SAMPLES: u32 = 256;
const SKILL_MEMORIES: [f64; 2] = [64.0, 2048.0];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Season {
    /// In steps. `None` while no cycle is known.
    period: Option<f64>,
    skills: [Skill; 2],
}

/// One earlier round, seen from the same point of the cycle as now.
#[derive(Clone, Copy, Default)]
struct Round {
    last: f32,
    base: f32,
    target: f32,
    /// The mean and the highest of the steps around the target, since cycles jitter.
    around: f32,
    peak: f32,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Skill {
    product: RunningMean,
    foretold: RunningMean,
    happened: RunningMean,
    level_error: RunningMean,
    change_error: RunningMean,
}

impl Skill {
    fn correlation(&self) -> f64 {
        self.product.get() / ((self.foretold.get() * self.happened.get()).sqrt() + 1e-3)
    }
}

/// The level from which a change is measured: the last three steps, the newest counting most.
pub fn base([last, second, third]: [f32; 3]) -> f32 {
    0.5 * last + 0.3 * second + 0.2 * third
}

impl Season {
    pub const FEATURES: usize = 29;
    pub const LONG_RUN_FEATURES: usize = 10;

    pub fn new(period: Option<f64>) -> Self {
        Self { period: period.filter(|&period| period >= 2.0), ..Self::default() }
    }

    pub fn period(&self) -> Option<f64> {
        self.period
    }

    /// From 0 to 1, by sharp changes that come on time or by a slow swell, whichever is clearer.
    /// Zero until there is enough evidence to tell skill from luck.
    pub fn strength(&self, history: &History) -> f64 {
        let skill = &self.skills[1];
        if skill.product.count() < 30.0 { 0.0 } else { skill.correlation().max(self.swell(history)) }
    }

    /// How much more alike two steps are a whole period apart than half a period apart.
    fn swell(&self, history: &History) -> f64 {
        let Some(period) = self.period.filter(|period| history.now() as f64 >= 2.5 * period) else {
            return 0.0;
        };
        let span = (history.now() as f64 - 1.5 * period).min(ROUNDS as f64 * period);
        let (mut in_phase, mut opposed) = (0.0, 0.0);
        for sample in 0..SWELL_SAMPLES {
            // Steps of the golden ratio spread evenly, and fall in with no period.
            let slot = history.now() - ((f64::from(sample) * 0.618_033_988_75).fract() * span) as i64;
            let [half, whole, further] = [0.5, 1.0, 1.5]
                .map(|rounds| (history.at(slot) - history.at(slot - (rounds * period).round() as i64)).abs());
            if !(half + whole + further).is_nan() {
                (in_phase, opposed) = (in_phase + whole, opposed + (half + further) / 2.0);
            }
        }
        if opposed > 0.0 { (1.0 - in_phase / opposed).into() } else { 0.0 }
    }

    /// A slight correction keeps the record of skill; another cycle starts a new one.
    pub fn retune(&mut self, period: Option<f64>) {
        match (self.period, period) {
            (Some(old), Some(new)) if (new / old - 1.0).abs() < 0.03 => self.period = period,
            _ => *self = Self::new(period),
        }
    }

    /// Scores what the cycle foretold for the newest step of `history`.
    pub fn learn(&mut self, history: &History, scale: Scale) {
        let origin = history.now() - TRIAL_HORIZON;
        let (rounds, count) = self.rounds(history, origin, TRIAL_HORIZON);
        let Some(now) = round(history, origin, TRIAL_HORIZON).filter(|_| count > 0) else { return };
        let rounds = &rounds[..count];
        let change = mean(rounds, |round| round.target - round.base);
        let [foretold, happened] =
            [change, now.target - now.base].map(|change| f64::from(scale.change(change)));
        let errors = [mean(rounds, |round| round.target), now.base + change].map(|guess| guess - now.target);
        let [level_error, change_error] = errors.map(|error| f64::from(scale.change(error).abs()));
        for (skill, memory) in self.skills.iter_mut().zip(SKILL_MEMORIES) {
            skill.product.add(foretold * happened, memory);
            skill.foretold.add(foretold * foretold, memory);
            skill.happened.add(happened * happened, memory);
            skill.level_error.add(level_error, memory);
            skill.change_error.add(change_error, memory);
        }
    }

    pub fn describe(&self, history: &History, horizon: u32, features: &mut Features) {
        let (rounds, count) = self.rounds(history, history.now(), horizon.into());
        let rounds = &rounds[..count];
        let (Some(period), Some(newest)) = (self.period, rounds.first()) else {
            return features.plain([0.0; Self::FEATURES]);
        };
        let changes = &sorted(rounds, |round| round.target - round.base)[..count];
        let targets = &sorted(rounds, |round| round.target)[..count];
        let (target, base) = (mean(rounds, |round| round.target), mean(rounds, |round| round.base));
        let softening = features.scale.spread;
        let growth = ((features.scale.centre + softening) / (base + softening)).clamp(0.25, 4.0);

        features.levels([newest.target, target, median(targets), targets[count - 1]]);
        features.levels([base, mean(rounds, |round| round.last), mean(rounds, |round| round.peak)]);
        features.changes([newest.target - newest.base, target - base, (target - base) * growth]);
        features.changes([changes[0], median(changes), changes[count.saturating_sub(2)], changes[count - 1]]);
        features.changes([
            mean(&rounds[..count.min(3)], |round| round.target - round.base),
            mean(rounds, |round| round.around - round.base),
            rounds.iter().map(|round| round.peak - round.base).fold(f32::MIN, f32::max),
        ]);
        // Rounds that began as this one did say most: a Sunday is like other Sundays.
        let (centre, last) = (features.scale.centre, history.at(history.now()));
        let distance = |round: &Round| ((round.base - centre).abs() + (round.last - last).abs()) / softening;
        let likeness = |round: &Round| (2.0 + distance(round).min(1e6)).powi(-2);
        let alike = |value: fn(&Round) -> f32| {
            mean(rounds, |round| likeness(round) * value(round)) / mean(rounds, likeness)
        };
        features.levels([alike(|round| round.target)]);
        features.changes([
            alike(|round| round.target - round.base),
            last - centre + alike(|round| round.target - round.last),
        ]);
        features.counts([
            count as f32,
            period as f32 / horizon as f32,
            self.skills[1].product.count() as f32,
        ]);
        for skill in &self.skills {
            let errors = [skill.level_error.get(), skill.change_error.get()];
            features.plain([2.0 * skill.correlation(), errors[0], errors[1]].map(|value| value as f32));
        }
    }

    /// The rises that many rounds saw from here to the target, for a short cycle that is kept only at times.
    pub fn describe_long_run(&self, history: &History, horizon: u32, features: &mut Features) {
        let (mut count, mut sums, mut rises, mut highest) = (0.0, [0.0; 4], [0.0_f32; 4], 0.0_f32);
        for origin in self.origins(history.now(), horizon.into()).take(LONG_RUN_ROUNDS) {
            let (Some(last), Some(target)) =
                (history.sharp(origin), history.sharp(origin + i64::from(horizon)))
            else {
                break;
            };
            let change = target - last;
            if change.is_nan() {
                continue;
            }
            let rise = change.max(0.0);
            let terms = [target, change, rise, rise * (rise / features.scale.spread).min(1e6)];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            // Keeps the largest few in order, by passing the smaller of each pair along.
            rises.iter_mut().fold(rise, |rise, kept| std::mem::replace(kept, kept.max(rise)).min(rise));
            (count, highest) = (count + 1.0, highest.max(target));
        }
        if count == 0.0 {
            return features.plain([0.0; Self::LONG_RUN_FEATURES]);
        }
        let [target, change, rise, square] = sums.map(|sum| sum / count);
        features.levels([target, highest]);
        features.changes([change, 2.0 * rise, square.sqrt() * features.scale.spread.sqrt()]);
        features.changes(rises);
        features.counts([count]);
    }

    /// This point of the cycle in earlier rounds, newest first, if the step `horizon` later has been seen.
    fn origins(&self, origin: Slot, horizon: i64) -> impl Iterator<Item = Slot> {
        let period = self.period.unwrap_or(f64::INFINITY);
        let first = (horizon as f64 / period).ceil().max(1.0) as i64;
        (first..)
            .map(move |round| origin.saturating_sub((round as f64 * period + 0.5) as i64))
            .take_while(|&at| at >= 0)
    }

    fn rounds(&self, history: &History, origin: Slot, horizon: i64) -> ([Round; ROUNDS], usize) {
        let (mut rounds, mut count) = ([Round::default(); ROUNDS], 0);
        for origin in self.origins(origin, horizon).take(ROUNDS) {
            // The quarter-hour means blur sharp changes, so they only stand in where rounds are few.
            if count >= ENOUGH_ROUNDS && history.sharp(origin).is_none() {
                break;
            }
            if let Some(earlier) = round(history, origin, horizon) {
                rounds[count] = earlier;
                count += 1;
            }
        }
        (rounds, count)
    }
}

fn round(history: &History, origin: Slot, horizon: i64) -> Option<Round> {
    let (last, target) = (history.at(origin), history.at(origin + horizon));
    if last.is_nan() || target.is_nan() {
        return None;
    }
    let or = |slot: Slot, fallback: f32| {
        Some(history.at(slot)).filter(|value| !value.is_nan()).unwrap_or(fallback)
    };
    let near = [-2, -1, 1, 2].map(|offset| or(origin + horizon + offset, target));
    Some(Round {
        last,
        base: base([last, or(origin - 1, last), or(origin - 2, last)]),
        target,
        around: (target + near.iter().sum::<f32>()) / 5.0,
        peak: near.into_iter().fold(target, f32::max),
    })
}

fn mean(rounds: &[Round], value: impl Fn(&Round) -> f32) -> f32 {
    rounds.iter().map(value).sum::<f32>() / rounds.len() as f32
}

fn sorted(rounds: &[Round], value: impl Fn(&Round) -> f32) -> [f32; ROUNDS] {
    let mut values = [0.0; ROUNDS];
    values.iter_mut().zip(rounds).for_each(|(slot, round)| *slot = value(round));
    values[..rounds.len()].sort_unstable_by(f32::total_cmp);
    values
}

fn median(sorted: &[f32]) -> f32 {
    (sorted[sorted.len() / 2] + sorted[(sorted.len() - 1) / 2]) / 2.0
}
