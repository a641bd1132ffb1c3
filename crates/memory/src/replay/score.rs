use serde::Serialize;

use super::{Flight, workloads};
use crate::{GIB, Run};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Score {
    /// The share of the gap between a run's own limit and its memory that was freed. A killed run has none, and
    /// every workload weighs the same.
    pub reclaimed: f64,
    /// The limits, summed over time. A killed run counts until it dies, and again in full at its own limit.
    pub gib_hours: f64,
    pub killed: usize,
    /// The changes of a running container's limit.
    pub resizes: usize,
}

impl Score {
    pub fn of(runs: &[Run], flights: &[Flight]) -> Self {
        let groups = workloads(runs);
        groups.iter().map(|members| Self::of_workload(runs, flights, members)).fold(
            Self::default(),
            |sum, one| Self {
                reclaimed: sum.reclaimed + one.reclaimed / groups.len() as f64,
                gib_hours: sum.gib_hours + one.gib_hours,
                killed: sum.killed + one.killed,
                resizes: sum.resizes + one.resizes,
            },
        )
    }

    pub fn of_workload(runs: &[Run], flights: &[Flight], members: &[usize]) -> Self {
        let mut score = Self::default();
        for (run, flight) in members.iter().map(|&index| (&runs[index], &flights[index])) {
            let summed = |count: usize, amount: &dyn Fn(usize) -> f64| {
                (0..count).map(|index| run.span(index) * amount(index)).sum::<f64>()
            };
            let (count, lived) = (run.samples.len(), flight.killed.unwrap_or(run.samples.len()));
            let (held, own) = (summed(lived, &|index| flight.limits[index]), summed(count, &|_| run.limit));
            let headroom = own - summed(count, &|index| run.samples[index].memory);
            if flight.killed.is_none() && headroom > 0.0 {
                score.reclaimed += (own - held) / headroom / members.len() as f64;
            }
            score.gib_hours += (held + flight.killed.map_or(0.0, |_| own)) / GIB / 3600.0;
            score.killed += usize::from(flight.killed.is_some());
            score.resizes += flight.limits[..lived].windows(2).filter(|pair| pair[0] != pair[1]).count();
        }
        score
    }
}
