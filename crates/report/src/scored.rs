//! The result of `backtest forecast`.

use std::ops::Range;

use foresail_forecast::backtest::Prediction;
use foresail_forecast::{Difference, Rated};
use foresail_series::duration::show;
use foresail_series::text::{number, percent};
use maud::html;

use crate::chart::{Chart, Layer};
use crate::forecast::chart;
use crate::table::{Facts, Table};
use crate::{Input, cycles, fits, page};

/// The steps that the close-ups show.
const CLOSE_UP: usize = 360;
const SIDE_BY_SIDE: usize = 90;
const SIGNIFICANT: f64 = 0.05;
const COLOURS: [&str; 9] = ["auto", "hpa", "kpa", "hpa-tuned", "prl", "lstm", "teal", "brown", "foresight"];

pub struct Scored<'a> {
    pub input: Input<'a>,
    /// The others are tested against the first.
    pub models: &'a [Rated],
    pub warm_up: usize,
}

/// The forecast that was made for `slot`.
fn predicted(model: &Rated, slot: usize) -> Option<Prediction> {
    model.backtest.predictions[slot.checked_sub(model.backtest.horizon as usize)?]
}

fn judgement(difference: Option<Difference>) -> String {
    let Some(Difference { statistic, p_value }) = difference else { return "the same".to_owned() };
    let word = match (p_value < SIGNIFICANT, statistic > 0.0) {
        (false, _) => "unclear",
        (true, true) => "worse",
        (true, false) => "better",
    };
    if p_value < 0.001 { format!("{word}, p<0.001") } else { format!("{word}, p={p_value:.3}") }
}

impl Scored<'_> {
    pub fn text(&self) -> String {
        format!("{}\n{}\n\n{}\n", self.facts().text(), self.table().text(), self.legend())
    }

    pub fn html(&self) -> String {
        let (first, series) = (&self.models[0], self.input.series);
        let last = |steps: usize| series.len().saturating_sub(steps).max(self.warm_up)..series.len();
        let quantiles = |slots| chart(&self.input, slots, |slot| predicted(first, slot));
        let mut medians = self.each_model(last(SIDE_BY_SIDE), |model, slot| Some(predicted(model, slot)?[0]));
        medians.insert(
            0,
            Layer::over_time("demand", "Actual", series, last(SIDE_BY_SIDE), |slot| series.get(slot))
                .filled(),
        );
        let body = html! {
            (self.facts().html())
            (self.table().html())
            p { (self.legend()) }
            h2 { "The models side by side" }
            p { "The absolute error, summed over time. A steeper line is a worse forecast." }
            (self.summed_errors().html())
            h3 { "Each median in the last " (last(SIDE_BY_SIDE).len()) " steps" }
            (Chart::over_time(series, last(SIDE_BY_SIDE), "Demand", 280, medians).html())
            h2 { "The quantiles of " (first.backtest.model) }
            p {
                "Each forecast is drawn at the time that it was for. "
                "Where steps outnumber pixels, each line shows its peaks."
            }
            (quantiles(last(usize::MAX)).html())
            @if series.len() - self.warm_up > CLOSE_UP {
                h3 { "The last " (CLOSE_UP) " steps" }
                (quantiles(last(CLOSE_UP)).html())
            }
        };
        page::page("Forecasts, replayed", body)
    }

    fn line(&self, index: usize, slots: Range<usize>, value: impl Fn(usize) -> Option<f64>) -> Layer {
        let name = self.models[index].backtest.model.name();
        Layer::over_time(COLOURS[index % COLOURS.len()], name, self.input.series, slots, value)
    }

    fn each_model(&self, slots: Range<usize>, value: impl Fn(&Rated, usize) -> Option<f64>) -> Vec<Layer> {
        let line = |(index, model)| self.line(index, slots.clone(), |slot| value(model, slot));
        self.models.iter().enumerate().map(line).collect()
    }

    fn summed_errors(&self) -> Chart {
        let (series, slots) = (self.input.series, self.warm_up..self.input.series.len());
        let line = |(index, model)| {
            let miss = |slot| Some((series.get(slot)? - predicted(model, slot)?[0]).abs());
            let sums = slots.clone().scan(0.0, |sum, slot| {
                *sum += miss(slot).unwrap_or(0.0);
                Some(*sum)
            });
            let sums: Vec<f64> = sums.collect();
            self.line(index, slots.clone(), |slot| Some(sums[slot - self.warm_up]))
        };
        Chart::over_time(
            series,
            slots.clone(),
            "Error",
            280,
            self.models.iter().enumerate().map(line).collect(),
        )
    }

    fn facts(&self) -> Facts {
        let (first, series) = (&self.models[0], self.input.series);
        let span = |steps: usize| show(series.step().times(steps as u64));
        let (count, ahead) = (number(first.scores.forecasts as f64), span(first.backtest.horizon as usize));
        let mut facts = vec![("Demand", self.input.description())];
        let backtests = || self.models.iter().map(|model| &model.backtest);
        facts.extend(backtests().find_map(|one| cycles(one.model, &one.cycles)));
        facts.push((
            "Scored",
            format!("{count} forecasts, each {ahead} ahead, after {} of warm-up", span(self.warm_up)),
        ));
        facts.extend(backtests().filter_map(|one| Some(fits(one.model, one.fits?, series))));
        Facts(facts)
    }

    fn legend(&self) -> String {
        format!(
            "Errors are the median's. Each quantile shows the share of outcomes at or below it. The last column is a \
             Diebold-Mariano test of the absolute error against {}.",
            self.models[0].backtest.model
        )
    }

    fn table(&self) -> Table {
        let rows =
            self.models.iter().enumerate().map(|(index, Rated { backtest, scores, against_first })| {
                let [p50, p90, p99] = scores.coverage.map(percent);
                [
                    backtest.model.to_string(),
                    number(scores.mae),
                    number(scores.rmse),
                    scores.mape.map_or("-".to_owned(), percent),
                    scores.r2.map_or("-".to_owned(), |r2| format!("{r2:.4}")),
                    number(scores.pinball),
                    p50,
                    p90,
                    p99,
                    if index == 0 { String::new() } else { judgement(*against_first) },
                ]
            });
        Table::new(["Model", "MAE", "RMSE", "MAPE", "R2", "Pinball", "p50", "p90", "p99", "Test"], 1, rows)
    }
}
