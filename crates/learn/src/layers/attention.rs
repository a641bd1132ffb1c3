use fearless_simd::prelude::*;
use rand::rngs::ChaCha8Rng;

use super::{Activation, Dense, Given, Layer, Memo, Slopes, Tensor};
use crate::lanes::{LANES, Lanes, load, vectorised};

/// The mean of a sequence's steps, weighted by the softmax of a score that each is given.
#[derive(Clone, Copy, Debug)]
pub struct Attention {
    score: Dense,
}

impl Attention {
    /// `width` must be a multiple of 16.
    pub fn new(width: usize) -> Self {
        assert!(width.is_multiple_of(LANES));
        Self { score: Dense { inputs: width, outputs: 1, activation: Activation::Tanh } }
    }

    /// Adds each of `terms`, times its weight, to the same place in `sums`. The shorter of the two repeats.
    fn add_weighted(&self, sums: &mut [f32], terms: &[f32], weights: &[f32]) {
        let width = self.width();
        vectorised!(_ => for (index, weight) in weights.iter().enumerate() {
            let (to, from) = (index * width % sums.len(), index * width % terms.len());
            for (sum, term) in sums[to..to + width].iter_mut().zip(&terms[from..]) {
                *sum += weight * term;
            }
        });
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let mut sums = Lanes::splat(simd, 0.0);
    for at in (0..a.len()).step_by(LANES) {
        sums = load(simd, a, at).mul_add(load(simd, b, at), sums);
    }
    sums.reduce_sum()
}

impl Layer for Attention {
    fn kind(&self) -> &'static str {
        "attention"
    }

    fn width(&self) -> usize {
        self.score.inputs
    }

    fn tensors(&self) -> Vec<Tensor> {
        self.score.tensors()
    }

    fn forward(&self, Given { parameters, x, samples }: Given, memo: &mut Memo, _: Option<&mut ChaCha8Rng>) {
        let [scores, weights, totals, _] = &mut memo.buffers;
        self.score.apply(parameters, x, scores);
        // A score is within one of zero, so its exponential needs no guard.
        weights.set(scores);
        weights.iter_mut().for_each(|weight| *weight = weight.exp());
        let totals = totals.zeroed(samples);
        crate::matrix::add_columns(totals, weights);
        weights.iter_mut().zip(totals.iter().cycle()).for_each(|(weight, total)| *weight /= total);
        self.add_weighted(memo.y.zeroed(samples * self.width()), x, weights);
    }

    fn backward(&self, Given { parameters, x, samples }: Given, memo: &mut Memo, slopes: Slopes) {
        let (Slopes { dy, gradient, mut dx }, width) = (slopes, self.width());
        let [scores, weights, _, d_scores] = &mut memo.buffers;
        let d_scores = d_scores.sized(scores.len());
        vectorised!(simd => for (index, step) in x.chunks_exact(width).enumerate() {
            let sample = index % samples * width..(index % samples + 1) * width;
            let (dy, mean) = (&dy[sample.clone()], &memo.y[sample]);
            d_scores[index] = weights[index] * (dot(simd, dy, step) - dot(simd, dy, mean));
        });
        self.score.differentiate(
            parameters,
            x,
            scores,
            Slopes { dy: d_scores, gradient, dx: dx.as_deref_mut() },
        );
        if let Some(dx) = dx {
            self.add_weighted(dx, dy, weights);
        }
    }
}
