//! All that is learned about one signal, and its checkpoint format.

use foresail_forecast::Model;
use foresail_series::{Slot, Step};
use serde::{Deserialize, Serialize};

use super::lookout::Record;
use super::{Lookout, Outlook, Planner};
use crate::{Advice, Reading, Settings};

/// A checkpoint is this, a version byte, the state's CRC-32, and then the state in postcard. Any change
/// to the saved types needs a new version and a migration from the old one.
const MAGIC: &[u8] = b"foresail-signal";
const VERSION: u8 = 1;

pub struct Signal {
    model: Model,
    step: Step,
    lookout: Lookout,
    planner: Planner,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadCheckpoint {
    #[error("the checkpoint is damaged")]
    Damaged,
    #[error("the checkpoint has format version {0}, and this release reads version {VERSION}")]
    Version(u8),
    #[error("the checkpoint was made at an interval of {0}")]
    OtherStep(Step),
}

#[derive(Serialize, Deserialize)]
struct Saved {
    model: Model,
    step: Step,
    forecaster: Vec<u8>,
    record: Record,
    planner: Planner,
}

impl Signal {
    pub fn new(model: Model, settings: &Settings) -> Self {
        Self {
            model,
            step: settings.step,
            lookout: Lookout::new(model, settings),
            planner: Planner::default(),
        }
    }

    pub fn step(
        &mut self,
        slot: Slot,
        reading: Reading,
        capacity: f64,
        settings: &Settings,
    ) -> (Outlook, Advice) {
        let outlook = self.lookout.look(slot, reading, settings);
        let advice = self.planner.advise(slot, &outlook, capacity, settings);
        (outlook, advice)
    }

    pub fn lookout(&self) -> &Lookout {
        &self.lookout
    }

    /// The first and the last slot learned from.
    pub fn learned(&self) -> Option<(Slot, Slot)> {
        self.lookout.record.learned
    }

    pub fn save(&self) -> Vec<u8> {
        let saved = Saved {
            model: self.model,
            step: self.step,
            forecaster: self.lookout.forecaster.save(),
            record: self.lookout.record.clone(),
            planner: self.planner.clone(),
        };
        let state = postcard::to_stdvec(&saved).expect("the state is plain data");
        [MAGIC, &[VERSION], &crc32fast::hash(&state).to_le_bytes(), &state].concat()
    }

    pub fn restore(checkpoint: &[u8], step: Step) -> Result<Self, BadCheckpoint> {
        let saved: Saved = match checkpoint.strip_prefix(MAGIC) {
            Some([VERSION, rest @ ..]) => {
                let whole = rest
                    .split_first_chunk()
                    .filter(|(crc, state)| **crc == crc32fast::hash(state).to_le_bytes());
                whole.and_then(|(_, state)| postcard::from_bytes(state).ok()).ok_or(BadCheckpoint::Damaged)?
            }
            Some([version, ..]) => return Err(BadCheckpoint::Version(*version)),
            _ => return Err(BadCheckpoint::Damaged),
        };
        if saved.step != step {
            return Err(BadCheckpoint::OtherStep(saved.step));
        }
        let forecaster = saved.model.restore(&saved.forecaster).map_err(|_| BadCheckpoint::Damaged)?;
        let lookout = Lookout { forecaster, record: saved.record };
        Ok(Self { model: saved.model, step, lookout, planner: saved.planner })
    }
}
