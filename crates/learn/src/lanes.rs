//! Activations on sixteen values at once, with the instructions that the processor turns out to have.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

pub const LANES: usize = 16;
pub type Lanes<S> = f32x16<S>;

/// Runs `$body` compiled for the best instruction set at hand. What it calls must be inlined.
macro_rules! vectorised {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
}
pub(crate) use vectorised;

#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> Lanes<S> {
    Lanes::from_slice(simd, &values[at..at + LANES])
}

#[inline(always)]
pub fn store<S: Simd>(lanes: Lanes<S>, values: &mut [f32], at: usize) {
    lanes.store_slice(&mut values[at..at + LANES]);
}

/// `1 / (1 + 2^x)`. The whole part of `x` goes into the exponent's bits, and the rest into a Taylor series.
#[inline(always)]
fn falling<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    const LN_2: f32 = std::f32::consts::LN_2;
    // Adding this leaves the nearest whole number in the lowest bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let x = x.max(-40.0).min(40.0);
    let rounded = x + ROUNDER;
    let rest = (x - (rounded - ROUNDER)) * LN_2;
    let mut series = rest.mul_add(1.0 / 720.0, 1.0 / 120.0);
    for coefficient in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(rest, coefficient);
    }
    (Lanes::from_bits(series.to_bits() + (rounded.to_bits() << 23)) + 1.0).recip()
}

#[inline(always)]
pub fn sigmoid<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    falling(x * -std::f32::consts::LOG2_E)
}

#[inline(always)]
pub fn tanh<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    falling(x * (2.0 * std::f32::consts::LOG2_E)).mul_add(-2.0, 1.0)
}

/// A gradient that fades through time would reach subnormal numbers, on which processors are far slower.
#[inline(always)]
pub fn flushed<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    x.abs().simd_lt(1e-20).select(Lanes::splat(x.simd, 0.0), x)
}

#[inline(always)]
pub fn tanh_in_place<S: Simd>(simd: S, values: &mut [f32]) {
    let (whole, rest) = values.as_chunks_mut::<LANES>();
    for chunk in whole {
        store(tanh(load(simd, chunk, 0)), chunk, 0);
    }
    let mut padded = [0.0; LANES];
    padded[..rest.len()].copy_from_slice(rest);
    rest.copy_from_slice(&tanh(load(simd, &padded, 0)).as_slice()[..rest.len()]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tanh_agrees_with_the_standard_library_at_any_size() {
        let inputs: Vec<f32> = (-2000..=2000).map(|n| n as f32 / 100.0).chain([1e30, -1e30]).collect();
        let mut outputs = inputs.clone();
        vectorised!(simd => tanh_in_place(simd, &mut outputs));
        for (input, output) in inputs.iter().zip(outputs) {
            assert!((input.tanh() - output).abs() < 5e-7, "{input}");
        }
    }
}
