//! The layers, optimiser and weight files behind Foresail's learned models.
//!
//! A batch is a flat slice with one sample after another. Every backward pass is written out, and
//! checked against finite differences.

mod adam;
mod dense;
mod mlp;
mod weights;

pub use adam::Adam;
pub use mlp::{Mlp, Pass};
pub use weights::BadWeights;
