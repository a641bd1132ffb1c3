//! The result of `train forecaster`.

use foresail_forecast::fitted::Verdict;
use foresail_series::text::number;

use crate::Input;
use crate::table::{Facts, Table};

pub fn text(input: &Input, verdict: &Verdict) -> String {
    let [training, validation, held] = verdict.examples.map(|count| number(count as f64));
    let (model, reach) = (verdict.candidate.model(), verdict.candidate.reach());
    let facts = Facts(vec![
        ("Demand", input.description()),
        ("Model", format!("{model}, for up to {reach} steps ahead")),
        (
            "Examples",
            format!("{training} to train on, {validation} to stop by, and the newest {held} held out"),
        ),
    ]);
    let losses = [
        ("The new weights", Some(verdict.loss)),
        ("The weights in the file", verdict.incumbent_loss),
        ("The last value", Some(verdict.last_value_loss)),
    ];
    let rows = losses.into_iter().filter_map(|(name, loss)| Some([name.to_owned(), number(loss?)]));
    format!("{}\n{}\n", facts.text(), Table::new(["Forecast", "Held-out loss"], 1, rows).text())
}
