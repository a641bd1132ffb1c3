//! The objective's weights as one price for each target.

use crate::{Board, Objective};

/// What a dollar spent on each target counts as. The aims have no common unit, so the weights are taken as
/// exponents: with equal ones, a tenth less energy or time makes up for a tenth more money.
pub fn markups(board: &Board, objective: Objective) -> Vec<f64> {
    let (targets, total) = (&board.platform().targets, 1.0 - objective.deadlines);
    let metered = targets.iter().all(|target| target.max_watts > 0.0);
    let [time, cost, energy] = match total > 1e-9 {
        true => [objective.makespan, objective.cost, objective.energy].map(|weight| weight / total),
        false => [1.0, 0.0, 0.0],
    };
    let markups = targets.iter().enumerate().map(|(index, target)| {
        let price = board.fleet().price_of_work(index);
        let draw = if metered { target.max_watts / target.power() } else { 1.0 };
        price.powf(cost - 1.0) * draw.powf(energy) * target.speed.powf(-time)
    });
    let markups: Vec<f64> = markups.collect();
    let usual = (markups.iter().map(|markup| markup.ln()).sum::<f64>() / markups.len() as f64).exp();
    markups.into_iter().map(|markup| markup / usual).collect()
}
