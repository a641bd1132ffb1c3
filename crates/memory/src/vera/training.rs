//! Trains a grid of policies, and picks one as the paper does.

use std::collections::BTreeMap;

use foresail_learn::ppo::{Diagnostics, Head, Ppo, Settings};
use rayon::prelude::*;
use serde::Serialize;

use super::environment::Replayed;
use super::state::Columns;
use super::{Agent, Model, Shape};
use crate::Run;

const ENVIRONMENTS: usize = 4;
/// Each depth is judged after a third, two thirds and all of its steps.
const BUDGETS: usize = 3;
/// Of every ten runs of a workload, these are held out.
const HELD_OUT: [usize; 3] = [2, 4, 8];

#[derive(Clone, Debug)]
pub struct Recipe {
    pub frames: Vec<usize>,
    pub steps: usize,
    /// The reward for trimming during start-up.
    pub early_trim: f64,
    pub seed: u64,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum CannotTrain {
    #[error("training needs at least {0} runs of two or more samples, to hold some out")]
    TooFewRuns(usize),
    #[error("the training diverged")]
    Diverged,
}

/// One of the grid, and how it did on the runs held out.
#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    #[serde(skip)]
    pub model: Model,
    pub frames: usize,
    pub steps: usize,
    pub killed: usize,
    pub runs: usize,
    /// Means over the runs' steps: the memory over the limit, and the rest of the limit over the original.
    pub utilisation: f64,
    pub waste: f64,
}

impl Recipe {
    pub const FRAMES: [usize; 4] = [1, 2, 4, 6];
    pub const MOST_FRAMES: usize = super::MOST_FRAMES;
    pub const ROUND: usize = ENVIRONMENTS * Settings::DEFAULT.steps;

    /// In all, for a progress bar.
    pub fn rounds(&self) -> usize {
        self.frames.len() * BUDGETS * self.steps.div_ceil(BUDGETS * Self::ROUND)
    }

    /// The grid, and the place of the one chosen. The depths train side by side, and no result depends on that.
    pub fn train(
        &self,
        runs: &[Run],
        report: impl Fn(usize, Diagnostics) + Sync,
    ) -> Result<(Vec<Candidate>, usize), CannotTrain> {
        let mut sorted: Vec<&Run> = runs.iter().filter(|run| run.samples.len() > 1).collect();
        sorted.sort_by_key(|run| &run.workload);
        let (mut workloads, mut held) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (index, run) in sorted.into_iter().enumerate() {
            if HELD_OUT.contains(&(index % 10)) {
                held.push(run)
            } else {
                workloads.entry(&run.workload).or_default().push(run)
            }
        }
        if held.is_empty() {
            return Err(CannotTrain::TooFewRuns(HELD_OUT[0] + 1));
        }
        let (workloads, columns): (Vec<_>, _) = (workloads.into_values().collect(), Columns::of(runs));
        let rounds = self.steps.div_ceil(BUDGETS * Self::ROUND);
        let depth = |&frames: &usize| {
            let mut shape = Shape { frames, columns, steps: 0, seed: self.seed };
            let environments = vec![Replayed::new(&workloads, shape, self.early_trim); ENVIRONMENTS];
            let mut ppo = Ppo::new(environments, Head::Amount, Settings::DEFAULT, self.seed);
            [(); BUDGETS].map(|()| {
                (0..rounds).for_each(|_| report(frames, ppo.round()));
                shape.steps += rounds * Self::ROUND;
                judge(Model { shape, actor: ppo.actor().clone() }, &held)
            })
        };
        let mut grid: Vec<Candidate> = self.frames.par_iter().with_max_len(1).flat_map_iter(depth).collect();
        grid.retain(|candidate| candidate.model.actor.parameters().iter().all(|value| value.is_finite()));
        let points: Vec<_> =
            grid.iter().map(|one| [one.killed as f64, one.waste, -one.utilisation]).collect();
        Ok((grid, choose(&points).ok_or(CannotTrain::Diverged)?))
    }
}

fn judge(model: Model, runs: &[&Run]) -> Candidate {
    let (mut killed, mut utilisation, mut waste) = (0, 0.0, 0.0);
    for run in runs {
        let (mut agent, mut died) = (Agent::new(run.limit, run.cpu_limit), false);
        let share = ((runs.len() * run.samples.len()) as f64).recip();
        for sample in &run.samples {
            died |= sample.memory > agent.limit();
            utilisation += share * (sample.memory / agent.limit()).min(1.0);
            waste += share * (agent.limit() - sample.memory).max(0.0) / run.limit;
            agent.observe(&model, *sample);
        }
        killed += usize::from(died);
    }
    Candidate {
        frames: model.shape.frames,
        steps: model.shape.steps,
        model,
        killed,
        runs: runs.len(),
        utilisation,
        waste,
    }
}

/// Of the points on the Pareto front of the first two measures, the nearest to the ideal under min-max and
/// z-score scaling together. Lower is better in each measure.
fn choose(points: &[[f64; 3]]) -> Option<usize> {
    let count = points.len() as f64;
    let scales = [0, 1, 2].map(|measure| {
        let values = points.iter().map(move |point| point[measure]);
        let (best, mean) = (values.clone().fold(f64::MAX, f64::min), values.clone().sum::<f64>() / count);
        let deviation = (values.clone().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
        (best, [values.fold(f64::MIN, f64::max) - best, deviation])
    });
    let distance = |index: usize, scaling: usize| {
        let parts = points[index]
            .iter()
            .zip(scales)
            .map(|(value, (best, units))| (value - best) / units[scaling].max(1e-12));
        parts.map(|part| part * part).sum::<f64>().sqrt()
    };
    let beats = |a: &[f64; 3], b: &[f64; 3]| a[0] <= b[0] && a[1] <= b[1] && a[..2] != b[..2];
    let front: Vec<usize> =
        (0..points.len()).filter(|&index| !points.iter().any(|other| beats(other, &points[index]))).collect();
    // Where the two scalings disagree, each counts by how much further a point is than its nearest.
    let nearest =
        [0, 1].map(|scaling| front.iter().map(|&index| distance(index, scaling)).fold(f64::MAX, f64::min));
    let regret = |index: usize| {
        (0..2).map(|scaling| distance(index, scaling) / nearest[scaling].max(1e-12)).sum::<f64>()
    };
    front.iter().copied().min_by(|&a, &b| regret(a).total_cmp(&regret(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_choice_is_on_the_front_and_near_the_ideal() {
        let points = [[0.0, 0.6, -0.3], [2.0, 0.25, -0.7], [9.0, 0.1, -0.8], [3.0, 0.26, -1.0]];
        assert_eq!([choose(&points), choose(&points[..1]), choose(&[])], [Some(1), Some(0), None]);
    }
}
