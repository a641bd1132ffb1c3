//! When graphs arrive, if they are drawn at random to make a load.

use std::ops::Range;

use foresail_series::Series;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand_distr::Exp1;

use crate::Outlook;

/// The paper's three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stress {
    /// Eight times the rate for a quarter of an hour, a third of the way in.
    FlashCrowd,
    /// Each arrival begets 0.6 more within minutes, at the same mean rate.
    Hawkes,
    /// Four times the mean rate for ten minutes, in each two hours, where the hour before was quietest.
    Troughs,
}

#[derive(Clone, Debug)]
pub struct Stream {
    /// The mean work that arrives, as a share of what every machine together could do.
    pub load: f64,
    /// In seconds.
    pub span: f64,
    /// The shape of the rate, and the stretch of it in seconds that a span may be taken from. Without one it is flat.
    pub shape: Option<(Series, Range<f64>)>,
    pub stress: Option<Stress>,
}

const BRANCHING: f64 = 0.6;
const OFFSPRING_DELAY: f64 = 120.0;

impl Stream {
    /// Times from `history` steps before zero to the end of the span, for a mean of `rate` a second within the span.
    pub(super) fn times(&self, rate: f64, history: usize, rng: &mut ChaCha8Rng) -> Vec<f64> {
        let step = Outlook::STEP.seconds() as f64;
        let mut times = Vec::new();
        let founding = if self.stress == Some(Stress::Hawkes) { 1.0 - BRANCHING } else { 1.0 };
        for (index, level) in self.levels(history, rng).into_iter().enumerate() {
            let (from, rate) = ((index as f64 - history as f64) * step, rate * level * founding);
            let gaps =
                std::iter::successors(Some(from), |time| Some(time + rng.sample::<f64, _>(Exp1) / rate));
            times.extend(gaps.skip(1).take_while(|&time| time < from + step));
        }
        let mut next = 0;
        while let Some(&parent) = times.get(next).filter(|_| self.stress == Some(Stress::Hawkes)) {
            let mut left = BRANCHING - rng.sample::<f64, _>(Exp1);
            while left > 0.0 {
                times.push(parent + OFFSPRING_DELAY * rng.sample::<f64, _>(Exp1));
                left -= rng.sample::<f64, _>(Exp1);
            }
            next += 1;
        }
        times.retain(|&time| time < self.span);
        times.sort_by(f64::total_cmp);
        times
    }

    /// The rate in each step, over its mean within the span.
    fn levels(&self, history: usize, rng: &mut ChaCha8Rng) -> Vec<f64> {
        let step = Outlook::STEP.seconds() as f64;
        let steps = (self.span / step).ceil() as usize;
        let mut levels = vec![1.0; history + steps];
        if let Some((series, stretch)) = &self.shape {
            let start =
                stretch.start + rng.random::<f64>() * (stretch.end - stretch.start - self.span).max(0.0);
            let (own, usual) = (series.step().seconds() as f64, series.mean());
            for (index, level) in levels.iter_mut().enumerate() {
                let first = ((start + (index as f64 - history as f64) * step) / own).floor() as i64;
                let slots = first..first + (step / own).ceil() as i64;
                let values = slots.map(|slot| series.get(slot.rem_euclid(series.len() as i64) as usize));
                *level = values.map(|value| value.unwrap_or(usual)).sum();
            }
        }
        let mean = levels[history..].iter().sum::<f64>() / steps as f64;
        levels.iter_mut().for_each(|level| *level = if mean > 0.0 { *level / mean } else { 1.0 });
        match self.stress {
            Some(Stress::FlashCrowd) => {
                levels.iter_mut().skip(history + steps / 3).take(3).for_each(|level| *level *= 8.0)
            }
            Some(Stress::Troughs) => {
                let recent = |step: &usize| levels[step.saturating_sub(12)..*step].iter().sum::<f64>();
                let quietest = |from: usize| {
                    (from..levels.len()).take(24).min_by(|a, b| recent(a).total_cmp(&recent(b)))
                };
                for trough in (history..levels.len()).step_by(24).filter_map(quietest).collect::<Vec<_>>() {
                    levels.iter_mut().skip(trough).take(2).for_each(|level| *level = 4.0);
                }
            }
            Some(Stress::Hawkes) | None => {}
        }
        levels
    }
}
