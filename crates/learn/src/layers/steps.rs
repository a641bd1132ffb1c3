//! From samples to sequences, and back.

use std::ops::Range;

use rand::rngs::ChaCha8Rng;

use super::{Given, Layer, Memo, Slopes};

/// Reads a stretch of each sample as a sequence with `width` values a step.
#[derive(Clone, Debug)]
pub struct Unroll {
    pub stretch: Range<usize>,
    pub width: usize,
}

impl Unroll {
    /// Where each value of the sequence lies in the input.
    fn sources(&self, given: Given) -> impl Iterator<Item = usize> {
        let length = given.x.len() / given.samples;
        let step = move |start| (0..given.samples).map(move |sample| sample * length + start);
        self.stretch.clone().step_by(self.width).flat_map(step).flat_map(|start| start..start + self.width)
    }
}

impl Layer for Unroll {
    fn kind(&self) -> &'static str {
        "unroll"
    }

    fn width(&self) -> usize {
        self.width
    }

    fn forward(&self, given: Given, memo: &mut Memo, _: Option<&mut ChaCha8Rng>) {
        let y = memo.y.sized(given.samples * self.stretch.len());
        self.sources(given).enumerate().for_each(|(index, source)| y[index] = given.x[source]);
    }

    fn backward(&self, given: Given, _: &mut Memo, Slopes { dy, dx, .. }: Slopes) {
        let Some(dx) = dx else { return };
        dx.fill(0.0);
        self.sources(given).zip(dy).for_each(|(source, slope)| dx[source] = *slope);
    }
}

/// The end of a sequence of this width.
#[derive(Clone, Copy, Debug)]
pub struct LastStep(pub usize);

impl Layer for LastStep {
    fn kind(&self) -> &'static str {
        "last"
    }

    fn width(&self) -> usize {
        self.0
    }

    fn forward(&self, Given { x, samples, .. }: Given, memo: &mut Memo, _: Option<&mut ChaCha8Rng>) {
        memo.y.set(&x[x.len() - samples * self.0..]);
    }

    fn backward(&self, _: Given, _: &mut Memo, Slopes { dy, dx, .. }: Slopes) {
        let Some(dx) = dx else { return };
        let (earlier, last) = dx.split_at_mut(dx.len() - dy.len());
        earlier.fill(0.0);
        last.copy_from_slice(dy);
    }
}
