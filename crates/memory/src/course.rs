//! What a run has done so far.

use std::collections::VecDeque;

use crate::Sample;

/// In seconds. A peak is remembered for longer than a program's phases commonly last.
const PEAK_MEMORY: f64 = 3600.0;
/// In reaction times.
const RATE_MEMORY: f64 = 2.0;
const LOOK_AHEAD: f64 = 2.0;
/// In seconds. What is added for one burst stays for the next.
const HEADING_MEMORY: f64 = 300.0;

#[derive(Clone, Debug, Default)]
pub struct Course {
    first: Option<f64>,
    pub latest: Sample,
    pub peak: f64,
    /// The same, fading.
    pub recent_peak: f64,
    /// The fastest recent growth in bytes a second: of the memory, and of the peak, which a sawtooth does not move.
    pub rate: f64,
    pub peak_rate: f64,
    /// The highest that the memory has lately been heading for.
    pub heading: f64,
    /// The most that its peak rose within one reaction time.
    pub leap: f64,
    /// The peak at each sample of the last reaction time, and at the one before.
    peaks: VecDeque<(f64, f64)>,
}

impl Course {
    /// For a run that someone else has followed so far.
    pub fn resumed(peak: f64, leap: f64) -> Self {
        Self { peak, recent_peak: peak, leap, ..Self::default() }
    }

    /// Since it was first seen.
    pub fn age(&self) -> f64 {
        self.first.map_or(0.0, |first| self.latest.seconds - first)
    }

    /// A sample that is older than the last is ignored.
    pub fn observe(&mut self, sample: Sample, reaction: f64) {
        if self.first.is_some() {
            let elapsed = sample.seconds - self.latest.seconds;
            if elapsed < 0.0 {
                return;
            }
            // Over a very short time, one allocation would pass for a steep trend.
            let fastest = |old: f64, from: f64| {
                f64::max(
                    (sample.memory - from) / elapsed.max(reaction / 4.0),
                    old * (-elapsed / (RATE_MEMORY * reaction)).exp(),
                )
            };
            (self.rate, self.peak_rate) =
                (fastest(self.rate, self.latest.memory), fastest(self.peak_rate, self.recent_peak));
            self.heading *= (-elapsed.min(reaction) / HEADING_MEMORY).exp();
            // The time of an outage shows nothing about the run.
            self.recent_peak *= (-elapsed.min(reaction) / PEAK_MEMORY).exp();
        }
        self.first.get_or_insert(sample.seconds);
        (self.latest, self.peak) = (sample, self.peak.max(sample.memory));
        self.recent_peak = self.recent_peak.max(sample.memory);
        self.heading = self.heading.max(sample.memory + self.rate * LOOK_AHEAD * reaction);
        while self.peaks.get(1).is_some_and(|&(at, _)| at <= sample.seconds - reaction) {
            self.peaks.pop_front();
        }
        self.leap = self.leap.max(self.peaks.front().map_or(0.0, |&(_, before)| self.peak - before));
        self.peaks.push_back((sample.seconds, self.peak));
    }
}
