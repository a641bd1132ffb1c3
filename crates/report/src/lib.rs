//! Results for people: terminal tables, and HTML pages that need no network and run no script.

mod chart;
pub mod forecast;
mod page;
pub mod replicas;
mod table;

use foresail_forecast::Cycle;
use foresail_series::Series;
use foresail_series::duration::show;
use foresail_series::text::number;
use jiff::Timestamp;

/// The series that a result is about.
pub struct Input<'a> {
    /// A file, a query or the sample, in the user's words.
    pub name: &'a str,
    pub series: &'a Series,
}

impl Input<'_> {
    fn description(&self) -> String {
        let (series, samples) = (self.series, self.series.measured().count());
        let gaps = match series.len() - samples {
            0 => String::new(),
            gaps => format!(", {} missing", number(gaps as f64)),
        };
        format!(
            "{}: {} samples, {} apart, over {}{gaps}",
            self.name,
            number(samples as f64),
            series.step(),
            show(series.span())
        )
    }
}

fn cycles(cycles: &[Cycle]) -> String {
    let periods: Vec<String> = cycles.iter().map(|cycle| show(cycle.period)).collect();
    if periods.is_empty() { "none found".to_owned() } else { periods.join(", ") }
}

fn moment(time: Timestamp) -> String {
    time.strftime(if time.as_second() % 60 == 0 { "%Y-%m-%d %H:%M" } else { "%Y-%m-%d %H:%M:%S" }).to_string()
}
