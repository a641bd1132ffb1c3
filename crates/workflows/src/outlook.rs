//! The forecast of arriving work, and how far it is trusted.

use foresail_forecast::fitted::{Coach, Detector, Upkeep};
use foresail_forecast::{Forecaster, Model};
use foresail_series::{Slot, Step};

use crate::{Graph, Platform};

/// Work that arrives in one step, in CPU, memory and data, each as a share of what the platform could take.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load(pub [f64; 3]);

impl Load {
    pub fn of(graph: &Graph, platform: &Platform) -> Self {
        let (tasks, step) = (graph.tasks(), Outlook::STEP.seconds() as f64);
        let memory: f64 =
            platform.targets.iter().map(|one| one.size.times(one.max_machines).bytes as f64).sum();
        let held: f64 = tasks.iter().map(|task| task.runtime * task.size.bytes as f64).sum();
        let passed: f64 = (0..tasks.len()).flat_map(|task| graph.parents(task)).map(|edge| edge.bytes).sum();
        let network = crate::Link::WITHIN_A_SITE.bytes_per_second;
        Self([graph.work() / platform.power(), held / memory, passed / network].map(|seconds| seconds / step))
    }

    pub fn add(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own += other);
    }
}

/// What was foreseen at the start of one step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outlook {
    /// The CPU load of this step and the next five.
    pub ahead: [f64; Self::STEPS],
    /// 1, or the usual error over the recent one while that is half as large again.
    pub confidence: f64,
}

impl Outlook {
    pub const STEP: Step = Step::from_secs(300);
    pub const STEPS: usize = 6;
    pub const NONE: Self = Self { ahead: [0.0; Self::STEPS], confidence: 1.0 };

    pub fn mean(&self) -> f64 {
        self.ahead.iter().sum::<f64>() / Self::STEPS as f64
    }

    /// One for each step from the end of the `history` on, made only from the steps before it. A model that is
    /// fitted is first fitted at that point.
    pub fn series(model: Model, loads: &[Load], history: usize) -> Vec<Self> {
        let horizons: [u32; Self::STEPS] = std::array::from_fn(|step| step as u32 + 1);
        let (mut forecaster, mut detector) = (model.start(Self::STEP), Detector::default());
        let (upkeep, mut outlooks) = (Upkeep::DEFAULT, Vec::new());
        let mut coach = Coach::new(model, &upkeep);
        forecaster.focus(Self::STEPS as u32);
        let mut ahead = [0.0; Self::STEPS];
        for (step, load) in loads.iter().enumerate() {
            if step == history {
                detector.settle();
            }
            if step >= history {
                coach.attend(step as Slot, &mut *forecaster);
                let drift = forecaster.trainee().map_or(detector.drift(), |trainee| trainee.drift());
                let confidence =
                    drift.filter(|_| history > 0).map_or(1.0, |drift| drift.usual / drift.recent);
                outlooks.push(Self { ahead, confidence });
            }
            forecaster.observe(step as Slot, if model.takes_inputs() { &load.0 } else { &load.0[..1] });
            ahead = means(&*forecaster, &horizons);
            detector.observe(step as Slot, load.0[0], &ahead);
        }
        outlooks
    }
}

/// Work comes in lumps, so that its median says little. The mean of a load is all that lies above zero.
fn means(forecaster: &dyn Forecaster, horizons: &[u32]) -> [f64; Outlook::STEPS] {
    let quantiles = forecaster.predict(horizons).unwrap_or_default();
    std::array::from_fn(|step| quantiles.get(step).map_or(0.0, |quantiles| quantiles.excess_over(0.0)))
}
