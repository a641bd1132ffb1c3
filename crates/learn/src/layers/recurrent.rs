use std::ops::Range;

use faer::MatMut;
use fearless_simd::Simd;
use rand::rngs::ChaCha8Rng;

use super::{Cell, Given, Layer, Memo, Slopes, Start, Tensor};
use crate::lanes::{LANES, Lanes, flushed, load, store, vectorised};
use crate::matrix::{add_applied, add_columns, add_product, columns, columns_mut, fill_columns, set_product};

/// Products that do not wait for the step before are done for about this many columns at once: enough to
/// be efficient, and few enough to stay in the cache.
const SPAN_COLUMNS: usize = 64;

/// An LSTM or a GRU, which gives its output at every step.
#[derive(Clone, Copy, Debug)]
pub struct Recurrent {
    cell: Cell,
    inputs: usize,
    units: usize,
    reversed: bool,
}

impl Recurrent {
    /// `units` must be a multiple of 16.
    pub fn new(cell: Cell, inputs: usize, units: usize) -> Self {
        assert!(units.is_multiple_of(LANES));
        Self { cell, inputs, units, reversed: false }
    }

    /// The same, reading from the last step to the first.
    pub fn reversed(self) -> Self {
        Self { reversed: true, ..self }
    }

    /// The rows of the gates that the input feeds, and those that the last output feeds.
    fn rows(&self) -> [Range<usize>; 2] {
        self.cell.fed().map(|gates| gates.start * self.units..gates.end * self.units)
    }

    fn weights<'a>(&self, parameters: &'a [f32]) -> (&'a [f32], &'a [f32], &'a [f32]) {
        let height = self.rows()[0].len();
        let (weights, bias) = parameters.split_at(height * (self.inputs + self.units));
        let (from_input, from_output) = weights.split_at(height * self.inputs);
        (from_input, from_output, bias)
    }

    /// Stretches of steps, in the order that they are read.
    fn spans(&self, steps: usize, samples: usize) -> Vec<Range<usize>> {
        let length = (SPAN_COLUMNS / samples).max(1);
        let span = |start: usize| start..(start + length).min(steps);
        self.in_order(0..steps.div_ceil(length)).map(|index| span(index * length)).collect()
    }

    fn in_order(&self, steps: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        steps.clone().map(move |step| if self.reversed { steps.start + steps.end - 1 - step } else { step })
    }

    /// Those of `span` that have a step before them, and those steps.
    fn linked(&self, span: Range<usize>, steps: usize) -> (Range<usize>, Range<usize>) {
        match self.reversed {
            false => (span.start.max(1)..span.end, span.start.max(1) - 1..span.end - 1),
            true => (span.start..span.end.min(steps - 1), span.start + 1..span.end.min(steps - 1) + 1),
        }
    }

    fn gates<'a>(&self, sums: &'a mut [f32], rows: &Range<usize>) -> MatMut<'a, f32> {
        columns_mut(sums, 4 * self.units).subrows_mut(rows.start, rows.len())
    }

    #[inline(always)]
    fn load_gates<S: Simd>(&self, simd: S, sample: &[f32], unit: usize) -> [Lanes<S>; 4] {
        let n = self.units;
        [
            load(simd, sample, unit),
            load(simd, sample, n + unit),
            load(simd, sample, 2 * n + unit),
            load(simd, sample, 3 * n + unit),
        ]
    }

    /// One step for the whole batch. The gates' sums become their values.
    #[inline(always)]
    fn advance<S: Simd>(&self, simd: S, gates: &mut [f32], before: &[f32], after: &mut [f32], y: &mut [f32]) {
        for (index, sample) in gates.chunks_exact_mut(4 * self.units).enumerate() {
            for unit in (0..self.units).step_by(LANES) {
                let at = index * self.units + unit;
                let (values, carried, output) =
                    self.cell.forward(self.load_gates(simd, sample, unit), load(simd, before, at));
                for (gate, value) in values.into_iter().enumerate() {
                    store(value, sample, gate * self.units + unit);
                }
                store(carried, after, at);
                store(output, y, at);
            }
        }
    }

    /// One step back. The gates' values become the slopes for their sums.
    #[inline(always)]
    fn retreat<S: Simd>(&self, simd: S, gates: &mut [f32], carried: [&[f32]; 2], dy: &[f32], dc: &mut [f32]) {
        for (index, sample) in gates.chunks_exact_mut(4 * self.units).enumerate() {
            for unit in (0..self.units).step_by(LANES) {
                let at = index * self.units + unit;
                let (sums, d_before) = self.cell.backward(
                    self.load_gates(simd, sample, unit),
                    [load(simd, carried[0], at), load(simd, carried[1], at)],
                    [flushed(load(simd, dy, at)), load(simd, dc, at)],
                );
                for (gate, slope) in sums.into_iter().enumerate() {
                    store(slope, sample, gate * self.units + unit);
                }
                store(flushed(d_before), dc, at);
            }
        }
    }
}

/// Where `steps` lie in a sequence with `size` values a step.
fn at(steps: &Range<usize>, size: usize) -> Range<usize> {
    steps.start * size..steps.end * size
}

