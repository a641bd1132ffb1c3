//! What a recurrent unit does between its matrix products.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::lanes::{Lanes, sigmoid, tanh};

/// A unit has four gates and one value that it carries from step to step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    /// The gates are input, forget, candidate and output. It carries the cell's content.
    Lstm,
    /// The gates are the candidate's part from the input, update, reset, and its part from the last
    /// output. It carries its output.
    Gru,
}

type Gates<S> = [Lanes<S>; 4];

impl Cell {
    /// The gates that the input feeds, and those that the last output feeds.
    pub(super) fn fed(self) -> [Range<usize>; 2] {
        match self {
            Self::Lstm => [0..4, 0..4],
            Self::Gru => [0..3, 1..4],
        }
    }

    /// From the gates' sums and what was carried in: the gates' values, what is carried on, and the output.
    #[inline(always)]
    pub(super) fn forward<S: Simd>(self, sums: Gates<S>, before: Lanes<S>) -> (Gates<S>, Lanes<S>, Lanes<S>) {
        match self {
            Self::Lstm => {
                let (input, forget, output) = (sigmoid(sums[0]), sigmoid(sums[1]), sigmoid(sums[3]));
                let candidate = tanh(sums[2]);
                let content = forget.mul_add(before, input * candidate);
                ([input, forget, candidate, output], content, output * tanh(content))
            }
            Self::Gru => {
                let (update, reset) = (sigmoid(sums[1]), sigmoid(sums[2]));
                let candidate = tanh(reset.mul_add(sums[3], sums[0]));
                let output = update.mul_add(before - candidate, candidate);
                ([candidate, update, reset, sums[3]], output, output)
            }
        }
    }

    /// From the slopes for the output and for what was carried on: those for the gates' sums and for
    /// what was carried in.
    #[inline(always)]
    pub(super) fn backward<S: Simd>(
        self,
        gates: Gates<S>,
        [before, after]: [Lanes<S>; 2],
        [d_output, d_after]: [Lanes<S>; 2],
    ) -> (Gates<S>, Lanes<S>) {
        match self {
            Self::Lstm => {
                let ([input, forget, candidate, output], shown) = (gates, tanh(after));
                let d_content = (d_output * output).mul_add(tanh_slope(shown), d_after);
                let sums = [
                    d_content * candidate * sigmoid_slope(input),
                    d_content * before * sigmoid_slope(forget),
                    d_content * input * tanh_slope(candidate),
                    d_output * shown * sigmoid_slope(output),
                ];
                (sums, d_content * forget)
            }
            Self::Gru => {
                let ([candidate, update, reset, recalled], d_output) = (gates, d_output + d_after);
                let d_candidate = (d_output - d_output * update) * tanh_slope(candidate);
                let sums = [
                    d_candidate,
                    d_output * (before - candidate) * sigmoid_slope(update),
                    d_candidate * recalled * sigmoid_slope(reset),
                    d_candidate * reset,
                ];
                (sums, d_output * update)
            }
        }
    }
}

#[inline(always)]
fn sigmoid_slope<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    (-value).mul_add(value, value)
}

#[inline(always)]
fn tanh_slope<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    (-value).mul_add(value, 1.0)
}
