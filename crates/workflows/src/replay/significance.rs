//! Intervals over seeds, and the paper's tests: paired t and Wilcoxon, with Holm's correction.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// A mean, and half the width of its 95% interval if there is more than one sample.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    pub mean: f64,
    pub margin: Option<f64>,
}

/// The distribution of the mean's miss, and its standard error.
fn student(samples: &[f64]) -> Option<(StudentsT, f64)> {
    let count = samples.len() as f64;
    Some((StudentsT::new(0.0, 1.0, count - 1.0).ok()?, samples.std_dev() / count.sqrt()))
}

impl Interval {
    pub fn of(samples: &[f64]) -> Self {
        let margin = student(samples).map(|(student, error)| student.inverse_cdf(0.975) * error);
        Self { mean: samples.mean(), margin }
    }
}

/// One policy's figure beside the first policy's, on the same seeds. The p-values are two-sided.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Contrast {
    pub difference: Interval,
    pub p_t: f64,
    pub p_wilcoxon: f64,
}

impl Contrast {
    /// One for each list of paired differences, corrected as a family. `None` for a single seed.
    pub fn family(differences: &[Vec<f64>]) -> Option<Vec<Self>> {
        let t = holm(differences.iter().map(|one| paired_t(one)).collect::<Option<_>>()?);
        let ranked = holm(differences.iter().map(|one| wilcoxon(one)).collect());
        let each = differences.iter().zip(t).zip(ranked);
        Some(
            each.map(|((one, p_t), p_wilcoxon)| Self { difference: Interval::of(one), p_t, p_wilcoxon })
                .collect(),
        )
    }
}

fn paired_t(differences: &[f64]) -> Option<f64> {
    let (student, error) = student(differences)?;
    let statistic = (differences.mean() / error).abs();
    Some(if statistic.is_nan() { 1.0 } else { 2.0 * student.sf(statistic) })
}

/// Exact. Zeros are dropped, and equal sizes share their ranks.
fn wilcoxon(differences: &[f64]) -> f64 {
    let mut sorted: Vec<f64> = differences.iter().copied().filter(|&one| one != 0.0).collect();
    sorted.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
    // Ranks are doubled, to stay whole. `chances` is the distribution of the positive ones' sum.
    let (mut chances, mut below, mut seen) = (vec![1.0], 0, 0);
    for equals in sorted.chunk_by(|a, b| a.abs() == b.abs()) {
        let rank = 2 * below + equals.len() + 1;
        below += equals.len();
        for &difference in equals {
            seen += if difference > 0.0 { rank } else { 0 };
            let with = |sum: usize| {
                chances.get(sum).unwrap_or(&0.0) + sum.checked_sub(rank).map_or(0.0, |rest| chances[rest])
            };
            chances = (0..chances.len() + rank).map(|sum| with(sum) / 2.0).collect();
        }
    }
    (2.0 * chances[..=seen.min(chances.len() - 1 - seen)].iter().sum::<f64>()).min(1.0)
}

fn holm(mut values: Vec<f64>) -> Vec<f64> {
    let mut order = Vec::from_iter(0..values.len());
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut highest = 0.0_f64;
    for (place, &index) in order.iter().enumerate() {
        highest = highest.max(values[index] * (order.len() - place) as f64).min(1.0);
        values[index] = highest;
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figures are SciPy's.
    #[test]
    fn the_tests_agree_with_another_implementation() {
        let differences = [1.2, -0.4, 2.5, 0.9, 3.1, -1.0, 1.7, 2.2];
        assert!((paired_t(&differences).unwrap() - 0.038078).abs() < 1e-6);
        assert!((wilcoxon(&differences) - 0.0546875).abs() < 1e-9);
        assert!((Interval::of(&differences).margin.unwrap() - 1.1821).abs() < 1e-4);
        assert_eq!((paired_t(&[0.0; 3]), wilcoxon(&[0.0; 3]), paired_t(&[1.0])), (Some(1.0), 1.0, None));
    }

    #[test]
    fn holms_correction_keeps_the_order() {
        assert_eq!(holm(vec![0.25, 0.0625, 0.1875, 0.75]), [0.5625, 0.25, 0.5625, 0.75]);
    }
}
