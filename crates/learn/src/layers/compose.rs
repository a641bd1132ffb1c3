//! Layers made of layers.

use std::ops::Range;

use rand::rngs::ChaCha8Rng;

use super::{Given, Layer, Memo, Recurrent, Slopes, Tensor};
use crate::matrix::add;

/// Each layer, and where its parameters lie.
#[derive(Debug, Default)]
struct Parts(Vec<(Box<dyn Layer>, Range<usize>)>);

impl Parts {
    fn push(&mut self, layer: impl Layer + 'static) {
        let start = self.0.last().map_or(0, |(_, range)| range.end);
        let count: usize = layer.tensors().iter().map(Tensor::len).sum();
        self.0.push((Box::new(layer), start..start + count));
    }

    fn tensors(&self) -> Vec<Tensor> {
        let named = self.0.iter().enumerate().flat_map(|(index, (layer, _))| {
            let prefix = format!("{}{index}.", layer.kind());
            layer
                .tensors()
                .into_iter()
                .map(move |tensor| Tensor { name: prefix.clone() + &tensor.name, ..tensor })
        });
        named.collect()
    }
}

/// One layer after another.
#[derive(Debug, Default)]
pub struct Chain(Parts);

impl Chain {
    pub fn of(layer: impl Layer + 'static) -> Self {
        Self::default().then(layer)
    }

    pub fn then(mut self, layer: impl Layer + 'static) -> Self {
        self.0.push(layer);
        self
    }
}

impl Layer for Chain {
    fn kind(&self) -> &'static str {
        "chain"
    }

    fn width(&self) -> usize {
        self.0.0.last().map_or(0, |(layer, _)| layer.width())
    }

    fn tensors(&self) -> Vec<Tensor> {
        self.0.tensors()
    }

    fn forward(&self, given: Given, memo: &mut Memo, mut noise: Option<&mut ChaCha8Rng>) {
        memo.inner.resize_with(self.0.0.len(), Memo::default);
        let mut x = given.x;
        for ((layer, range), memo) in self.0.0.iter().zip(&mut memo.inner) {
            let given = Given { parameters: &given.parameters[range.clone()], x, ..given };
            layer.forward(given, memo, noise.as_deref_mut());
            x = &memo.y;
        }
        memo.y.set(x);
    }

    fn backward(&self, given: Given, memo: &mut Memo, Slopes { dy, gradient, mut dx }: Slopes) {
        // They only grow, since clearing them anew for each layer would take as long as some layers do.
        let [after, before, ..] = &mut memo.buffers;
        let longest = memo.inner.iter().map(|memo| memo.y.len()).max().unwrap_or(0);
        let (mut after, mut before) = (after.sized(longest), before.sized(longest));
        after[..dy.len()].copy_from_slice(dy);
        for (index, (layer, range)) in self.0.0.iter().enumerate().rev() {
            let (earlier, own) = memo.inner.split_at_mut(index);
            let (x, dx) = match earlier.last() {
                Some(earlier) if range.start == 0 && dx.is_none() => (&*earlier.y, None),
                Some(earlier) => (&*earlier.y, Some(&mut before[..earlier.y.len()])),
                None => (given.x, dx.take()),
            };
            let (dy, gradient, last) =
                (&mut after[..own[0].y.len()], &mut gradient[range.clone()], dx.is_none());
            let given = Given { parameters: &given.parameters[range.clone()], x, ..given };
            layer.backward(given, &mut own[0], Slopes { dy, gradient, dx });
            if last {
                return;
            }
            std::mem::swap(&mut after, &mut before);
        }
    }
}

/// Two layers on the same input.
#[derive(Debug)]
pub struct Branches {
    parts: Parts,
    /// Where each one's values start among the output's.
    offsets: [usize; 2],
}

impl Branches {
    /// Adds the outputs, which must have one width.
    pub fn sum(first: impl Layer + 'static, second: impl Layer + 'static) -> Self {
        assert_eq!(first.width(), second.width());
        Self::at(0, first, second)
    }

    /// Reads a sequence both ways, and sets the outputs side by side.
    pub fn bidirectional(layer: Recurrent) -> Self {
        Self::at(layer.width(), layer, layer.reversed())
    }

    fn at(offset: usize, first: impl Layer + 'static, second: impl Layer + 'static) -> Self {
        let mut parts = Parts::default();
        parts.push(first);
        parts.push(second);
        Self { parts, offsets: [0, offset] }
    }
}

impl Layer for Branches {
    fn kind(&self) -> &'static str {
        "branches"
    }

    fn width(&self) -> usize {
        self.offsets[1] + self.parts.0[1].0.width()
    }

    fn tensors(&self) -> Vec<Tensor> {
        self.parts.tensors()
    }

    fn forward(&self, given: Given, memo: &mut Memo, mut noise: Option<&mut ChaCha8Rng>) {
        memo.inner.resize_with(2, Memo::default);
        let branches = self.parts.0.iter().zip(&mut memo.inner).zip(self.offsets);
        for (index, (((layer, range), inner), offset)) in branches.enumerate() {
            layer.forward(
                Given { parameters: &given.parameters[range.clone()], ..given },
                inner,
                noise.as_deref_mut(),
            );
            let y = memo.y.sized(inner.y.len() / layer.width() * self.width());
            if index == 0 {
                y.fill(0.0);
            }
            let rows = y.chunks_exact_mut(self.width()).zip(inner.y.chunks_exact(layer.width()));
            rows.for_each(|(row, part)| add(&mut row[offset..], part));
        }
    }

    fn backward(&self, given: Given, memo: &mut Memo, Slopes { dy, gradient, mut dx }: Slopes) {
        let [own_dy, own_dx, ..] = &mut memo.buffers;
        let own_dx = own_dx.zeroed(dx.as_ref().map_or(0, |dx| dx.len()));
        let targets = [dx.is_some().then_some(&mut *own_dx), dx.as_deref_mut()];
        let branches = self.parts.0.iter().zip(&mut memo.inner).zip(self.offsets).zip(targets);
        for ((((layer, range), inner), offset), dx) in branches {
            let rows = own_dy
                .sized(inner.y.len())
                .chunks_exact_mut(layer.width())
                .zip(dy.chunks_exact(self.width()));
            rows.for_each(|(part, row)| part.copy_from_slice(&row[offset..][..part.len()]));
            let slopes = Slopes { dy: own_dy, gradient: &mut gradient[range.clone()], dx };
            layer.backward(Given { parameters: &given.parameters[range.clone()], ..given }, inner, slopes);
        }
        dx.into_iter().for_each(|dx| add(dx, own_dx));
    }
}
