use std::time::Duration;

use jiff::Timestamp;

use crate::{Slot, Step};

/// Values on a regular grid. A slot without a measurement is a gap, which is not zero.
#[derive(Clone, Debug)]
pub struct Series {
    start: Timestamp,
    step: Step,
    /// NaN marks a gap.
    values: Vec<f64>,
    /// Further columns on the same grid, which a forecast may read.
    inputs: Vec<Vec<f64>>,
}

impl Series {
    /// The longest series that is read: 9 years at one minute, or 57 days at one second.
    pub const MAX_SLOTS: usize = 5_000_000;

    /// A value that cannot be a demand (negative, infinite or NaN) becomes a gap.
    pub fn new(start: Timestamp, step: Step, values: impl IntoIterator<Item = Option<f64>>) -> Self {
        let usable = |value: Option<f64>| value.filter(|&value| Self::is_demand(value)).unwrap_or(f64::NAN);
        Self { start, step, values: values.into_iter().map(usable).collect(), inputs: Vec::new() }
    }

    /// Adds a column from a series with the same step. What lies outside this one is dropped.
    pub fn with_input(mut self, input: &Self) -> Self {
        let offset = (self.start.as_second() - input.start.as_second()).div_euclid(self.step.seconds());
        let value = |slot: i64| input.get(usize::try_from(slot + offset).ok()?);
        self.inputs.push((0..self.len() as i64).map(|slot| value(slot).unwrap_or(f64::NAN)).collect());
        self
    }

    /// The demand and the further columns.
    pub fn width(&self) -> usize {
        1 + self.inputs.len()
    }

    /// The demand and each further column, as series of their own.
    pub fn columns(self) -> impl Iterator<Item = Self> {
        let Self { start, step, values, inputs } = self;
        [values].into_iter().chain(inputs).map(move |values| Self { start, step, values, inputs: Vec::new() })
    }

    /// The further columns at a slot, with NaN for a gap.
    pub fn inputs(&self, slot: usize) -> impl Iterator<Item = f64> {
        self.inputs.iter().map(move |column| column[slot])
    }

    /// The slots that hold a measurement, each with its value and then its further columns.
    pub fn rows(&self) -> impl Iterator<Item = (Slot, Vec<f64>)> {
        let row = |slot: Slot, value: f64| [value].into_iter().chain(self.inputs(slot as usize)).collect();
        self.measured().map(move |(slot, value)| (slot, row(slot, value)))
    }

    /// The upper bound is far above any real rate, and keeps sums and squares finite.
    pub fn is_demand(value: f64) -> bool {
        (0.0..=1e24).contains(&value)
    }

    pub fn step(&self) -> Step {
        self.step
    }

    /// The number of slots, gaps included.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn span(&self) -> Duration {
        self.step.times(self.len() as u64)
    }

    /// The time of a slot, which may lie past the end.
    pub fn time(&self, slot: usize) -> Timestamp {
        self.start.checked_add(self.step.times(slot as u64)).unwrap_or(Timestamp::MAX)
    }

    pub fn get(&self, slot: usize) -> Option<f64> {
        self.values.get(slot).copied().filter(|value| !value.is_nan())
    }

    /// Every slot in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<f64>> + '_ {
        self.values.iter().map(|&value| (!value.is_nan()).then_some(value))
    }

    /// The slots that hold a measurement.
    pub fn measured(&self) -> impl Iterator<Item = (Slot, f64)> + '_ {
        (0..).zip(self.iter()).filter_map(|(slot, value)| Some((slot, value?)))
    }

    pub fn mean(&self) -> f64 {
        let (count, sum) =
            self.measured().fold((0.0, 0.0), |(count, sum), (_, value)| (count + 1.0, sum + value));
        sum / f64::max(count, 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_a_demand_is_a_gap_and_zero_is_not() {
        let values = [Some(4.0), None, Some(-1.0), Some(f64::NAN), Some(f64::INFINITY), Some(0.0)];
        let series = Series::new(Timestamp::UNIX_EPOCH, Step::from_secs(60), values);
        assert_eq!(series.measured().collect::<Vec<_>>(), [(0, 4.0), (5, 0.0)]);
        assert_eq!(series.mean(), 2.0);
    }
}
