//! A bounded past: every step for a while, minutes for over a week, and quarter hours for four weeks.

use std::time::Duration;

use foresail_series::duration::MINUTE;
use foresail_series::{Slot, Step};
use serde::{Deserialize, Serialize};

/// Twelve days of minutes. At two bytes a cell this is half of a workload's state.
const CELLS: usize = 17_600;
/// The cells that go to steps shorter than a minute: just over a day at 15 s, leaving eight days of minutes.
const SHORT_STEPS: usize = 5_900;
const BUCKET: Duration = Duration::from_secs(900);
/// Four weeks and a few hours, so that the fourth round of a weekly cycle is whole.
const BUCKETS: usize = 4 * 7 * 96 + 16;

/// A value in 16 bits: 7 of exponent and 9 of mantissa, so within 0.1% from 1e-12 to 1e26.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Packed(#[serde(with = "postcard::fixint::le")] u16);

impl Packed {
    const GAP: Self = Self(u16::MAX);
    /// The bits of 2^-40, the smallest value told from zero.
    const FLOOR: u32 = (127 - 40) << 23;

    fn new(value: f32) -> Self {
        let rounded = (value.abs().to_bits() + (1 << 13)).saturating_sub(Self::FLOOR) >> 14;
        Self(rounded.min(u32::from(u16::MAX - 1)) as u16)
    }

    /// NaN for a gap.
    fn get(self) -> f32 {
        match self.0 {
            0 => 0.0,
            u16::MAX => f32::NAN,
            bits => f32::from_bits((u32::from(bits) << 14) + Self::FLOOR),
        }
    }
}

/// The newest cells of an endless row. Each holds the mean, or the peak, of `width` slots.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Ring {
    cells: Vec<Packed>,
    width: i64,
    /// The newest cell's place in the row, and its index in `cells`.
    newest: i64,
    head: usize,
    /// The sum and count of what the newest cell holds.
    filling: (f32, f32),
}

impl Ring {
    fn new(cells: usize, width: u32) -> Self {
        Self { cells: vec![Packed::GAP; cells], width: width.into(), newest: 0, head: 0, filling: (0.0, 0.0) }
    }

    /// `None` outside the ring.
    fn cell(&self, place: i64) -> Option<f32> {
        let age = usize::try_from(self.newest - place).ok().filter(|&age| age < self.cells.len())?;
        let index = if age <= self.head { self.head - age } else { self.head + self.cells.len() - age };
        Some(self.cells[index].get())
    }

    fn around(&self, slot: Slot) -> f32 {
        self.cell(slot.div_euclid(self.width)).unwrap_or(f32::NAN)
    }

    /// Reads `slot` off a line through the middles of the cells.
    fn interpolate(&self, slot: Slot) -> Option<f32> {
        let place = (slot as f64 + 0.5) / self.width as f64 - 0.5;
        let (before, after) = (self.cell(place as i64)?, self.cell(place as i64 + 1)?);
        Some(before + (after - before) * (place - place as i64 as f64).max(0.0) as f32)
    }

    fn advance(&mut self, slot: Slot) {
        let place = slot / self.width;
        for _ in (self.newest..place).take(self.cells.len()) {
            self.head = (self.head + 1) % self.cells.len();
            (self.cells[self.head], self.filling) = (Packed::GAP, (0.0, 0.0));
        }
        self.newest = place;
    }

    fn average_in(&mut self, slot: Slot, value: f32) {
        self.advance(slot);
        self.filling = (self.filling.0 + value, self.filling.1 + 1.0);
        self.cells[self.head] = Packed::new(self.filling.0 / self.filling.1);
    }

    fn raise_to(&mut self, slot: Slot, value: f32) {
        self.advance(slot);
        self.cells[self.head] = Packed::new(value.max(self.cells[self.head].get()));
    }

