//! Times PPO on one thread, with the default settings and an environment that costs next to nothing.

use std::time::Instant;

use foresail_learn::ppo::{Action, End, Environment, Head, Ppo, Settings};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

const ROUNDS: usize = 12;

/// Fourteen numbers, the first of which is to be steered to zero for 200 steps.
#[derive(Clone, Default)]
struct Steering([f32; 14], u32);

impl Environment for Steering {
    fn reset(&mut self, rng: &mut ChaCha8Rng) {
        *self = Self(rng.random(), 0);
    }

    fn observe(&self, into: &mut Vec<f32>) {
        into.extend(self.0);
    }

    fn step(&mut self, action: Action) -> (f32, Option<End>) {
        let Action::Amount(push) = action else { unreachable!("the head gives an amount") };
        (self.0[0], self.1) = (self.0[0] + 0.1 * push.clamp(-1.0, 1.0), self.1 + 1);
        (-self.0[0].abs(), (self.1 == 200).then_some(End::Truncated))
    }
}

fn main() {
    let (mut ppo, began) =
        (Ppo::new(vec![Steering::default(); 4], Head::Amount, Settings::DEFAULT, 1), Instant::now());
    let rounds: Vec<_> = (0..ROUNDS).map(|_| ppo.round()).collect();
    let speed = (ROUNDS * rounds[0].steps) as f64 / began.elapsed().as_secs_f64();
    println!(
        "{}",
        serde_json::json!({"steps_per_second": speed.round(), "last_mean_reward": rounds[ROUNDS - 1].mean_reward})
    );
}
