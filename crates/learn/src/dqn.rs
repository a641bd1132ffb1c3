//! Double deep Q-learning (Mnih et al., 2015; van Hasselt et al., 2016), with one network that values each
//! choice from that choice's own row of the observation.

use std::collections::VecDeque;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::ppo::{Action, End, Environment};
use crate::{Adam, Network, Pass};

const MEMORY: usize = 50_000;
const BATCH: usize = 64;
/// The steps for each update, and the updates for which the target network stands.
const STEPS_PER_UPDATE: usize = 8;
const TARGET_LIFE: usize = 200;
const DISCOUNT: f32 = 0.9;
const RATE: f32 = 1e-3;
/// The chance of a random choice falls from one to this, over this share of the training.
const LEAST_EXPLORATION: f32 = 0.05;
const EXPLORING: f32 = 0.3;

struct Transition {
    chosen: Vec<f32>,
    reward: f32,
    /// The rows of the choices allowed next, of which there are none after the end.
    next: Vec<f32>,
}

pub struct Dqn<E> {
    environments: Vec<E>,
    network: Network,
    target: Network,
    adam: Adam,
    pass: Pass,
    memory: VecDeque<Transition>,
    steps: usize,
    rng: ChaCha8Rng,
}

impl<E: Environment> Dqn<E> {
    /// `layers` takes one row and gives one value. There must be an environment.
    pub fn new(mut environments: Vec<E>, layers: Network, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        environments.iter_mut().for_each(|environment| environment.reset(&mut rng));
        let (network, (pass, memory)) = (layers.randomised(&mut rng), Default::default());
        let adam = Adam::new(network.parameters().len(), 0.0);
        Self { environments, target: network.clone(), network, adam, pass, memory, steps: 0, rng }
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    /// Acts and learns for so many steps, with the share `done` of the training behind. Returns the mean reward.
    pub fn round(&mut self, steps: usize, done: f32) -> f32 {
        let (exploration, mut total) = ((1.0 - done / EXPLORING).max(LEAST_EXPLORATION), 0.0);
        for _ in 0..steps {
            total += self.act(self.steps % self.environments.len(), exploration);
            self.steps += 1;
            if self.steps.is_multiple_of(STEPS_PER_UPDATE) {
                self.update();
            }
            if self.steps.is_multiple_of(STEPS_PER_UPDATE * TARGET_LIFE) {
                self.target = self.network.clone();
            }
        }
        total / steps as f32
    }

    /// The choices that are allowed, and their rows.
    fn options(&self, environment: usize) -> (Vec<usize>, Vec<f32>) {
        let (environment, mut seen, width) =
            (&self.environments[environment], Vec::new(), self.network.inputs());
        environment.observe(&mut seen);
        let choices: Vec<usize> =
            (0..seen.len() / width).filter(|&choice| environment.allows(choice)).collect();
        let rows = choices.iter().flat_map(|choice| &seen[choice * width..][..width]).copied().collect();
        (choices, rows)
    }

    fn best(&mut self, rows: &[f32]) -> usize {
        let values = self.network.forward(rows, &mut self.pass);
        (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or(0)
    }

    fn act(&mut self, environment: usize, exploration: f32) -> f32 {
        let ((choices, rows), width) = (self.options(environment), self.network.inputs());
        let explores = self.rng.random::<f32>() < exploration;
        let place = if explores { self.rng.random_range(0..choices.len()) } else { self.best(&rows) };
        let (reward, end) = self.environments[environment].step(Action::Choice(choices[place]));
        let next = if end == Some(End::Terminated) { Vec::new() } else { self.options(environment).1 };
        if end.is_some() {
            self.environments[environment].reset(&mut self.rng);
        }
        if self.memory.len() == MEMORY {
            self.memory.pop_front();
        }
        self.memory.push_back(Transition { chosen: rows[place * width..][..width].to_vec(), reward, next });
        reward
    }

    fn update(&mut self) {
        let (memory, width) = (std::mem::take(&mut self.memory), self.network.inputs());
        let batch = [(); BATCH].map(|()| &memory[self.rng.random_range(0..memory.len())]);
        let goals = batch.map(|Transition { reward, next, .. }| {
            if next.is_empty() {
                return *reward;
            }
            let row = &next[self.best(next) * width..][..width];
            reward + DISCOUNT * self.target.forward(row, &mut self.pass)[0]
        });
        let inputs: Vec<f32> = batch.iter().flat_map(|transition| &transition.chosen).copied().collect();
        let misses = self.network.forward(&inputs, &mut self.pass).iter().zip(goals);
        // The slope of Huber's loss.
        let mut slopes: Vec<f32> =
            misses.map(|(value, goal)| (value - goal).clamp(-1.0, 1.0) / BATCH as f32).collect();
        let gradient = self.network.backward(&inputs, &mut self.pass, &mut slopes);
        self.adam.step(self.network.parameters_mut(), gradient, RATE);
        self.memory = memory;
    }
}
