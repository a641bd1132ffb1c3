//! How good a backtest's forecasts were, alone and beside another's.

use foresail_series::Series;
use foresail_series::stats::pinball;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::backtest::{Backtest, LEVELS, Prediction};

/// The errors are the median's.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scores {
    pub forecasts: usize,
    pub mae: f64,
    pub rmse: f64,
    /// As a share, over the outcomes that are not zero.
    pub mape: Option<f64>,
    /// `None` if the outcomes are all the same.
    pub r2: Option<f64>,
    /// The mean over [`LEVELS`].
    pub pinball: f64,
    /// The share of outcomes at or below each of [`LEVELS`].
    pub coverage: [f64; 3],
}

/// A Diebold-Mariano test of equal absolute errors.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    /// Positive if the model tested is worse than the reference.
    pub statistic: f64,
    /// Two-sided.
    pub p_value: f64,
}

/// One of the backtests in a comparison.
pub struct Rated {
    pub backtest: Backtest,
    pub scores: Scores,
    pub against_first: Option<Difference>,
}

impl Rated {
    /// `None` if no forecast from slot `from` on has an outcome.
    pub fn all(backtests: Vec<Backtest>, series: &Series, from: usize) -> Option<Vec<Self>> {
        let differences: Vec<_> =
            backtests.iter().map(|one| one.against(&backtests[0], series, from)).collect();
        let rate = |(backtest, against_first): (Backtest, _)| {
            Some(Self { scores: backtest.score(series, from)?, backtest, against_first })
        };
        backtests.into_iter().zip(differences).map(rate).collect()
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    (count > 0.0).then(|| sum / count)
}

fn miss(&([median, ..], actual): &(Prediction, f64)) -> f64 {
    (actual - median).abs()
}

impl Backtest {
    /// Scores the forecasts made from slot `from` on. `None` if none of them has an outcome.
    pub fn score(&self, series: &Series, from: usize) -> Option<Scores> {
        let outcomes = self.outcomes(series, from);
        let average =
            |term: &dyn Fn(&(Prediction, f64)) -> f64| mean(outcomes.iter().map(term)).unwrap_or(0.0);
        let (usual, square) = (average(&|one| one.1), average(&|one| miss(one).powi(2)));
        let varies = outcomes.iter().any(|one| one.1 != outcomes[0].1);
        let loss = |level: usize| average(&|one| pinball(LEVELS[level], one.0[level], one.1));
        (!outcomes.is_empty()).then(|| Scores {
            forecasts: outcomes.len(),
            mae: average(&miss),
            rmse: square.sqrt(),
            mape: mean(outcomes.iter().filter(|one| one.1 > 0.0).map(|one| miss(one) / one.1)),
            r2: varies.then(|| 1.0 - square / average(&|one| (one.1 - usual).powi(2))),
            pinball: (0..LEVELS.len()).map(loss).sum::<f64>() / LEVELS.len() as f64,
            coverage: [0, 1, 2].map(|level| average(&|one| f64::from(one.1 <= one.0[level]))),
        })
    }

    /// `None` if the two cannot be told apart at all.
    fn against(&self, reference: &Self, series: &Series, from: usize) -> Option<Difference> {
        let pairs = self.outcomes(series, from).into_iter().zip(reference.outcomes(series, from));
        let differences: Vec<f64> = pairs.map(|(ours, theirs)| miss(&ours) - miss(&theirs)).collect();
        diebold_mariano(&differences, self.horizon as usize)
    }
}

/// The variance is Newey and West's, since neighbouring misses go together well beyond the horizon. The
/// correction for small samples is by Harvey, Leybourne and Newbold.
fn diebold_mariano(differences: &[f64], horizon: usize) -> Option<Difference> {
    let (usual, count, ahead) =
        (mean(differences.iter().copied())?, differences.len() as f64, horizon as f64);
    let window = (2 * horizon).max(count.cbrt().ceil() as usize);
    // Bartlett's weights are what the squares of a moving sum add up to, which takes one pass.
    let centred = |index: Option<usize>| differences.get(index?).map(|difference| difference - usual);
    let sums = (0..differences.len() + window).scan(0.0, |sum, index| {
        *sum += centred(Some(index)).unwrap_or(0.0) - centred(index.checked_sub(window)).unwrap_or(0.0);
        Some(*sum * *sum)
    });
    let variance = sums.sum::<f64>() / (window as f64 * count);
    let correction = (count - ahead) * (count - ahead + 1.0) / (count * count);
    let statistic = usual * (correction * count / variance).sqrt();
    let student =
        StudentsT::new(0.0, 1.0, count - 1.0).ok().filter(|_| statistic.is_finite() && count > ahead)?;
    Some(Difference { statistic, p_value: 2.0 * student.sf(statistic.abs()) })
}

#[cfg(test)]
mod tests {
    use foresail_series::Step;
    use jiff::Timestamp;

    use super::*;
    use crate::Model;

    #[test]
    fn the_scores_of_a_small_case_are_those_worked_by_hand() {
        let series = Series::new(Timestamp::UNIX_EPOCH, Step::from_secs(60), [9.0, 4.0, 0.0, 8.0].map(Some));
        let predictions = vec![Some([2.0, 4.0, 6.0]); 4];
        let backtest =
            Backtest { model: Model::Auto, horizon: 1, predictions, cycles: Vec::new(), fits: None };
        let scores = backtest.score(&series, 0).unwrap();
        let found =
            [scores.mae, scores.rmse.powi(2), scores.mape.unwrap(), scores.r2.unwrap(), scores.pinball];
        let expected = [10.0 / 3.0, 44.0 / 3.0, 0.625, -0.375, (5.0 + 4.0 + 2.06) / 9.0];
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{found:?}");
        assert_eq!(scores.coverage, [1.0 / 3.0, 2.0 / 3.0, 2.0 / 3.0]);
    }

    #[test]
    fn the_test_agrees_with_a_regression_on_a_constant() {
        // statsmodels' OLS with a HAC covariance of five lags gives a t value of 1.6684 for these.
        let differences: Vec<f64> = (0..100).map(|n| f64::from(n * n % 17) - 7.0).collect();
        let found = diebold_mariano(&differences, 3).unwrap();
        assert!((found.statistic - 1.6684 * (97.0 * 98.0_f64).sqrt() / 100.0).abs() < 1e-4, "{found:?}");
        assert!((found.p_value - 0.107).abs() < 1e-4, "{found:?}");
        assert!(diebold_mariano(&[0.0; 50], 3).is_none());
    }
}
