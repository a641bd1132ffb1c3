//! An episode is one recorded run, slowed down and given another limit at random, so that a few runs teach much.

use foresail_learn::ppo::{Action, End, Environment};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::Shape;
use super::state::{Columns, STEP, State};
use crate::{Run, Sample};

const SLOWEST: f64 = 16.0;
/// A run that would take more steps than this is not slowed, and is cut off after ten times as many.
const LONG: f64 = 400.0;

#[derive(Clone)]
pub struct Replayed<'a> {
    /// The runs of each workload, so that one with many does not crowd out the rest.
    workloads: &'a [Vec<&'a Run>],
    shape: Shape,
    early_trim: f64,
    run: &'a Run,
    heard: Columns,
    /// The run's seconds in each step, the steps taken, and the sample that they have reached.
    pace: f64,
    steps: f64,
    index: usize,
    state: State,
}

impl<'a> Replayed<'a> {
    pub(super) fn new(workloads: &'a [Vec<&'a Run>], shape: Shape, early_trim: f64) -> Self {
        let (run, state) = (workloads[0][0], State::default());
        Self {
            workloads,
            shape,
            early_trim,
            run,
            heard: shape.columns,
            pace: STEP,
            steps: 0.0,
            index: 0,
            state,
        }
    }

    /// Between two samples, the memory is on the line between them.
    fn advance(&mut self) {
        let (samples, age) = (&self.run.samples, self.steps * self.pace);
        while self.index + 1 < samples.len() && self.run.age(self.index + 1) <= age {
            self.index += 1;
        }
        let (before, after) = (samples[self.index], samples[(self.index + 1).min(samples.len() - 1)]);
        let share = (age - self.run.age(self.index)) / (after.seconds - before.seconds).max(1e-9);
        let memory = before.memory + share.min(1.0) * (after.memory - before.memory);
        self.state.observe(Sample { memory, ..before }, self.heard, self.shape.frames);
        self.steps += 1.0;
    }
}

impl Environment for Replayed<'_> {
    fn reset(&mut self, rng: &mut ChaCha8Rng) {
        let runs = &self.workloads[rng.random_range(0..self.workloads.len())];
        self.run = runs[rng.random_range(0..runs.len())];
        let slowest = (LONG * STEP / self.run.age(self.run.samples.len() - 1).max(STEP)).clamp(1.0, SLOWEST);
        (self.pace, self.steps, self.index) = (STEP / slowest.powf(rng.random()), 0.0, 0);
        // A column that training has may be absent in service.
        let Columns { cache, cpu, faults } = self.shape.columns;
        self.heard = Columns {
            cache: cache && rng.random(),
            cpu: cpu && rng.random(),
            faults: faults && rng.random(),
        };
        let limit = (self.run.limit * 2_f64.powf(rng.random_range(-1.0..1.0))).max(self.run.peak());
        self.state = State::new(limit.max(1.0), self.run.cpu_limit);
        self.advance();
    }

    fn observe(&self, into: &mut Vec<f32>) {
        into.extend_from_slice(self.state.observation());
    }

    fn step(&mut self, action: Action) -> (f32, Option<End>) {
        let Action::Amount(action) = action else { unreachable!("the head gives an amount") };
        self.state.act(action);
        self.advance();
        // Nothing that the policy sees foretells a run's end, so its value must not drop there.
        let over = self.index + 1 == self.run.samples.len() || self.steps > 10.0 * LONG;
        let end = if self.state.is_killed() { Some(End::Terminated) } else { over.then_some(End::Truncated) };
        (self.state.reward(action, self.early_trim) as f32, end)
    }
}
