//! Finds the length of a cycle that the calendar does not explain.

use std::cell::RefCell;

use realfft::RealFftPlanner;

/// How many earlier rounds of a cycle a forecast consults, at most.
pub const ROUNDS: usize = 12;

/// Values further than this many mean deviations from their trend count as this far, so that two
/// chance spikes do not make a cycle.
const CLIP: f32 = 4.0;
/// In steps. It bounds the work of refining a period.
const MOST_LEEWAY: f64 = 16.0;

/// The period, in positions of `values` and with its fraction, whose earlier rounds best predict them.
/// `current` is kept unless another is clearly better. Gaps are NaN.
pub fn find(values: &[f32], current: Option<f64>) -> Option<f64> {
    // A short cycle shows best against a quick trend, and a long one against a slow trend.
    let views = [8.0, values.len() as f32 / 8.0].map(|memory| Correlations::of(&detrended(values, memory)));
    let rated = |period: f64| (period, views.iter().map(|view| view.merit(period)).sum::<f32>());
    let mut best = (None, 0.0);
    for (period, merit) in views.iter().flat_map(Correlations::candidates).map(rated) {
        // A multiple of the true period fits nearly as well, and has fewer recent rounds.
        let needed = if best.0.is_some_and(|best| period < best) { 1.0 } else { 1.02 };
        if merit > best.1 * needed {
            best = (Some(period), merit);
        }
    }
    current.filter(|&period| best.1 > 0.0 && rated(period).1 > 0.93 * best.1).or(best.0)
}

/// The whole period within `leeway` of `period` that best lines up the sharp changes in `values`.
/// If none stands out, the changes are noise and `period` is as good as any.
pub fn refine(values: &[f32], period: f64, leeway: f64) -> f64 {
    let change =
        |&[before, after]: &[f32; 2]| Some(after.sqrt() - before.sqrt()).filter(|change| !change.is_nan());
    let changes: Vec<f32> = values.array_windows().map(|pair| change(pair).unwrap_or(0.0)).collect();
    let likeness = |lag: usize| {
        // Sixteen sums side by side, which the compiler turns into vector instructions.
        let (earlier, later) =
            (changes.as_chunks::<16>().0, changes.get(lag..).unwrap_or_default().as_chunks::<16>().0);
        let add = |sums: [f32; 16], (a, b): (&[f32; 16], &[f32; 16])| {
            std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane])
        };
        earlier.iter().zip(later).fold([0.0; 16], add).iter().sum::<f32>()
    };
    let leeway = leeway.min(MOST_LEEWAY);
    let lags =
        ((period - leeway).max(2.0) as usize..=(period + leeway) as usize).map(|lag| (lag, likeness(lag)));
    let chance = 5.0 * likeness(0) / (changes.len() as f32).sqrt();
    let best = lags.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, likeness)| likeness > chance);
    best.map_or(period, |(lag, _)| lag as f64)
}

fn detrended(values: &[f32], memory: f32) -> Vec<f32> {
    let (mut trend, mut count) = (0.0, 0.0_f32);
    let deviation = |value: &f32| {
        if value.is_nan() {
            return 0.0;
        }
        count = (count + 1.0).min(memory.max(1.0));
        trend += (value.sqrt() - trend) / count;
        value.sqrt() - trend
    };
    let mut deviations: Vec<f32> = values.iter().map(deviation).collect();
    let typical = deviations.iter().map(|value| value.abs()).sum::<f32>() / values.len() as f32;
    deviations
        .iter_mut()
        .for_each(|value| *value = (*value / typical.max(f32::MIN_POSITIVE)).clamp(-CLIP, CLIP));
    let mean = deviations.iter().sum::<f32>() / values.len() as f32;
    deviations.iter_mut().for_each(|value| *value -= mean);
    deviations
}

/// The autocorrelation at each lag. Long lags rest on fewer pairs, and are left shrunk for it.
struct Correlations {
    by_lag: Vec<f32>,
    /// Below the first negative correlation, values are alike only because they are close in time.
    first_negative: usize,
}

