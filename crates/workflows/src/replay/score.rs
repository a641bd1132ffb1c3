//! What a schedule came to.

use foresail_series::stats::quantile;
use serde::Serialize;

use super::{Scenario, Schedule, bound};
use crate::HOUR;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Score {
    /// The mean, over graphs, of the time from arrival to the last task's end.
    pub makespan_seconds: f64,
    pub last_end_seconds: f64,
    /// Machines and egress together.
    pub cost: f64,
    pub egress_cost: f64,
    /// No schedule that ends by the same time could cost less.
    pub cost_bound: f64,
    pub energy_kwh: f64,
    /// Graphs that end after their deadline, as a number and as a share.
    pub missed_deadlines: f64,
    pub missed_share: f64,
    /// 95% of the graphs end no later than this after their deadline.
    pub lateness_p95_seconds: f64,
    /// Attempts that went down with their machine.
    pub preemptions: f64,
}

impl Score {
    pub fn of(scenario: &Scenario, schedule: &Schedule) -> Self {
        let (targets, arrivals) = (&scenario.platform.targets, &scenario.arrivals);
        let (mut score, mut ends, mut joules) = (Self::default(), vec![0.0_f64; arrivals.len()], 0.0);
        for lease in &schedule.leases {
            let prices = &scenario.weather.prices[lease.target];
            score.cost += (prices.integral(lease.stopped) - prices.integral(lease.started)) / HOUR;
            joules += targets[lease.target].idle_watts * (lease.stopped - lease.started);
        }
        for attempt in &schedule.attempts {
            let (run, target) = (attempt.task.run(), &targets[schedule.leases[attempt.machine].target]);
            let size = arrivals[run].graph.tasks()[attempt.task.task()].size;
            joules += target.busy_watts(size) * (attempt.end - attempt.start).max(0.0);
            score.egress_cost += attempt.egress;
            score.preemptions += f64::from(attempt.lost);
            ends[run] = ends[run].max(attempt.end);
        }
        let (count, both) = (arrivals.len() as f64, || arrivals.iter().zip(&ends));
        let mut lateness: Vec<f64> =
            both().map(|(one, end)| (end - (one.at + one.deadline)).max(0.0)).collect();
        let missed = lateness.iter().filter(|&&late| late > 1e-6).count() as f64;
        Self {
            makespan_seconds: both().map(|(arrival, end)| end - arrival.at).sum::<f64>() / count,
            last_end_seconds: schedule.end(),
            cost: score.cost + score.egress_cost,
            cost_bound: bound::cost(scenario, schedule.end()),
            energy_kwh: joules / HOUR / 1000.0,
            missed_deadlines: missed,
            missed_share: missed / count,
            lateness_p95_seconds: quantile(&mut lateness, 0.95).unwrap_or(0.0),
            ..score
        }
    }

    /// In the order of the objective's weights.
    pub fn aims(&self) -> [f64; 4] {
        [self.makespan_seconds, self.cost, self.energy_kwh, self.missed_share]
    }

    /// There must be one.
    pub fn mean(scores: &[Self]) -> Self {
        let mean = |figure: fn(&Self) -> f64| scores.iter().map(figure).sum::<f64>() / scores.len() as f64;
        Self {
            makespan_seconds: mean(|score| score.makespan_seconds),
            last_end_seconds: mean(|score| score.last_end_seconds),
            cost: mean(|score| score.cost),
            egress_cost: mean(|score| score.egress_cost),
            cost_bound: mean(|score| score.cost_bound),
            energy_kwh: mean(|score| score.energy_kwh),
            missed_deadlines: mean(|score| score.missed_deadlines),
            missed_share: mean(|score| score.missed_share),
            lateness_p95_seconds: mean(|score| score.lateness_p95_seconds),
            preemptions: mean(|score| score.preemptions),
        }
    }
}
