//! Teaches a Prometheus signal its past, in the background.

use std::time::Duration;

use foresail_replicas::signal::Signal;
use foresail_replicas::{Reading, Settings, Supply};
use foresail_series::Slot;
use foresail_series::duration::{HOUR, MINUTE};
use foresail_sources::prometheus;
use futures::FutureExt;
use tokio_util::task::AbortOnDropHandle;

use super::Context;
use super::origin::{Measured, Queries};
use super::worker::Beat;

/// Readings kept to catch up with a history that is loading. Older ones become a gap.
const MOST_BUFFERED: usize = 1024;

#[derive(Default)]
pub struct History {
    stage: Stage,
    /// Why the last attempt failed, and the slot before which there is no other.
    failure: Option<(String, Slot)>,
    waited: Duration,
}

#[derive(Default)]
enum Stage {
    #[default]
    Due,
    Loading {
        task: AbortOnDropHandle<Result<Signal, prometheus::Error>>,
        since: Vec<(Slot, Measured)>,
        /// Whether it only fills the time since a checkpoint.
        resumes: bool,
    },
    Done,
}

/// The pass that is being made.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub context: &'a Context,
    pub slot: Slot,
    pub beat: Beat,
    pub settings: &'a Settings,
}

impl History {
    pub fn problem(&self) -> Option<&str> {
        self.failure.as_ref().map(|(cause, _)| cause.as_str())
    }

    /// While a first attempt is under way: for how many steps.
    pub fn awaited(&self) -> Option<usize> {
        match &self.stage {
            Stage::Loading { since, .. } if self.failure.is_none() => Some(since.len()),
            _ => None,
        }
    }

    pub fn is_whole(&self) -> bool {
        matches!(self.stage, Stage::Loading { resumes: true, .. } | Stage::Done)
    }

    pub fn note(&mut self, slot: Slot, measured: &Measured) {
        if let Stage::Loading { since, .. } = &mut self.stage {
            since.extend((since.len() < MOST_BUFFERED).then(|| (slot, measured.clone())));
        }
    }

    /// Starts loading the `span` before now if that is due, and replaces `signal` once it is there.
    pub fn tend(&mut self, now: Moment, queries: &Queries, span: Duration, signal: &mut Signal) {
        match &mut self.stage {
            Stage::Due if self.failure.as_ref().is_none_or(|&(_, from)| now.slot >= from) => {
                let resumes = self.failure.is_none() && signal.learned().is_some();
                let start = if resumes { signal.duplicate() } else { Signal::new(now.settings) };
                self.stage = Stage::Loading {
                    task: load(now, queries.clone(), span, start),
                    since: Vec::new(),
                    resumes,
                };
            }
            Stage::Loading { task, since, resumes } => match task.now_or_never() {
                None => {}
                Some(Ok(Ok(loaded))) => {
                    *signal = loaded;
                    for (slot, Measured { reading, inputs, .. }) in since.drain(..) {
                        signal.step(slot, reading, &inputs, Supply::imagined(queries.capacity), now.settings);
                    }
                    (self.stage, self.failure) = (Stage::Done, None);
                }
                Some(Ok(Err(error))) if !*resumes && !matches!(error, prometheus::Error::Empty { .. }) => {
                    tracing::warn!(%error, "cannot load the history");
                    self.waited = (2 * self.waited).clamp(MINUTE / 2, HOUR);
                    let from = now.slot + i64::from(now.settings.step.covering(self.waited));
                    (self.stage, self.failure) = (Stage::Due, Some((error.to_string(), from)));
                }
                Some(_) => (self.stage, self.failure) = (Stage::Done, None),
            },
            Stage::Due | Stage::Done => {}
        }
    }
}

fn load(
    now: Moment,
    queries: Queries,
    span: Duration,
    mut signal: Signal,
) -> AbortOnDropHandle<Result<Signal, prometheus::Error>> {
    let (Moment { slot, beat, .. }, settings, loads) = (now, now.settings.clone(), now.context.loads.clone());
    let first = (slot - i64::from(settings.step.covering(span)))
        .max(signal.learned().map_or(Slot::MIN, |(_, last)| last + 1));
    AbortOnDropHandle::new(tokio::spawn(async move {
        let turn = loads.acquire_owned().await;
        let series = queries.history((beat.time(first), beat.time(slot - 1)), settings.step).await?;
        let rehearse = move || {
            let (_turn, first, supply) =
                (turn, beat.slot(series.time(0)), Supply::imagined(queries.capacity));
            for (offset, row) in series.rows() {
                signal.step(first + offset, Reading::Demand(row[0]), &row[1..], supply, &settings);
            }
            signal
        };
        Ok(tokio::task::spawn_blocking(rehearse).await.expect("rehearsing does not panic"))
    }))
}
