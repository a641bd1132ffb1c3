use std::sync::Arc;

use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt};

use crate::buffer::Buffer;
use crate::layers::{Chain, Given, Layer, Memo, Slopes, Start};

/// Layers, and all their parameters in one slice.
#[derive(Clone, Debug)]
pub struct Network {
    pub(crate) layers: Arc<Chain>,
    inputs: usize,
    parameters: Buffer,
}

/// What a pass leaves behind. Reusing one saves its allocations.
#[derive(Clone, Debug, Default)]
pub struct Pass {
    memo: Memo,
    gradient: Buffer,
}

impl Pass {
    pub fn outputs(&self) -> &[f32] {
        &self.memo.y
    }

    /// What the layer at `index` gave.
    pub fn layer(&self, index: usize) -> &[f32] {
        &self.memo.inner[index].y
    }
}

impl Network {
    /// Takes `inputs` values for each sample. Every parameter is zero.
    pub fn new(inputs: usize, layers: Chain) -> Self {
        let mut parameters = Buffer::default();
        parameters.zeroed(layers.tensors().iter().map(|tensor| tensor.len()).sum());
        Self { layers: Arc::new(layers), inputs, parameters }
    }

    /// The same layers, ready to train.
    pub fn randomised(mut self, rng: &mut impl Rng) -> Self {
        let mut rest = self.parameters.iter_mut();
        for tensor in self.layers.tensors() {
            let mut value = || match tensor.start {
                Start::FanIn(inputs) => {
                    let bound = (inputs as f32).sqrt().recip();
                    rng.random_range(-bound..bound)
                }
                Start::Constant(value) => value,
            };
            rest.by_ref().take(tensor.len()).for_each(|parameter| *parameter = value());
        }
        self
    }

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn parameters(&self) -> &[f32] {
        &self.parameters
    }

    pub fn parameters_mut(&mut self) -> &mut [f32] {
        &mut self.parameters
    }

    fn given<'a>(&'a self, x: &'a [f32]) -> Given<'a> {
        Given { parameters: &self.parameters, x, samples: x.len() / self.inputs }
    }

    /// There must be at least one sample.
    pub fn forward<'a>(&self, inputs: &[f32], pass: &'a mut Pass) -> &'a [f32] {
        self.layers.forward(self.given(inputs), &mut pass.memo, None);
        pass.outputs()
    }

    /// The same with dropout.
    pub fn forward_in_training<'a>(
        &self,
        inputs: &[f32],
        pass: &'a mut Pass,
        noise: &mut ChaCha8Rng,
    ) -> &'a [f32] {
        self.layers.forward(self.given(inputs), &mut pass.memo, Some(noise));
        pass.outputs()
    }

    /// The loss's gradient for every parameter, given its `slopes` for the outputs. It uses `pass` up.
    pub fn backward<'a>(&self, inputs: &[f32], pass: &'a mut Pass, slopes: &mut [f32]) -> &'a mut [f32] {
        let slopes = Slopes { dy: slopes, gradient: pass.gradient.zeroed(self.parameters.len()), dx: None };
        self.layers.backward(self.given(inputs), &mut pass.memo, slopes);
        &mut pass.gradient
    }
}
