use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal, StudentT};

/// The random draws that workloads are made of.
pub struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random::<f64>() < probability
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.random::<f64>()
    }

    /// Each order of magnitude is as likely as the next.
    pub fn log_between(&mut self, low: f64, high: f64) -> f64 {
        self.between(low.ln(), high.ln()).exp()
    }

    pub fn index(&mut self, length: usize) -> usize {
        self.0.random_range(0..length)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.index(choices.len())]
    }

    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    /// A factor near one, with `spread` as the deviation of its logarithm.
    pub fn factor(&mut self, spread: f64) -> f64 {
        (spread * self.normal()).exp()
    }

    pub fn student(&mut self, freedom: f64) -> f64 {
        StudentT::new(freedom).map_or(0.0, |student| self.0.sample(student))
    }

    pub fn poisson(&mut self, mean: f64) -> f64 {
        Poisson::new(mean).map_or(0.0, |poisson| self.0.sample(poisson))
    }

    /// A random walk of unit variance that forgets where it was after about `memory` steps.
    pub fn drift(&mut self, length: usize, memory: f64) -> Vec<f64> {
        let kept = (-1.0 / memory).exp();
        let (fresh, mut value) = ((1.0 - kept * kept).sqrt(), self.normal());
        let next = |_| {
            value = kept * value + fresh * self.normal();
            value
        };
        (0..length).map(next).collect()
    }
}
