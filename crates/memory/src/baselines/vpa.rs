//! The Vertical Pod Autoscaler's memory recommender, and its updater's rule for when to act.

use crate::MIB;

const BUCKETS: usize = 176;
const FIRST_BUCKET: f64 = 1e7;
const RATIO: f64 = 1.05;
const EMPTY: f64 = 1e-4;
/// The length of a window, and the half-life of its peak.
const DAY: f64 = 86_400.0;
const MARGIN: f64 = 1.15;
const FLOOR: f64 = 250.0 * MIB;
const OOM_BUMP: (f64, f64) = (1.2, 100.0 * MIB);
/// A pod this old is also updated when it is this far from the target.
const LONG_LIVED: (f64, f64) = (12.0 * 3600.0, 0.1);

/// One workload's history. Times must not go back.
#[derive(Clone, Debug)]
pub struct Vpa {
    weights: [f64; BUCKETS],
    /// The time at which a peak weighs one.
    reference: f64,
    /// The first and the last sample's time, and the count.
    seen: Option<(f64, f64, f64)>,
    window: Option<Window>,
}

/// The present container's present day.
#[derive(Clone, Copy, Debug)]
struct Window {
    end: f64,
    measured: f64,
    /// What is in the histogram, which may be a bump.
    counted: f64,
}

impl Default for Vpa {
    fn default() -> Self {
        Self { weights: [0.0; BUCKETS], reference: 0.0, seen: None, window: None }
    }
}

fn bucket(bytes: f64) -> usize {
    ((bytes * (RATIO - 1.0) / FIRST_BUCKET + 1.0).log(RATIO) as usize).min(BUCKETS - 1)
}

impl Vpa {
    /// Seconds between its samples, and between the updater's passes.
    pub const INTERVAL: f64 = 60.0;

    pub fn start_container(&mut self) {
        self.window = None;
    }

    pub fn observe(&mut self, now: f64, memory: f64) {
        self.seen = Some(self.seen.map_or((now, now, 1.0), |(first, _, count)| (first, now, count + 1.0)));
        self.add(now, memory, true);
    }

    pub fn killed(&mut self, now: f64, request: f64) {
        let base = request.max(self.window.map_or(0.0, |window| window.measured));
        self.add(now, f64::max(OOM_BUMP.0 * base, base + OOM_BUMP.1), false);
    }

    fn add(&mut self, now: f64, peak: f64, measured: bool) {
        let old = self.window.filter(|window| now < window.end);
        let end = self
            .window
            .map_or(now + DAY, |window| window.end + DAY * ((now - window.end) / DAY + 1.0).floor().max(0.0));
        let shift = ((end - self.reference) / DAY).floor();
        if shift > 10.0 {
            self.weights.iter_mut().for_each(|weight| *weight *= (-shift).exp2());
            self.reference += shift * DAY;
        }
        let (weight, counted) =
            (((end - self.reference) / DAY).exp2(), old.map_or(peak, |old| old.counted.max(peak)));
        old.inspect(|old| self.weights[bucket(old.counted)] -= weight);
        self.weights[bucket(counted)] += weight;
        let measured = old.map_or(0.0, |old| old.measured).max(if measured { peak } else { 0.0 });
        self.window = Some(Window { end, measured, counted });
    }

    /// The upper edge of the bucket that reaches `level`, with the margin.
    fn percentile(&self, level: f64) -> Option<f64> {
        let filled = || self.weights.iter().enumerate().filter(|(_, weight)| **weight >= EMPTY);
        let mut left = level * filled().map(|(_, weight)| weight).sum::<f64>();
        let (index, _) = filled().find(|(_, weight)| {
            left -= **weight;
            left <= 0.0
        })?;
        Some(MARGIN * FIRST_BUCKET * (RATIO.powi(index as i32 + 1) - 1.0) / (RATIO - 1.0))
    }

    pub fn target(&self) -> Option<f64> {
        Some(self.percentile(0.9)?.max(FLOOR))
    }

    /// What the updater would resize a container of this `request` and `age` to, in place.
    pub fn update(&self, request: f64, age: f64) -> Option<f64> {
        let ((first, last, count), target) = (self.seen?, self.target()?);
        let confidence = f64::min((last - first) / DAY, count / 1440.0);
        let lower = (self.percentile(0.5)? * (1.0 + 0.001 / confidence).powi(-2)).max(FLOOR);
        let upper = (self.percentile(0.95)? * (1.0 + confidence.recip())).max(FLOOR);
        let stale = age >= LONG_LIVED.0 && (target / request - 1.0).abs() >= LONG_LIVED.1;
        (stale || request < lower || request > upper).then_some(target)
    }
}
