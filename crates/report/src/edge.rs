//! The result of `backtest placement`.

use foresail_placement::replay::{Outcome, SERVICES};
use foresail_series::duration::show;
use foresail_series::text::{number, percent};
use foresail_series::{Series, Step};
use maud::html;

use crate::chart::{Chart, Layer};
use crate::page;
use crate::table::{Facts, Table};

/// In the order of the policies.
const COLOURS: [&str; 5] = ["hpa", "lstm", "kpa", "prl", "auto"];
/// The minutes that each point of the chart is the mean of.
const SMOOTHING: usize = 10;

pub struct Report<'a> {
    pub name: &'a str,
    pub rtts: &'a [(String, Series)],
    pub outcomes: &'a [Outcome],
}

impl Report<'_> {
    pub fn verdict(&self) -> String {
        let [hpa, .., joint, auto] = self.outcomes else { return String::new() };
        let change = |own: f64, other: f64, [less, more]: [&str; 2]| {
            format!("{:.1}% {}", (100.0 * own / other - 100.0).abs(), if own < other { less } else { more })
        };
        let against = |own: &Outcome| {
            let (response, cores) = (
                change(own.response, hpa.response, ["lower", "higher"]),
                change(own.cores, hpa.cores, ["fewer", "more"]),
            );
            format!("{}'s response time is {response}, on {cores} cores", own.policy)
        };
        format!("Against an HPA with kube-scheduler, {}; {}.", against(joint), against(auto))
    }

    pub fn text(&self) -> String {
        format!("{}\n{}\n\n{}\n", self.facts().text(), self.table().text(), self.verdict())
    }

    pub fn html(&self) -> String {
        let steps = self.outcomes.first().map_or(0, |outcome| outcome.responses.len());
        let grid = Series::new(self.rtts[0].1.time(0), Step::from_secs(60), vec![None; steps]);
        let layer = |(outcome, colour): (&Outcome, &'static str)| {
            Layer::over_time(colour, outcome.policy, &grid, 0..steps, |step| {
                let stretch = outcome.responses.chunks(SMOOTHING).nth(step / SMOOTHING)?;
                Some(stretch.iter().sum::<f64>() / stretch.len() as f64)
            })
        };
        let chart = Chart::over_time(
            &grid,
            0..steps,
            "Response time (ms)",
            300,
            self.outcomes.iter().zip(COLOURS).map(layer).collect(),
        );
        page::page(
            "Scaling and placement",
            html! { p.verdict { (self.verdict()) } (self.facts().html()) (self.table().html()) (chart.html()) },
        )
    }

    fn facts(&self) -> Facts {
        let (cloud, series) = &self.rtts[0];
        let services: Vec<String> = SERVICES
            .iter()
            .map(|service| format!("{} (latency weight {})", service.name, service.weight))
            .collect();
        Facts(vec![
            (
                "RTTs",
                format!(
                    "{}: the cloud node {cloud:?} and {} edge nodes, over {}",
                    self.name,
                    self.rtts.len() - 1,
                    show(series.span())
                ),
            ),
            ("Demand", format!("generated, for {}, in order of priority", services.join(", "))),
        ])
    }

    fn table(&self) -> Table {
        let row = |outcome: &Outcome| {
            let [response, rtt, weighted, throughput, cores] =
                [outcome.response, outcome.rtt, outcome.weighted_rtt, outcome.throughput, outcome.cores]
                    .map(number);
            let [api, web, batch] = outcome.served.map(|share| percent((1e4 * share).round() / 1e4));
            [outcome.policy.to_owned(), response, rtt, weighted, throughput, cores, api, web, batch]
        };
        let [api, web, batch] = SERVICES.map(|service| format!("{} served", service.name));
        Table::new(
            ["Policy", "Response (ms)", "RTT", "Weighted RTT", "Requests/s", "Cores", &api, &web, &batch],
            1,
            self.outcomes.iter().map(row),
        )
    }
}
