use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

/// The shape of `y = Wx + b`. Its parameters are `W`, one input after another, and then `b`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Dense {
    pub inputs: usize,
    pub outputs: usize,
}

impl Dense {
    pub fn weight_count(self) -> usize {
        self.inputs * self.outputs
    }

    pub fn parameter_count(self) -> usize {
        self.weight_count() + self.outputs
    }

    pub fn forward(self, parameters: &[f32], x: &[f32], y: &mut Vec<f32>) {
        let (weights, bias) = parameters.split_at(self.weight_count());
        y.clear();
        (0..x.len() / self.inputs).for_each(|_| y.extend_from_slice(bias));
        let (weights, x) = (columns(weights, self.outputs), columns(x, self.inputs));
        matmul(columns_mut(y, self.outputs), Accum::Add, weights, x, 1.0, Par::Seq);
    }

    /// Overwrites `gradient` with the loss's gradient for the parameters, given `dy` for the outputs.
    pub fn parameter_gradient(self, x: &[f32], dy: &[f32], gradient: &mut [f32]) {
        let (weights, bias) = gradient.split_at_mut(self.weight_count());
        let (weights, x) = (columns_mut(weights, self.outputs), columns(x, self.inputs));
        matmul(weights, Accum::Replace, columns(dy, self.outputs), x.transpose(), 1.0, Par::Seq);
        bias.fill(0.0);
        for sample in dy.chunks_exact(self.outputs) {
            bias.iter_mut().zip(sample).for_each(|(sum, value)| *sum += value);
        }
    }

    pub fn input_gradient(self, parameters: &[f32], dy: &[f32], dx: &mut Vec<f32>) {
        dx.resize(dy.len() / self.outputs * self.inputs, 0.0);
        let weights = columns(&parameters[..self.weight_count()], self.outputs);
        let (dx, dy) = (columns_mut(dx, self.inputs), columns(dy, self.outputs));
        matmul(dx, Accum::Replace, weights.transpose(), dy, 1.0, Par::Seq);
    }
}

fn columns(values: &[f32], height: usize) -> MatRef<'_, f32> {
    MatRef::from_column_major_slice(values, height, values.len() / height)
}

fn columns_mut(values: &mut [f32], height: usize) -> MatMut<'_, f32> {
    let width = values.len() / height;
    MatMut::from_column_major_slice_mut(values, height, width)
}
