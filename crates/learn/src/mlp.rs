use std::ops::Range;

use rand::{Rng, RngExt};

use crate::dense::Dense;

/// Dense layers with a ReLU between each two, and all parameters in one slice.
#[derive(Clone, Debug, PartialEq)]
pub struct Mlp {
    pub(crate) layers: Vec<(Dense, Range<usize>)>,
    pub(crate) parameters: Vec<f32>,
}

/// What a forward pass leaves behind. Reusing one saves its allocations.
#[derive(Clone, Debug, Default)]
pub struct Pass {
    activations: Vec<Vec<f32>>,
}

impl Pass {
    pub fn outputs(&self) -> &[f32] {
        self.layer(self.activations.len() - 1)
    }

    /// What the layer at `index` gave, after its ReLU.
    pub fn layer(&self, index: usize) -> &[f32] {
        &self.activations[index]
    }
}

impl Mlp {
    /// `widths` runs from the inputs to the outputs. Every parameter is zero.
    pub(crate) fn zeroed(widths: &[usize]) -> Self {
        let mut end = 0;
        let layer = |pair: &[usize]| {
            let dense = Dense { inputs: pair[0], outputs: pair[1] };
            end += dense.parameter_count();
            (dense, end - dense.parameter_count()..end)
        };
        let layers = widths.windows(2).map(layer).collect();
        Self { layers, parameters: vec![0.0; end] }
    }

    /// Weights are uniform within `1 / sqrt(inputs)`, and biases zero.
    pub fn random(widths: &[usize], rng: &mut impl Rng) -> Self {
        let mut mlp = Self::zeroed(widths);
        for (dense, range) in &mlp.layers {
            let bound = (dense.inputs as f32).sqrt().recip();
            mlp.parameters[range.start..][..dense.weight_count()]
                .fill_with(|| rng.random_range(-bound..bound));
        }
        mlp
    }

    pub fn parameters(&self) -> &[f32] {
        &self.parameters
    }

    pub fn parameters_mut(&mut self) -> &mut [f32] {
        &mut self.parameters
    }

    pub fn forward(&self, inputs: &[f32], pass: &mut Pass) {
        pass.activations.resize_with(self.layers.len(), Vec::new);
        let mut x = inputs;
        for (index, ((dense, range), y)) in self.layers.iter().zip(&mut pass.activations).enumerate() {
            dense.forward(&self.parameters[range.clone()], x, y);
            if index + 1 < self.layers.len() {
                y.iter_mut().for_each(|value| *value = value.max(0.0));
            }
            x = y;
        }
    }

    /// The loss's gradient for every parameter, given its gradient for the outputs of `pass`.
    pub fn backward(&self, inputs: &[f32], pass: &Pass, output_gradient: &[f32]) -> Vec<f32> {
        let mut gradient = vec![0.0; self.parameters.len()];
        let (mut dy, mut dx) = (output_gradient.to_vec(), Vec::new());
        for (index, (dense, range)) in self.layers.iter().enumerate().rev() {
            let x = if index == 0 { inputs } else { pass.layer(index - 1) };
            dense.parameter_gradient(x, &dy, &mut gradient[range.clone()]);
            if index > 0 {
                dense.input_gradient(&self.parameters[range.clone()], &dy, &mut dx);
                dx.iter_mut()
                    .zip(x)
                    .for_each(|(slope, &value)| *slope = if value > 0.0 { *slope } else { 0.0 });
                std::mem::swap(&mut dx, &mut dy);
            }
        }
        gradient
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::ChaCha8Rng;

    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let mut mlp = Mlp::zeroed(&[5, 7, 6, 3]);
        mlp.parameters.fill_with(|| rng.random_range(-0.5..1.0));
        let inputs: Vec<f32> = (0..4 * 5).map(|_| rng.random_range(-1.0..1.0)).collect();
        let slopes: Vec<f32> = (0..4 * 3).map(|_| rng.random_range(-1.0..1.0)).collect();
        let loss = |mlp: &Mlp, pass: &mut Pass| {
            mlp.forward(&inputs, pass);
            pass.outputs().iter().zip(&slopes).map(|(output, slope)| output * slope).sum::<f32>()
        };

        let pass = &mut Pass::default();
        loss(&mlp, pass);
        let gradient = mlp.backward(&inputs, pass, &slopes);
        assert!(gradient.iter().filter(|slope| slope.abs() > 0.05).count() > gradient.len() / 3);
        for (index, slope) in gradient.iter().enumerate() {
            let [up, down] = [1e-3, -1e-3].map(|nudge| {
                let mut nudged = mlp.clone();
                nudged.parameters[index] += nudge;
                loss(&nudged, pass)
            });
            assert!(((up - down) / 2e-3 - slope).abs() < 5e-3, "parameter {index}");
        }
    }
}