    /// Up to `count` of the newest cells, oldest first.
    fn newest(&self, count: usize) -> Vec<f32> {
        let first = (self.newest + 1 - count.min(self.cells.len()) as i64).max(0);
        (first..=self.newest).filter_map(|place| self.cell(place)).collect()
    }
}

/// Slots count from the first observation. Gaps read as NaN.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct History {
    steps: Ring,
    /// Only where a step is shorter than a minute.
    minutes: Option<Ring>,
    means: Ring,
    peaks: Ring,
}

impl History {
    pub fn new(step: Step) -> Self {
        let minutes =
            (step.duration() < MINUTE).then(|| Ring::new(CELLS - SHORT_STEPS, step.covering(MINUTE)));
        let steps = Ring::new(if minutes.is_some() { SHORT_STEPS } else { CELLS }, 1);
        let buckets = Ring::new(BUCKETS, step.covering(BUCKET));
        Self { steps, minutes, means: buckets.clone(), peaks: buckets }
    }

    /// Whether a history that was read back can be indexed.
    pub fn is_whole(&self) -> bool {
        let mut rings = [&self.steps, &self.means, &self.peaks].into_iter().chain(&self.minutes);
        rings.all(|ring| ring.head < ring.cells.len() && ring.width > 0)
    }

    pub fn push(&mut self, slot: Slot, value: f32) {
        for ring in [&mut self.steps, &mut self.means].into_iter().chain(&mut self.minutes) {
            ring.average_in(slot, value);
        }
        self.peaks.raise_to(slot, value);
    }

    pub fn now(&self) -> Slot {
        self.steps.newest
    }

    pub fn bucket_slots(&self) -> i64 {
        self.means.width
    }

    /// The value at `slot`, to the minute or better.
    #[inline]
    pub fn sharp(&self, slot: Slot) -> Option<f32> {
        self.steps.cell(slot).or_else(|| self.minutes.as_ref()?.interpolate(slot))
    }

    /// The value at `slot`, as precisely as it is still known.
    #[inline]
    pub fn at(&self, slot: Slot) -> f32 {
        if slot > self.now() {
            return f32::NAN;
        }
        self.sharp(slot).or_else(|| self.means.interpolate(slot)).unwrap_or(f32::NAN)
    }

    /// The mean and the peak of the bucket around `slot`.
    pub fn bucket(&self, slot: Slot) -> (f32, f32) {
        (self.means.around(slot), self.peaks.around(slot))
    }

    /// Up to `count` of the newest steps, oldest first.
    pub fn steps(&self, count: usize) -> Vec<f32> {
        self.steps.newest(count)
    }

    /// Every bucket's mean, oldest first.
    pub fn bucket_means(&self) -> Vec<f32> {
        self.means.newest(BUCKETS)
    }

    pub fn bucket_peaks(&self) -> Vec<f32> {
        self.peaks.newest(BUCKETS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_three_digits_at_any_size() {
        for value in [0.0, 3.3e-9, 0.37, 1234.5, 9.9e23] {
            assert!((Packed::new(value).get() - value).abs() <= value * 1e-3, "{value}");
        }
    }

    #[test]
    fn a_gap_does_not_show_what_the_ring_held_a_lap_ago() {
        let mut history = History::new(Step::from_secs(60));
        (0..CELLS as i64).for_each(|slot| history.push(slot, 7.0));
        history.push(CELLS as i64 + 10, 9.0);
        assert!(history.at(CELLS as i64 + 5).is_nan());
        assert_eq!(history.at(CELLS as i64 + 10), 9.0);
    }

    #[test]
    fn forgotten_steps_are_read_from_minutes_and_then_buckets() {
        let mut history = History::new(Step::from_secs(15));
        (0..4 * CELLS as i64).for_each(|slot| history.push(slot, slot as f32));
        assert!((history.sharp(50_000).unwrap() - 50_000.0).abs() < 100.0);
        assert_eq!(history.sharp(5000), None);
        assert!((history.at(5000) - 5000.0).abs() < 10.0);
    }
}
