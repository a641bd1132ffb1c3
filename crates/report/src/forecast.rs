//! The result of `forecast`.

use foresail_forecast::backtest::Prediction;
use foresail_forecast::{Cycle, Model};
use foresail_series::duration::show;
use foresail_series::text::number;
use maud::html;

use crate::chart::{Chart, Layer};
use crate::table::{Facts, Table};
use crate::{Input, cycles, moment, page};

/// A longer forecast is listed in this many stretches.
const ROWS: usize = 24;
const LINES: [(&str, &str); 3] = [("auto", "Median"), ("kpa", "p90"), ("hpa", "p99")];

/// The demand at `slots`, under the forecasts that `predicted` has for them.
pub(crate) fn chart(
    input: &Input,
    slots: std::ops::Range<usize>,
    predicted: impl Fn(usize) -> Option<Prediction>,
) -> Chart {
    let series = input.series;
    let mut layers =
        vec![Layer::over_time("demand", "Actual", series, slots.clone(), |slot| series.get(slot)).filled()];
    for (level, (colour, name)) in LINES.into_iter().enumerate().rev() {
        layers.push(Layer::over_time(colour, name, series, slots.clone(), |slot| {
            Some(predicted(slot)?[level])
        }));
    }
    Chart::over_time(series, slots, "Demand", 280, layers)
}

pub struct Ahead<'a> {
    pub input: Input<'a>,
    pub model: Model,
    pub cycles: &'a [Cycle],
    /// For each step after the series' end.
    pub predictions: &'a [Prediction],
}

impl Ahead<'_> {
    pub fn text(&self) -> String {
        format!("{}\n{}\n", self.facts().text(), self.table().text())
    }

    pub fn html(&self) -> String {
        let end = self.input.series.len();
        let slots = end.saturating_sub((3 * self.predictions.len()).max(60))..end + self.predictions.len();
        let chart = chart(&self.input, slots, |slot| self.predictions.get(slot.checked_sub(end)?).copied());
        page::page("Forecast", html! { (self.facts().html()) (chart.html()) (self.table().html()) })
    }

    fn stretch(&self) -> usize {
        let spans = [1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 60, 120, 240, 360, 720, 1440];
        let least = self.predictions.len().div_ceil(ROWS);
        spans.into_iter().find(|&steps| steps >= least).unwrap_or(least)
    }

    fn facts(&self) -> Facts {
        let mut facts = Facts(vec![("Demand", self.input.description()), ("Model", self.model.to_string())]);
        facts.0.extend(cycles(self.model, self.cycles));
        if self.stretch() > 1 {
            let span = show(self.input.series.step().times(self.stretch() as u64));
            facts
                .0
                .push(("Rows", format!("the highest forecast in each {span}; --format json has every step")));
        }
        facts
    }

    fn table(&self) -> Table {
        let rows = self.predictions.chunks(self.stretch()).enumerate().map(|(index, stretch)| {
            let highest =
                |level: usize| number(stretch.iter().map(|prediction| prediction[level]).fold(0.0, f64::max));
            let from = self.input.series.time(self.input.series.len() + index * self.stretch());
            [moment(from), highest(0), highest(1), highest(2)]
        });
        Table::new(["From (UTC)", "Median", "p90", "p99"], 1, rows)
    }
}
