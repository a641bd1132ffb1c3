use std::collections::BTreeSet;

use rand::rngs::ChaCha8Rng;

use super::{Activation, Dense, Given, Layer, Memo, Slopes, Tensor};
use crate::matrix::add;

const KERNEL: usize = 3;

/// A dilated causal convolution with a ReLU, added to its input if the widths agree. It computes only the
/// steps that something later reads: for a head on the last step, half as many with each layer.
#[derive(Clone, Debug)]
pub struct Convolution {
    inputs: usize,
    dense: Dense,
    /// For each step computed, the steps of the input that it reads, oldest first. Before the start are zeros.
    taps: Vec<[Option<usize>; KERNEL]>,
}

impl Convolution {
    /// Layers that take `steps` of `inputs` values, and give `channels` for each of the last `kept` steps.
    pub fn stack(
        steps: usize,
        inputs: usize,
        channels: usize,
        dilations: &[usize],
        kept: usize,
    ) -> Vec<Self> {
        let mut computed: Vec<usize> = (steps - kept..steps).collect();
        let layer = |(depth, &dilation): (usize, &usize)| {
            let reads = |&step: &usize| [2, 1, 0].map(|back| step.checked_sub(back * dilation));
            let (inputs, given): (_, Vec<usize>) = match depth {
                0 => (inputs, (0..steps).collect()),
                _ => (
                    channels,
                    BTreeSet::from_iter(computed.iter().flat_map(reads).flatten()).into_iter().collect(),
                ),
            };
            let place = |step: Option<usize>| given.binary_search(&step?).ok();
            let taps = computed.iter().map(|step| reads(step).map(place)).collect();
            computed = given;
            let dense = Dense { inputs: KERNEL * inputs, outputs: channels, activation: Activation::Relu };
            Self { inputs, dense, taps }
        };
        let mut layers: Vec<Self> = dilations.iter().enumerate().rev().map(layer).collect();
        layers.reverse();
        layers
    }

    /// Calls `link` with where each read lies in the patches and in the input.
    fn each_read(&self, samples: usize, mut link: impl FnMut(usize, usize)) {
        for (step, taps) in self.taps.iter().enumerate() {
            for (tap, source) in taps.iter().enumerate().filter_map(|(tap, source)| Some((tap, (*source)?))) {
                for sample in 0..samples {
                    let patch = (step * samples + sample) * KERNEL + tap;
                    link(patch * self.inputs, (source * samples + sample) * self.inputs);
                }
            }
        }
    }

    /// The same for each whole step that skips the layer: where it lies in the output and in the input.
    fn each_shortcut(&self, size: usize, mut link: impl FnMut(usize, usize)) {
        let sources = self.taps.iter().filter_map(|taps| taps[KERNEL - 1]);
        if self.inputs == self.width() {
            sources.enumerate().for_each(|(step, source)| link(step * size, source * size));
        }
    }
}

impl Layer for Convolution {
    fn kind(&self) -> &'static str {
        "convolution"
    }

    fn width(&self) -> usize {
        self.dense.outputs
    }

    fn tensors(&self) -> Vec<Tensor> {
        self.dense.tensors()
    }

    fn forward(&self, Given { parameters, x, samples }: Given, memo: &mut Memo, _: Option<&mut ChaCha8Rng>) {
        let ([patches, activated, ..], width, size) = (&mut memo.buffers, self.inputs, samples * self.inputs);
        let patches = patches.zeroed(self.taps.len() * KERNEL * size);
        self.each_read(samples, |to, from| add(&mut patches[to..to + width], &x[from..]));
        self.dense.apply(parameters, patches, activated);
        memo.y.set(activated);
        self.each_shortcut(size, |to, from| add(&mut memo.y[to..to + size], &x[from..]));
    }

    fn backward(&self, given: Given, memo: &mut Memo, Slopes { dy, gradient, mut dx }: Slopes) {
        let ([patches, activated, d_patches, _], width) = (&mut memo.buffers, self.inputs);
        let (d_patches, size) = (d_patches.sized(patches.len()), given.samples * width);
        if let Some(dx) = &mut dx {
            dx.fill(0.0);
            self.each_shortcut(size, |from, to| add(&mut dx[to..to + size], &dy[from..]));
        }
        let slopes = Slopes { dy, gradient, dx: dx.is_some().then_some(&mut *d_patches) };
        self.dense.differentiate(given.parameters, patches, activated, slopes);
        if let Some(dx) = dx {
            self.each_read(given.samples, |from, to| add(&mut dx[to..to + width], &d_patches[from..]));
        }
    }
}
