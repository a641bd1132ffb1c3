//! Each layer's one implementation, for training and inference alike.
//!
//! A layer is only a shape. Its parameters are a stretch of the network's, and what it computes is kept
//! in a [`Memo`], so that any number of threads can run one network.

mod attention;
mod cell;
mod compose;
mod convolution;
mod dense;
mod dropout;
mod recurrent;
mod steps;

use std::fmt::Debug;

use rand::rngs::ChaCha8Rng;

pub use self::attention::Attention;
pub use self::cell::Cell;
pub use self::compose::{Branches, Chain};
pub use self::convolution::Convolution;
pub use self::dense::{Activation, Dense};
pub use self::dropout::Dropout;
pub use self::recurrent::Recurrent;
pub use self::steps::{LastStep, Unroll};
use crate::buffer::Buffer;

pub trait Layer: Debug + Send + Sync {
    /// Names its tensors in a weight file.
    fn kind(&self) -> &'static str;

    /// The values that it gives for one sample at one step.
    fn width(&self) -> usize;

    /// In the order of the parameters.
    fn tensors(&self) -> Vec<Tensor> {
        Vec::new()
    }

    /// Leaves the result in `memo.y`. There is `noise` only in training.
    fn forward(&self, given: Given, memo: &mut Memo, noise: Option<&mut ChaCha8Rng>);

    /// Follows a forward pass with the same `given`, once. It may overwrite `slopes.dy`.
    fn backward(&self, given: Given, memo: &mut Memo, slopes: Slopes);
}

#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub parameters: &'a [f32],
    pub x: &'a [f32],
    pub samples: usize,
}

/// The loss's gradients around a layer.
pub struct Slopes<'a> {
    /// For the outputs.
    pub dy: &'a mut [f32],
    /// For the parameters. It starts at zero.
    pub gradient: &'a mut [f32],
    /// For the inputs, if anything comes before. It starts at any value.
    pub dx: Option<&'a mut [f32]>,
}

/// What a layer computed, and room for it to work in.
#[derive(Clone, Debug, Default)]
pub struct Memo {
    pub(crate) y: Buffer,
    buffers: [Buffer; 4],
    pub(crate) inner: Vec<Memo>,
}

#[derive(Clone, Debug)]
pub struct Tensor {
    pub(crate) name: String,
    pub(crate) shape: Vec<usize>,
    pub(crate) start: Start,
}

/// A tensor's values before training.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Start {
    /// Uniform within one over the root of this.
    FanIn(usize),
    Constant(f32),
}

impl Tensor {
    fn new(name: &str, shape: &[usize], start: Start) -> Self {
        Self { name: name.to_owned(), shape: shape.to_vec(), start }
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }
}
