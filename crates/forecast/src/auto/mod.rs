//! The default forecaster: one small network shared by all workloads, corrected for each as it runs.
//!
//! A workload keeps a bounded `history` and running summaries of it: its recent `motion`, its
//! `extremes`, and each `season` that it may follow. The shared network turns those into quantiles for
//! any horizon. It was fitted beforehand (`training`), so it is useful from the first minutes. The
//! `adapter` learns from this workload's own outcomes what the network gets wrong about it.

mod adapter;
mod context;
mod extremes;
mod features;
mod history;
mod motion;
mod naming;
mod periods;
mod season;
pub mod training;

use std::sync::LazyLock;

use foresail_learn::{Mlp, Pass};
use foresail_series::{Slot, Step};
use serde::{Deserialize, Serialize};

use self::adapter::Adapter;
use self::context::Context;
use crate::{BadState, Cycle, Forecaster, Quantiles};

const HIDDEN: usize = 64;
const WIDTHS: [usize; 5] = [Context::FEATURES, 192, 112, HIDDEN, Quantiles::COUNT];

static NETWORK: LazyLock<Mlp> = LazyLock::new(|| {
    Mlp::from_file(&WIDTHS, include_bytes!("../../weights/auto.safetensors"))
        .expect("the built-in weights fit")
});

/// The far tail is the network's least certain output. No forecast goes beyond this many times the peak.
const MOST_OVER_PEAK: f64 = 2.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Auto {
    context: Context,
    adapter: Adapter,
}

impl Auto {
    pub fn new(step: Step) -> Self {
        Self { context: Context::new(step), adapter: Adapter::default() }
    }

    pub fn restore(state: &[u8]) -> Result<Self, BadState> {
        let whole = |auto: &Self| auto.context.is_whole() && auto.adapter.is_whole();
        postcard::from_bytes(state).ok().filter(whole).ok_or(BadState)
    }

    fn run_network(&self, horizons: &[u32]) -> (features::Scale, Pass) {
        let (mut rows, mut pass) = (Vec::with_capacity(horizons.len() * Context::FEATURES), Pass::default());
        let scale = self.context.describe(horizons, &mut rows);
        NETWORK.forward(&rows, &mut pass);
        (scale, pass)
    }
}

/// The last hidden layer and the outputs, for each row of a pass.
fn rows(pass: &Pass) -> impl Iterator<Item = (&[f32; HIDDEN], &[f32; Quantiles::COUNT])> {
    pass.layer(WIDTHS.len() - 3).as_chunks().0.iter().zip(pass.outputs().as_chunks().0)
}

impl Forecaster for Auto {
    fn observe(&mut self, slot: Slot, row: &[f64]) {
        let Some(&value) = row.first().filter(|&&value| self.context.observe(slot, value)) else { return };
        self.adapter.learn(slot, value as f32);
        if let Some(horizon) = self.adapter.next_trial(slot) {
            let (scale, pass) = self.run_network(&[horizon]);
            rows(&pass)
                .for_each(|(hidden, outputs)| self.adapter.expect(slot, horizon, scale, hidden, outputs));
        }
    }

    fn predict(&self, horizons: &[u32]) -> Option<Vec<Quantiles>> {
        self.context.now()?;
        if horizons.is_empty() {
            return Some(Vec::new());
        }
        let (scale, pass) = self.run_network(horizons);
        let ceiling = MOST_OVER_PEAK * f64::from(self.context.peak());
        let forecasts = rows(&pass).zip(horizons).map(|((hidden, outputs), &horizon)| {
            Quantiles::new(
                self.adapter
                    .correct(horizon, hidden, outputs)
                    .map(|scaled| scale.demand(scaled).min(ceiling)),
            )
        });
        Some(forecasts.collect())
    }

    fn focus(&mut self, horizon: u32) {
        self.adapter.focus(horizon);
    }

    fn cycles(&self) -> Vec<Cycle> {
        naming::distinct(self.context.cycles())
    }

    fn save(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("the state is plain data")
    }
}
