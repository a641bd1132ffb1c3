//! Between a workload's units and a network's.
//!
//! Inputs and outputs are changes from the newest value. Scaled to the range seen in training, as in the
//! papers, a network could not follow a workload that outgrows it.

use serde::{Deserialize, Serialize};

use super::design::Design;
use crate::point::{Past, horizons};

/// In scales. Further out, a network has nothing to go by.
const FURTHEST: f32 = 1000.0;

/// Root mean square changes in the rows trained on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scaling {
    /// For each column, over half the window.
    pub inputs: Vec<f32>,
    /// For each horizon. The last value therefore has a loss of one at all of them.
    pub outputs: Vec<f32>,
}

impl Scaling {
    /// `None` if the demand never changes after any of `origins`.
    pub fn measure(design: Design, past: &Past, origins: &[usize], outputs: usize) -> Option<Self> {
        let spread = |column: usize, other: &dyn Fn(usize) -> usize| {
            let change = |&row: &usize| f64::from(past.value(column, other(row)) - past.value(column, row));
            (origins.iter().map(|row| change(row).powi(2)).sum::<f64>() / origins.len() as f64).sqrt() as f32
        };
        let mut outputs: Vec<f32> =
            horizons::ALL[..outputs].iter().map(|&ahead| spread(0, &|row| row + ahead as usize)).collect();
        let largest = outputs.iter().copied().reduce(f32::max).filter(|spread| spread.is_normal())?;
        // A strict cycle changes by nothing over its own period.
        outputs.iter_mut().for_each(|spread| *spread = spread.max(largest / 20.0));
        let input = |column| match spread(column, &|row| row.saturating_sub(design.window / 2)) {
            spread if column == 0 => spread.max(outputs[0]),
            spread if spread.is_normal() => spread,
            // Training says nothing about a column that never changed, so it is not heard.
            _ => f32::MAX,
        };
        Some(Self { inputs: (0..past.width()).map(input).collect(), outputs })
    }

    /// Appends the sample that ends at the row `origin`. Before the first row, that row repeats.
    pub fn describe(&self, design: Design, past: &Past, origin: usize, inputs: &mut Vec<f32>) {
        let rows = (0..design.window).rev().map(|back| origin.saturating_sub(back));
        let scaled = |change: f32, column: usize| (change / self.inputs[column]).clamp(-FURTHEST, FURTHEST);
        let change = |column: usize, row: usize| past.value(column, row) - past.value(column, origin);
        if design.trend_enhanced {
            let trend = |row: usize| past.value(1, row) - past.value(0, origin);
            inputs.extend(rows.clone().map(|row| scaled(change(0, row), 0)));
            // The demand can be many scales from its trend, which would drown the encoder's part.
            inputs.extend(rows.map(|row| scaled((trend(row) + change(0, row)) / 8.0, 0)));
        } else {
            for row in rows {
                inputs.extend((0..past.width()).map(|column| scaled(change(column, row), column)));
            }
        }
    }

    pub fn targets(&self, past: &Past, origin: usize) -> impl Iterator<Item = f32> {
        let change = move |ahead: u32| past.value(0, origin + ahead as usize) - past.value(0, origin);
        horizons::ALL.iter().zip(&self.outputs).map(move |(&ahead, scale)| change(ahead) / scale)
    }

    /// The demand at each horizon, from a network's `outputs` for the row `origin`.
    pub fn forecasts(&self, past: &Past, origin: usize, outputs: &[f32]) -> impl Iterator<Item = f64> {
        outputs.iter().zip(&self.outputs).map(move |(&output, &scale)| {
            let change = if output.is_nan() { 0.0 } else { output.clamp(-FURTHEST, FURTHEST) };
            (past.demand(origin) + f64::from(change) * f64::from(scale)).max(0.0)
        })
    }
}
