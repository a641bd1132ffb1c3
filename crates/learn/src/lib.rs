//! The layers, optimiser, PPO, DQN and weight files behind Foresail's learned models.
//!
//! A network's inputs and outputs are flat slices with one sample after another. Between layers, a
//! sequence is one step after another, each holding the whole batch. Every backward pass is written
//! out, and checked against finite differences.

mod adam;
mod buffer;
pub mod dqn;
mod lanes;
pub mod layers;
mod matrix;
pub mod nets;
mod network;
pub mod ppo;
mod weights;

pub use adam::{Adam, clip};
pub use matrix::{least_squares, ridge};
pub use network::{Network, Pass};
pub use weights::{BadWeights, WeightFile};
