//! A lower bound on cost.
//!
//! Work is taken for a fluid that any machine can do once it has arrived, with no boot, idling, egress, dependency
//! or deadline. The cheapest target does all that it can, then the next, and so on.

use super::Scenario;
use crate::HOUR;

/// For any schedule that is over by `end`.
pub fn cost(scenario: &Scenario, end: f64) -> f64 {
    let (targets, weather) = (&scenario.platform.targets, &scenario.weather);
    let unit_price = |target: usize| weather.prices[target].lowest() / HOUR / targets[target].power();
    let mut order = Vec::from_iter(0..targets.len());
    order.sort_by(|&a, &b| unit_price(a).total_cmp(&unit_price(b)));

    // From each arrival on: its time, the work that comes, and what the targets so far could do.
    let mut tails: Vec<(f64, f64, f64)> = Vec::with_capacity(scenario.arrivals.len());
    for arrival in scenario.arrivals.iter().rev() {
        let work = arrival
            .graph
            .tasks()
            .iter()
            .zip(&arrival.runtimes)
            .map(|(task, runtime)| task.size.cores() * runtime);
        tails.push((arrival.at, tails.last().map_or(0.0, |tail| tail.1) + work.sum::<f64>(), 0.0));
    }
    let (mut left, mut cost) = (tails.last().map_or(0.0, |tail| tail.1), 0.0);
    for target in order {
        let (limits, mut still) = (&weather.limits[target], 0.0_f64);
        for (at, work, done) in &mut tails {
            *done += targets[target].power() * (limits.integral(end) - limits.integral(*at));
            still = still.max(*work - *done);
        }
        cost += unit_price(target) * (left - still);
        left = still;
        if left == 0.0 {
            break;
        }
    }
    cost
}
