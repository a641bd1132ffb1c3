//! A fitted model in service: its past, its weights, and when they are due to be fitted again.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use foresail_learn::Pass;
use foresail_series::duration::{DAY, WEEK};
use foresail_series::{Slot, Step};
use serde::{Deserialize, Serialize};

use super::design::Design;
use super::drift::{Detector, Drift};
use super::{BadModel, Lesson, Verdict, Weights};
use crate::Model;
use crate::point::{Past, horizons};

/// A week is kept, within these numbers of rows.
const ROWS: (u32, u32) = (2016, 40_320);
/// Young weights are fitted again when there is this many times as much to learn from.
const GROWTH: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    First,
    MoreHistory,
    FurtherAhead,
    Drift,
    Schedule,
    Offer,
}

#[derive(Serialize, Deserialize)]
pub struct Trainee {
    model: Model,
    step: Step,
    past: Past,
    outputs: usize,
    samples: usize,
    /// The newest slot and the length of the last lesson that gave a verdict.
    studied: Option<(Slot, usize)>,
    /// The same for the last one begun. It is not saved, so that a lesson lost in a restart falls due again.
    #[serde(skip)]
    begun: Option<(Slot, usize)>,
    detector: Detector,
    /// Which weights the detector has been watching.
    watched: Option<Slot>,
    #[serde(skip)]
    weights: Option<Arc<Weights>>,
    #[serde(skip)]
    pass: Pass,
}

impl Trainee {
    pub const DEFAULT_RETRAINING: Duration = WEEK;

    pub(crate) fn new(model: Model, step: Step) -> Option<Self> {
        let past = Design::of(model)?.past(Self::rows_kept(step) as usize, step);
        let (detector, pass) = Default::default();
        Some(Self {
            model,
            step,
            past,
            outputs: horizons::FEWEST,
            samples: 0,
            studied: None,
            begun: None,
            detector,
            watched: None,
            weights: None,
            pass,
        })
    }

    /// How much of the past a model in service is trained on.
    pub fn rows_kept(step: Step) -> u32 {
        step.covering(WEEK).clamp(ROWS.0, ROWS.1)
    }

    /// A horizon too long to learn from the rows that are kept gets the furthest forecast that is not.
    pub(crate) fn focus(&mut self, horizon: u32) {
        let learnable =
            |&outputs: &usize| 2 * Lesson::least_samples(outputs) <= Self::rows_kept(self.step) as usize;
        self.outputs =
            (horizons::FEWEST..=horizons::serving(horizon)).rev().find(learnable).unwrap_or(horizons::FEWEST);
    }

    /// Returns the forecast for each of the weights' horizons.
    pub(crate) fn observe(&mut self, slot: Slot, row: &[f64]) -> Vec<f64> {
        self.past.push(slot, row);
        // A row counts if an example can end in it.
        let origin = self.past.len().checked_sub(1 + horizons::ALL[self.outputs - 1] as usize);
        self.samples += usize::from(origin.is_none_or(|origin| self.past.is_measured(origin)));
        let Some(weights) = &self.weights else { return Vec::new() };
        let forecasts = weights.forecasts(&self.past, &[self.past.len() - 1], &mut self.pass);
        self.detector.observe(slot, row[0], &forecasts);
        forecasts
    }

    pub fn weights(&self) -> Option<&Arc<Weights>> {
        self.weights.as_ref()
    }

    /// The samples seen, and those that a first fit needs.
    pub fn samples(&self) -> (usize, usize) {
        (self.samples, Lesson::least_samples(self.outputs))
    }

    pub fn drift(&self) -> Option<Drift> {
        self.weights.as_ref().and(self.detector.drift())
    }

    /// Why a lesson is due. Drift calls for one at most daily, and the schedule `every` so often.
    pub fn due(&self, every: Duration) -> Option<Occasion> {
        let (samples, need) = self.samples();
        let (since, rows) = self
            .studied
            .max(self.begun)
            .map_or((i64::MAX, 0), |(slot, rows)| (self.past.newest() - slot, rows));
        let (waited, rested) = (|span| since >= self.step.covering(span).into(), since >= need as i64 / 2);
        match &self.weights {
            _ if samples < need => None,
            None => rested.then_some(Occasion::First),
            Some(_) if self.past.len() / GROWTH >= rows => Some(Occasion::MoreHistory),
            Some(weights) if weights.outputs() < self.outputs && rested => Some(Occasion::FurtherAhead),
            Some(_) if self.drift().is_some() && waited(DAY) => Some(Occasion::Drift),
            Some(_) => waited(every).then_some(Occasion::Schedule),
        }
    }

    /// A lesson on the past as it stands. The next is not due until its own occasion comes.
    pub fn lesson(&mut self) -> Lesson {
        self.begun = Some((self.past.newest(), self.past.len()));
        self.draft()
    }

    /// A lesson that only judges `offer` against the weights in use.
    pub fn examination(&self, offer: Arc<Weights>) -> Result<Lesson, BadModel> {
        offer.check(self.model, self.step, self.past.width())?;
        Ok(Lesson { outputs: offer.outputs(), offer: Some(offer), ..self.draft() })
    }

    fn draft(&self) -> Lesson {
        Lesson {
            offer: None,
            rate: Lesson::RATE,
            seed: Lesson::SEED,
            model: self.model,
            step: self.step,
            past: self.past.clone().screened(),
            // A measured start-up time wavers, and each change of outputs would mean starting afresh.
            outputs: self.outputs.max(self.weights.as_ref().map_or(0, |weights| weights.outputs())),
            incumbent: self.weights.clone(),
        }
    }

    /// Swaps the candidate in if it won, and says whether it did.
    pub fn conclude(&mut self, verdict: &Verdict) -> bool {
        self.studied = self.studied.max(self.begun);
        let swapped = verdict.is_better() && self.adopt(verdict.candidate.clone()).is_ok();
        // What training cannot mend is how the workload is now, and no longer an alarm.
        if let Some(miss) = verdict.incumbent_miss.filter(|_| !swapped) {
            self.detector.usual = self.detector.usual.worse(miss);
        }
        swapped
    }

    /// Uses `weights` from the next row on. There must have been a row, to check their columns against.
    pub fn adopt(&mut self, weights: Arc<Weights>) -> Result<(), BadModel> {
        weights.check(self.model, self.step, self.past.width())?;
        let settings = &weights.settings;
        if self.watched.replace(settings.through) != self.watched {
            self.detector = Detector::new(settings.usual_miss);
        }
        // A date in the future must not put off every later lesson.
        self.studied =
            self.studied.max(Some((settings.through.clamp(0, self.past.newest().max(0)), settings.rows)));
        self.weights = Some(weights);
        Ok(())
    }
}

impl fmt::Display for Occasion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::First => "for the first time",
            Self::MoreHistory => "on more history",
            Self::FurtherAhead => "to look further ahead",
            Self::Drift => "after a drift alarm",
            Self::Offer => "by a job",
            Self::Schedule => "on schedule",
        })
    }
}