impl Layer for Recurrent {
    fn kind(&self) -> &'static str {
        ["lstm", "gru"][self.cell as usize]
    }

    fn width(&self) -> usize {
        self.units
    }

    fn tensors(&self) -> Vec<Tensor> {
        let height = self.rows()[0].len();
        // The second gate says how much is kept. Starting it open lets the gradient reach far back.
        let bias =
            |gate| Tensor::new(&format!("bias{gate}"), &[self.units], Start::Constant(f32::from(gate == 1)));
        let weights = [
            Tensor::new("input_weight", &[self.inputs, height], Start::FanIn(self.units)),
            Tensor::new("output_weight", &[self.units, height], Start::FanIn(self.units)),
        ];
        weights.into_iter().chain((0..4).map(bias)).collect()
    }

    fn forward(&self, Given { parameters, x, samples }: Given, memo: &mut Memo, _: Option<&mut ChaCha8Rng>) {
        let (steps, size) = (x.len() / samples / self.inputs, samples * self.units);
        let ((from_input, from_output, bias), [input_rows, output_rows]) =
            (self.weights(parameters), self.rows());
        let [gates, carried, ..] = &mut memo.buffers;
        let (gates, y) = (gates.sized(4 * steps * size), memo.y.sized(steps * size));
        // In the order of reading, after the zeros that the first step starts from.
        let mut carried = carried.sized((steps + 1) * size).chunks_exact_mut(size);
        let mut before = carried.next().unwrap_or_default();
        before.fill(0.0);

        for span in self.spans(steps, samples) {
            let (sums, x) = (&mut gates[at(&span, 4 * size)], &x[at(&span, samples * self.inputs)]);
            fill_columns(sums, bias);
            add_applied(sums, 4 * self.units, input_rows.clone(), from_input, x);
            for (step, after) in self.in_order(span).map(|step| step..step + 1).zip(&mut carried) {
                let (sums, (_, last)) = (&mut gates[at(&step, 4 * size)], self.linked(step.clone(), steps));
                if !last.is_empty() {
                    add_applied(sums, 4 * self.units, output_rows.clone(), from_output, &y[at(&last, size)]);
                }
                vectorised!(simd => self.advance(simd, sums, before, after, &mut y[at(&step, size)]));
                before = after;
            }
        }
    }

    fn backward(&self, Given { parameters, x, samples }: Given, memo: &mut Memo, slopes: Slopes) {
        let (steps, size) = (x.len() / samples / self.inputs, samples * self.units);
        let ((from_input, from_output, _), [input_rows, output_rows]) =
            (self.weights(parameters), self.rows());
        let (Slopes { dy, gradient, mut dx }, height) = (slopes, input_rows.len());
        let (d_from_input, rest) = gradient.split_at_mut(height * self.inputs);
        let (d_from_output, d_bias) = rest.split_at_mut(height * self.units);
        let [gates, carried, d_carried, transposed] = &mut memo.buffers;
        let d_carried = d_carried.zeroed(size);
        let mut carried = carried.rchunks_exact(size).zip(carried.rchunks_exact(size).skip(1));
        // Transposed once here, rather than inside each step's product.
        let transposed = transposed.sized(height * (self.inputs + self.units));
        let (to_input, to_output) = transposed.split_at_mut(height * self.inputs);
        columns_mut(to_input, self.inputs).copy_from(columns(from_input, height).transpose());
        columns_mut(to_output, self.units).copy_from(columns(from_output, height).transpose());

        for span in self.spans(steps, samples).into_iter().rev() {
            for (step, (after, before)) in self.in_order(span.clone()).rev().zip(&mut carried) {
                let step = step..step + 1;
                let (sums, (_, last)) = (&mut gates[at(&step, 4 * size)], self.linked(step.clone(), steps));
                vectorised!(simd => self.retreat(simd, sums, [before, after], &dy[at(&step, size)], d_carried));
                let (d_last, sums) =
                    (columns_mut(&mut dy[at(&last, size)], self.units), self.gates(sums, &output_rows));
                if !last.is_empty() {
                    add_product(d_last, columns(to_output, self.units), sums.as_ref());
                }
            }
            let (linked, last) = self.linked(span.clone(), steps);
            let last = columns(&memo.y[at(&last, size)], self.units);
            let sums = self.gates(&mut gates[at(&linked, 4 * size)], &output_rows);
            add_product(columns_mut(d_from_output, height), sums.as_ref(), last.transpose());

            let (sums, inputs) = (&mut gates[at(&span, 4 * size)], at(&span, samples * self.inputs));
            add_columns(d_bias, sums);
            let (sums, x) = (self.gates(sums, &input_rows), columns(&x[inputs.clone()], self.inputs));
            add_product(columns_mut(d_from_input, height), sums.as_ref(), x.transpose());
            if let Some(dx) = &mut dx {
                let dx = columns_mut(&mut dx[inputs], self.inputs);
                set_product(dx, columns(to_input, self.inputs), sums.as_ref());
            }
        }
    }
}
