//! The newest rows of a stream, with each gap holding the value before it.

use std::collections::VecDeque;

use foresail_series::stats::quantile;
use foresail_series::{Series, Slot, Step};
use serde::{Deserialize, Serialize};

use super::trend::Trend;

/// A value this many times that quantile of the demand is a glitch.
const GLITCH: f32 = 10.0;
const USUAL_PEAK: f64 = 0.99;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Past {
    most: usize,
    newest: Slot,
    /// Whether each row's demand was measured.
    measured: VecDeque<bool>,
    /// The demand first. The first row sets how many there are.
    columns: Vec<VecDeque<f32>>,
    /// Where there is one, it is the second column, and any others given are left out.
    trend: Option<Trend>,
}

impl Past {
    pub fn new(most: usize) -> Self {
        Self { most, newest: 0, measured: VecDeque::new(), columns: Vec::new(), trend: None }
    }

    pub fn with_trend(self, step: Step) -> Self {
        Self { trend: Some(Trend::new(step)), ..self }
    }

    /// `slot` must be later than the last, and the first value a demand.
    pub fn push(&mut self, slot: Slot, row: &[f64]) {
        let mut missed = if self.columns.is_empty() { 0 } else { (slot - self.newest - 1) as usize };
        if missed >= self.most {
            (self.measured, self.columns, missed) = (VecDeque::new(), vec![VecDeque::new(); self.width()], 0);
            self.trend.iter_mut().for_each(Trend::forget);
        }
        let with_trend = self.trend.as_mut().map(|trend| [row[0], trend.push(missed, row[0])]);
        let row = with_trend.as_ref().map_or(row, |row| row);
        if self.columns.is_empty() {
            self.columns.resize(row.len(), VecDeque::new());
        }
        self.measured.extend(std::iter::repeat_n(false, missed).chain([true]));
        let excess = self.measured.len().saturating_sub(self.most);
        self.measured.drain(..excess);
        for (index, column) in self.columns.iter_mut().enumerate() {
            let last = column.back().copied().unwrap_or(0.0);
            let value = row.get(index).filter(|&&value| Series::is_demand(value));
            column
                .extend(std::iter::repeat_n(last, missed).chain([value.map_or(last, |&value| value as f32)]));
            column.drain(..excess);
        }
        self.newest = slot;
    }

    /// Turns glitches into gaps. One value in a thousand times the rest would be all that squared error sees.
    pub fn screened(mut self) -> Self {
        let Some(demand) = self.columns.first_mut() else { return self };
        let mut busy: Vec<f64> =
            demand.iter().filter(|&&value| value > 0.0).map(|&value| value.into()).collect();
        let (most, mut last) = (GLITCH * quantile(&mut busy, USUAL_PEAK).unwrap_or(0.0) as f32, 0.0);
        for (value, measured) in demand.iter_mut().zip(&mut self.measured) {
            if *value > most {
                (*value, *measured) = (last, false);
            }
            last = *value;
        }
        self
    }

    pub fn len(&self) -> usize {
        self.measured.len()
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn newest(&self) -> Slot {
        self.newest
    }

    pub fn is_measured(&self, row: usize) -> bool {
        self.measured.get(row) == Some(&true)
    }

    pub fn value(&self, column: usize, row: usize) -> f32 {
        self.columns[column][row]
    }

    pub fn demand(&self, row: usize) -> f64 {
        self.value(0, row).into()
    }
}