impl Correlations {
    fn of(values: &[f32]) -> Self {
        thread_local!(static PLANNER: RefCell<RealFftPlanner<f32>> = RefCell::default());
        let size = (2 * values.len()).next_power_of_two();
        let (forward, inverse) =
            PLANNER.with_borrow_mut(|p| (p.plan_fft_forward(size), p.plan_fft_inverse(size)));
        let (mut signal, mut spectrum) = (values.to_vec(), forward.make_output_vec());
        signal.resize(size, 0.0);
        forward.process(&mut signal, &mut spectrum).expect("the buffers have the planned size");
        spectrum.iter_mut().for_each(|bin| *bin = bin.norm_sqr().into());
        inverse.process(&mut spectrum, &mut signal).expect("a power spectrum is real");

        let energy = signal[0].max(f32::MIN_POSITIVE);
        let by_lag: Vec<f32> = signal[..values.len() * 2 / 3].iter().map(|sum| sum / energy).collect();
        Self { first_negative: by_lag.iter().position(|&value| value < 0.0).unwrap_or(by_lag.len()), by_lag }
    }

    /// Each peak, at the fraction that lines its multiples up best. Chance alone gives peaks of
    /// about `1 / sqrt(length)`, so those must stand well above that.
    fn candidates(&self) -> impl Iterator<Item = f64> {
        let floor = 3.0 / (self.by_lag.len() as f32).sqrt();
        let around = self.by_lag.array_windows().zip(1..).skip(self.first_negative);
        let peaks = around.filter(move |([before, at, after], _)| *at > floor && at >= before && at > after);
        peaks.map(|(_, lag)| {
            let tried = [0, -1, 1, -2, 2, -3, 3, -4, 4, -5, 5, 6]
                .map(|twelfths| f64::from(lag * 12 + twelfths) / 12.0);
            let rated = tried.into_iter().map(|period| (period, self.merit(period)));
            rated.reduce(|best, next| if next.1 > best.1 { next } else { best }).map_or(0.0, |best| best.0)
        })
    }

    /// The correlation between a value and the mean of its earlier rounds.
    fn merit(&self, period: f64) -> f32 {
        if period < self.first_negative.max(2) as f64 {
            return 0.0;
        }
        let lags = (1..=ROUNDS).map_while(|round| self.by_lag.get((round as f64 * period + 0.5) as usize));
        let (rounds, sum) = lags.fold((0.0, 0.0), |(rounds, sum), value| (rounds + 1.0, sum + value));
        if sum > 0.0 { sum / f32::sqrt(rounds + (rounds - 1.0) * sum) } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn noisy(length: usize, shape: impl Fn(f64) -> f64) -> Vec<f32> {
        let mut rng = ChaCha8Rng::seed_from_u64(3);
        (0..length).map(|at| (shape(at as f64) + rng.random_range(0.0..10.0)) as f32).collect()
    }

    #[test]
    fn finds_waves_and_spikes_of_any_length() {
        for period in [7.0, 37.5, 211.0, 900.0] {
            let wave = noisy(4096, |at| 50.0 + 20.0 * (at / period * std::f64::consts::TAU).sin());
            let spikes = noisy(4096, |at| if at % period < 1.0 + period / 20.0 { 90.0 } else { 10.0 });
            for found in [find(&wave, None).unwrap(), find(&spikes, None).unwrap()] {
                let multiple = (found / period).round();
                assert!(
                    multiple <= 2.0 && (found / multiple / period - 1.0).abs() < 0.02,
                    "{found} for {period}"
                );
            }
        }
    }

    #[test]
    fn flat_or_empty_values_have_no_cycle() {
        for values in [vec![5.0; 500], vec![0.0; 500], vec![f32::NAN; 500], vec![1.0]] {
            assert_eq!(find(&values, None), None);
        }
    }
}
