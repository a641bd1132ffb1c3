//! The results of `forecast` and `backtest forecast`.

use foresail_forecast::backtest::{Backtest, LEVELS, Prediction, Scores};
use foresail_forecast::{Cycle, Model};
use foresail_series::duration::show;
use foresail_series::text::{number, percent};
use maud::html;

use crate::chart::{Chart, Layer};
use crate::table::{Facts, Table};
use crate::{Input, cycles, moment, page};

/// A longer forecast is listed in this many stretches.
const ROWS: usize = 24;
/// The steps that the close-up of a backtest shows.
const CLOSE_UP: usize = 360;
const LINES: [(&str, &str); 3] = [("auto", "Median"), ("kpa", "p90"), ("hpa", "p99")];

fn facts(input: &Input, model: Model, found: &[Cycle]) -> Facts {
    Facts(vec![("Demand", input.description()), ("Model", model.to_string()), ("Cycles", cycles(found))])
}

/// The demand at `slots`, under the forecasts that `predicted` has for them.
fn chart(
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
        let mut facts = facts(&self.input, self.model, self.cycles);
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

pub struct Scored<'a> {
    pub input: Input<'a>,
    pub model: Model,
    pub backtest: &'a Backtest,
    pub scores: &'a Scores,
    pub warm_up: usize,
}

impl Scored<'_> {
    pub fn text(&self) -> String {
        format!("{}\n{}\n", self.facts().text(), self.table().text())
    }

    pub fn html(&self) -> String {
        let end = self.input.series.len();
        let predicted =
            |slot: usize| self.backtest.predictions[slot.checked_sub(self.backtest.horizon as usize)?];
        let body = html! {
            (self.facts().html())
            (self.table().html())
            h2 { "Forecast against outcome" }
            p {
                "Each forecast is drawn at the time that it was for. "
                "Where steps outnumber pixels, each line shows its peaks."
            }
            (chart(&self.input, self.warm_up..end, predicted).html())
            @if end - self.warm_up > CLOSE_UP {
                h3 { "The last " (CLOSE_UP) " steps" }
                (chart(&self.input, end - CLOSE_UP..end, predicted).html())
            }
        };
        page::page("Forecasts, replayed", body)
    }

    fn facts(&self) -> Facts {
        let span = |steps: usize| show(self.input.series.step().times(steps as u64));
        let (count, ahead) = (number(self.scores.forecasts as f64), span(self.backtest.horizon as usize));
        let mut facts = facts(&self.input, self.model, &self.backtest.cycles);
        facts.0.push((
            "Scored",
            format!("{count} forecasts, each {ahead} ahead, after {} of warm-up", span(self.warm_up)),
        ));
        facts
    }

    fn table(&self) -> Table {
        let scores = self.scores;
        let errors = [
            ("Mean absolute error", scores.mae),
            ("The same for the last value", scores.last_value_mae),
            ("Root mean square error", scores.rmse),
            ("Pinball loss", scores.pinball),
        ];
        let coverage = LEVELS
            .iter()
            .zip(scores.coverage)
            .map(|(level, share)| [format!("Outcomes at or below p{}", 100.0 * level), percent(share)]);
        Table::new(
            ["Measure", "Value"],
            1,
            errors.into_iter().map(|(name, error)| [name.to_owned(), number(error)]).chain(coverage),
        )
    }
}
