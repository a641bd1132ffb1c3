//! The paper's features, action and reward.

use serde::{Deserialize, Serialize};

use crate::{Run, Sample};

pub const FEATURES: usize = 14;
/// In seconds.
pub const STEP: f64 = 2.0;
const MOST_CHANGE: f64 = 0.1;
const SMALLEST: f64 = 64e6;
/// Below these shares of the memory and CPU limits, a run is starting up.
const IDLE_MEMORY: f64 = 0.15;
const IDLE_CPU: f32 = 0.2;
const BEST_UTILISATION: f64 = 1.0 / 1.15;
/// The paper gives no scale for these three features.
const MANY_IDLE_STEPS: f32 = 50.0;
const MANY_FAULTS: f32 = 100.0;
const MANY_CORES: f32 = 16.0;

/// Which of a sample's optional columns are heard. An absent one reads as no cache, no faults, and a busy CPU.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Columns {
    pub cache: bool,
    pub cpu: bool,
    pub faults: bool,
}

impl Columns {
    pub fn of(runs: &[Run]) -> Self {
        let any = |column: fn(&Sample) -> Option<f32>| {
            runs.iter().flat_map(|run| &run.samples).any(|sample| column(sample).is_some())
        };
        Self {
            cache: any(|sample| sample.cache),
            cpu: any(|sample| sample.cpu_cores),
            faults: any(|sample| sample.faults),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct State {
    own: f64,
    cpu_limit: Option<f32>,
    pub limit: f64,
    memory: Option<f64>,
    peak: f64,
    /// The last change of the memory, as a share of the original limit.
    trend: f64,
    idle_steps: f32,
    cpu: f32,
    faults: f32,
    /// The last few rows of features, oldest first.
    frames: Vec<f32>,
}

impl State {
    pub fn new(limit: f64, cpu_limit: Option<f32>) -> Self {
        Self { own: limit, limit, cpu_limit, ..Self::default() }
    }

    pub fn observation(&self) -> &[f32] {
        &self.frames
    }

    pub fn observe(&mut self, sample: Sample, heard: Columns, frames: usize) {
        let (memory, own) = (sample.memory, self.own);
        self.trend = self.memory.replace(memory).map_or(-1.0, |before| (memory - before) / own);
        self.peak = self.peak.max(memory);
        self.idle_steps = if memory < IDLE_MEMORY * own { self.idle_steps + 1.0 } else { 0.0 };
        let cpu_limit = self.cpu_limit.filter(|&cores| heard.cpu && cores > 0.0).unwrap_or(1.0);
        self.cpu = sample.cpu_cores.filter(|_| heard.cpu).map_or(1.0, |cores| (cores / cpu_limit).min(1.0));
        self.faults =
            sample.faults.filter(|_| heard.faults).map_or(0.0, |faults| (faults / MANY_FAULTS).min(1.0));
        let cache = f64::from(sample.cache.filter(|_| heard.cache).unwrap_or(0.0));
        let share = |bytes: f64| (bytes / own).min(4.0) as f32;
        let features: [f32; FEATURES] = [
            share(memory),
            // Resident memory, which is what a sample's memory is.
            share(memory),
            share(memory + cache),
            (cache / (memory + cache).max(1.0)) as f32,
            // The limit and the request in the pod's spec, which stay as they are in the paper.
            1.0,
            1.0,
            self.faults,
            share(self.limit),
            self.trend.clamp(-4.0, 4.0) as f32,
            (memory / self.limit).min(2.0) as f32,
            (cpu_limit / MANY_CORES).min(4.0),
            self.cpu,
            (self.idle_steps / MANY_IDLE_STEPS).min(1.0),
            share(self.peak),
        ];
        if self.frames.len() == frames * FEATURES {
            self.frames.drain(..FEATURES);
            self.frames.extend(features);
        } else {
            self.frames = features.repeat(frames);
        }
    }

    pub fn act(&mut self, action: f32) {
        let changed = self.limit * (1.0 + MOST_CHANGE * f64::from(action.clamp(-1.0, 1.0)));
        self.limit = changed.max(SMALLEST.min(self.own)).min(2.0 * self.own);
    }

    pub fn is_killed(&self) -> bool {
        self.memory.is_some_and(|memory| memory > self.limit)
    }

    /// For `action`, once the sample after it has been observed. `early_trim` is the paper's `Y`.
    pub fn reward(&self, action: f32, early_trim: f64) -> f64 {
        let (memory, trend) = (self.memory.unwrap_or(0.0), self.trend);
        if self.is_killed() {
            return -2.0 - 2.0 * ((memory - self.limit) / memory).min(1.0);
        }
        let (growing, trimming) = (action > 0.0, action < 0.0);
        let phase = match (self.idle_steps > 0.0 && self.cpu < IDLE_CPU, memory / self.limit) {
            (true, _) if trimming => early_trim,
            (true, _) if !growing => 0.0,
            (true, _) if trend > 0.2 => 1.0,
            (true, _) if trend > 0.1 => {
                if action > 0.5 {
                    0.3
                } else {
                    0.1
                }
            }
            (true, _) => -0.15,
            (false, used) if used <= BEST_UTILISATION => used / BEST_UTILISATION,
            (false, used) => (1.0 - 10.0 * (used - BEST_UTILISATION)).max(0.0),
        };
        let following = match trend {
            _ if growing && trend > 0.2 => 0.3 * trend.min(1.0),
            _ if growing && trend > 0.1 => 0.1 * trend,
            _ if trimming && trend < -0.1 => 0.05 * (-trend).min(1.0),
            _ => 0.0,
        };
        let pressure = if trimming && self.faults > 0.5 { -0.2 } else { 0.0 };
        (phase + following + pressure).clamp(-9.0, 1.5)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With an original limit of 1 GB.
    fn reward(gigabytes: [f64; 2], action: f32, cpu: f32, faults: f32) -> f64 {
        let (mut state, heard) = (State::new(1e9, None), Columns { cache: true, cpu: true, faults: true });
        let sample = |gigabytes: f64| Sample {
            cpu_cores: Some(cpu),
            faults: Some(faults),
            ..Sample::new(0.0, 1e9 * gigabytes)
        };
        state.observe(sample(gigabytes[0]), heard, 2);
        state.act(action);
        state.observe(sample(gigabytes[1]), heard, 2);
        assert_eq!(state.observation().len(), 2 * FEATURES);
        state.reward(action, -0.15)
    }

    #[test]
    fn each_part_of_the_reward_is_the_papers() {
        let cases = [
            (reward([0.5, 1.2], -1.0, 1.0, 0.0), -2.5),
            (reward([0.1, 0.1], 0.0, 0.1, 0.0), 0.0),
            (reward([0.1, 0.1], 1.0, 0.1, 0.0), -0.15),
            (reward([0.1, 0.1], -1.0, 0.1, 90.0), -0.35),
            (reward([0.5, 0.5], 0.0, 1.0, 0.0), 0.575),
            (reward([0.9, 0.9], 0.0, 1.0, 0.0), 1.0 - 10.0 * (0.9 - 1.0 / 1.15)),
            (reward([0.25, 0.55], 1.0, 1.0, 0.0), 0.575 + 0.09),
            (reward([0.65, 0.45], -1.0, 1.0, 90.0), 0.575 + 0.01 - 0.2),
        ];
        assert!(cases.iter().all(|(found, paper)| (found - paper).abs() < 1e-6), "{cases:?}");
    }
}
