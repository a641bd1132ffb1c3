use rand::rngs::ChaCha8Rng;

use super::{Given, Layer, Memo, Slopes, Start, Tensor};
use crate::buffer::Buffer;
use crate::lanes::{tanh_in_place, vectorised};
use crate::matrix::{add_applied, add_columns, add_product, columns, columns_mut, fill_columns, set_product};

#[derive(Clone, Copy, Debug)]
pub enum Activation {
    Linear,
    Relu,
    Tanh,
}

/// `y = activation(Wx + b)`, at every step. Its parameters are `W`, one input after another, and `b`.
#[derive(Clone, Copy, Debug)]
pub struct Dense {
    pub inputs: usize,
    pub outputs: usize,
    pub activation: Activation,
}

impl Dense {
    pub(super) fn apply(self, parameters: &[f32], x: &[f32], y: &mut Buffer) {
        let (weights, bias) = parameters.split_at(self.inputs * self.outputs);
        let y = y.sized(x.len() / self.inputs * self.outputs);
        fill_columns(y, bias);
        add_applied(y, self.outputs, 0..self.outputs, weights, x);
        vectorised!(simd => match self.activation {
            Activation::Linear => {}
            Activation::Relu => y.iter_mut().for_each(|value| *value = value.max(0.0)),
            Activation::Tanh => tanh_in_place(simd, y),
        });
    }

    pub(super) fn differentiate(self, parameters: &[f32], x: &[f32], y: &[f32], slopes: Slopes) {
        let Slopes { dy, gradient, dx } = slopes;
        let pairs = dy.iter_mut().zip(y);
        vectorised!(_ => match self.activation {
            Activation::Linear => {}
            Activation::Relu => pairs.for_each(|(slope, &y)| *slope = if y > 0.0 { *slope } else { 0.0 }),
            Activation::Tanh => pairs.for_each(|(slope, y)| *slope *= 1.0 - y * y),
        });
        let (weights, bias) = gradient.split_at_mut(self.inputs * self.outputs);
        add_columns(bias, dy);
        let dy = columns(dy, self.outputs);
        add_product(columns_mut(weights, self.outputs), dy, columns(x, self.inputs).transpose());
        if let Some(dx) = dx {
            let weights = columns(&parameters[..weights.len()], self.outputs);
            set_product(columns_mut(dx, self.inputs), weights.transpose(), dy);
        }
    }
}

impl Layer for Dense {
    fn kind(&self) -> &'static str {
        "dense"
    }

    fn width(&self) -> usize {
        self.outputs
    }

    fn tensors(&self) -> Vec<Tensor> {
        vec![
            Tensor::new("weight", &[self.inputs, self.outputs], Start::FanIn(self.inputs)),
            Tensor::new("bias", &[self.outputs], Start::Constant(0.0)),
        ]
    }

    fn forward(&self, given: Given, memo: &mut Memo, _: Option<&mut ChaCha8Rng>) {
        self.apply(given.parameters, given.x, &mut memo.y);
    }

    fn backward(&self, given: Given, memo: &mut Memo, slopes: Slopes) {
        self.differentiate(given.parameters, given.x, &memo.y, slopes);
    }
}
