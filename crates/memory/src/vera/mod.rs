//! VERA: a policy learned by PPO that moves the limit by up to a tenth every two seconds.

mod environment;
mod state;
pub mod training;

use std::sync::{Arc, LazyLock};

use foresail_learn::ppo::{Head, Settings};
use foresail_learn::{BadWeights, Network, Pass, WeightFile};
use serde::{Deserialize, Serialize};

use self::state::{Columns, FEATURES, STEP, State};
use crate::Sample;

const MOST_FRAMES: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum BadModel {
    #[error(transparent)]
    File(#[from] BadWeights),
    #[error("the weight file is not a memory policy's, or its settings are damaged")]
    Settings,
}

/// What a file carries beside the parameters.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Shape {
    /// The observations that it sees at once.
    frames: usize,
    /// What it was not trained with, it is not shown.
    columns: Columns,
    steps: usize,
    seed: u64,
}

#[derive(Clone, Debug)]
pub struct Model {
    shape: Shape,
    actor: Network,
}

impl Model {
    pub fn built_in() -> Arc<Self> {
        static MODEL: LazyLock<Arc<Model>> = LazyLock::new(|| {
            Arc::new(
                Model::from_file(include_bytes!("../../weights/vera.safetensors"))
                    .expect("the built-in weights fit"),
            )
        });
        MODEL.clone()
    }

    pub fn to_file(&self) -> Vec<u8> {
        self.actor.to_file(&serde_json::to_string(&self.shape).expect("the shape is plain data"))
    }

    pub fn from_file(bytes: &[u8]) -> Result<Self, BadModel> {
        let file = WeightFile::open(bytes)?;
        let shape = serde_json::from_slice::<Shape>(file.settings()).ok();
        let shape =
            shape.filter(|shape| (1..=MOST_FRAMES).contains(&shape.frames)).ok_or(BadModel::Settings)?;
        Ok(Self { shape, actor: file.fill(Settings::DEFAULT.actor(FEATURES * shape.frames, Head::Amount))? })
    }
}

/// The policy at work on one run. It keeps its own step, however fast or slowly samples come.
#[derive(Clone, Debug)]
pub(crate) struct Agent {
    state: State,
    next_step: Option<f64>,
    pass: Pass,
}

impl Agent {
    pub fn new(limit: f64, cpu_limit: Option<f32>) -> Self {
        Self { state: State::new(limit, cpu_limit), next_step: None, pass: Pass::default() }
    }

    pub fn limit(&self) -> f64 {
        self.state.limit
    }

    pub fn observe(&mut self, model: &Model, sample: Sample) {
        // Clocks jitter, and a sample that comes a little early still counts.
        let late = sample.seconds + STEP / 8.0 - *self.next_step.get_or_insert(sample.seconds);
        let steps = (late / STEP).floor() + 1.0;
        // After a long silence, a few steps say as much as many on the same sample.
        for _ in 0..steps.clamp(0.0, 16.0) as u32 {
            self.state.observe(sample, model.shape.columns, model.shape.frames);
            let action = model.actor.forward(self.state.observation(), &mut self.pass)[0];
            self.state.act(action);
        }
        self.next_step = self.next_step.map(|next| next + STEP * steps.max(0.0));
    }
}
