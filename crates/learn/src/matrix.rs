//! Flat slices as matrices, with a column for each sample.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::solvers::Solve;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};

use fearless_simd::prelude::*;

use crate::lanes::{LANES, Lanes, load, store, vectorised};

/// A product with one column goes through this many columns of weights at once.
const BLOCK: usize = 4;

pub fn columns(values: &[f32], height: usize) -> MatRef<'_, f32> {
    MatRef::from_column_major_slice(values, height, values.len() / height)
}

pub fn columns_mut(values: &mut [f32], height: usize) -> MatMut<'_, f32> {
    let width = values.len() / height;
    MatMut::from_column_major_slice_mut(values, height, width)
}

pub fn set_product(result: MatMut<f32>, left: MatRef<f32>, right: MatRef<f32>) {
    matmul(result, Accum::Replace, left, right, 1.0, Par::Seq);
}

pub fn add_product(result: MatMut<f32>, left: MatRef<f32>, right: MatRef<f32>) {
    matmul(result, Accum::Add, left, right, 1.0, Par::Seq);
}

/// Adds `weights` times each column of `x` to the `rows` of each column of `sums`.
pub fn add_applied(sums: &mut [f32], height: usize, rows: Range<usize>, weights: &[f32], x: &[f32]) {
    if sums.len() == height && rows.len().is_multiple_of(LANES) && x.len().is_multiple_of(BLOCK) {
        vectorised!(simd => add_in_blocks(simd, &mut sums[rows], weights, x));
    } else {
        let (weights, sums) = (columns(weights, rows.len()), columns_mut(sums, height));
        add_product(sums.subrows_mut(rows.start, rows.len()), weights, columns(x, weights.ncols()));
    }
}

#[inline(always)]
fn add_in_blocks<S: Simd>(simd: S, sums: &mut [f32], weights: &[f32], x: &[f32]) {
    let sums = sums.as_chunks_mut::<LANES>().0;
    let height = sums.len();
    for (block, x) in
        weights.as_chunks::<LANES>().0.chunks_exact(BLOCK * height).zip(x.as_chunks::<BLOCK>().0)
    {
        let columns: [_; BLOCK] = std::array::from_fn(|index| &block[index * height..][..height]);
        for (row, sum) in sums.iter_mut().enumerate() {
            let mut total = load(simd, sum, 0);
            for (column, &value) in columns.iter().zip(x) {
                total = load(simd, &column[row], 0).mul_add(Lanes::splat(simd, value), total);
            }
            store(total, sum, 0);
        }
    }
}

#[inline(always)]
pub fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

pub fn fill_columns(values: &mut [f32], column: &[f32]) {
    vectorised!(_ => for target in values.chunks_exact_mut(column.len()) {
        target.copy_from_slice(column);
    });
}

pub fn add_columns(sums: &mut [f32], values: &[f32]) {
    vectorised!(_ => for column in values.chunks_exact(sums.len()) {
        add(sums, column);
    });
}

/// The parameters of the dense layer that fits `targets` best, with a little ridge so that there is one.
pub fn least_squares(inputs: &[f32], targets: &[f32], samples: usize) -> Option<Vec<f32>> {
    let [x, y] = [inputs, targets].map(|values| columns(values, values.len() / samples));
    let input = |row, sample| if row < x.nrows() { f64::from(x[(row, sample)]) } else { 1.0 };
    let x = Mat::from_fn(x.nrows() + 1, samples, input);
    let y = Mat::from_fn(samples, y.nrows(), |sample, row| f64::from(y[(row, sample)]));
    let mut gram = &x * x.transpose();
    gram.diagonal_mut().column_vector_mut().iter_mut().for_each(|square| *square = 1.0001 * *square + 1e-6);
    solve(gram, &x * y)
}

/// The weights of a ridge regression, from each input's sums of products with every input and the target.
pub fn ridge(products: &[f32], inputs: usize, penalty: f64) -> Option<Vec<f32>> {
    let product = |input: usize, other: usize| f64::from(products[input * (inputs + 1) + other]);
    let gram = Mat::from_fn(inputs, inputs, |a, b| product(a, b) + if a == b { penalty } else { 0.0 });
    solve(gram, Mat::from_fn(inputs, 1, |input, _| product(input, inputs)))
}

fn solve(gram: Mat<f64>, targets: Mat<f64>) -> Option<Vec<f32>> {
    let solution = gram.llt(Side::Lower).ok()?.solve(targets);
    let values: Vec<f32> =
        solution.row_iter().flat_map(|row| row.iter().map(|&value| value as f32)).collect();
    values.iter().all(|value| value.is_finite()).then_some(values)
}
