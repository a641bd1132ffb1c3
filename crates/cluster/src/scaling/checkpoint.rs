//! Saves and restores the signals whose source keeps no history.

use std::time::Duration;

use foresail_api::scaling_policy::ScalingPolicy;
use foresail_replicas::auto::{BadCheckpoint, Signal};
use foresail_series::Step;
use k8s_openapi::ByteString;
use kube::ResourceExt;
use tokio::time::Instant;

use super::Context;
use super::feed::Feed;
use super::outcome::Problem;
use crate::cause;
use crate::store::Entries;

/// A crash loses this much history at most. A clean stop loses none.
const SAVE_EVERY: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Checkpoints {
    /// When the store and the feeds last agreed. Nothing is saved before it has been read.
    synced: Option<Instant>,
    /// What a later release wrote. It is kept as it is, for when that release returns.
    foreign: Entries,
}

impl Checkpoints {
    pub async fn restore(
        &mut self,
        context: &Context,
        uid: &str,
        feeds: &mut [Feed],
        step: Step,
    ) -> Result<(), Problem> {
        if self.synced.is_some() || feeds.iter().all(|feed| feed.checkpoint_key().is_none()) {
            return Ok(());
        }
        let unreadable = |error| {
            Problem::new("CheckpointUnreadable", format!("cannot read the checkpoint: {}", cause(&error)))
        };
        let entries = context.store.load(uid).await.map_err(unreadable)?;
        for feed in feeds {
            let Some((key, bytes)) = feed.checkpoint_key().and_then(|key| entries.get_key_value(&key)) else {
                continue;
            };
            match Signal::restore(&bytes.0, step) {
                Ok(signal) => feed.signal = signal,
                Err(error) => {
                    tracing::warn!(%error, signal = key, "starting without history");
                    self.foreign.extend(
                        matches!(error, BadCheckpoint::Version(_)).then(|| (key.clone(), bytes.clone())),
                    );
                }
            }
        }
        self.synced = Some(Instant::now());
        Ok(())
    }

    pub fn is_due(&self) -> bool {
        self.synced.is_some_and(|synced| synced.elapsed() >= SAVE_EVERY)
    }

    /// A signal's state is under 80 KiB and a policy has at most eight, so they fit one ConfigMap.
    pub async fn save(&mut self, context: &Context, policy: &ScalingPolicy, feeds: &[Feed]) {
        let learned = feeds.iter().filter(|feed| feed.signal.learned().is_some());
        let saved = learned.filter_map(|feed| Some((feed.checkpoint_key()?, ByteString(feed.signal.save()))));
        let entries: Entries = saved.chain(self.foreign.clone()).collect();
        if self.synced.is_none() || entries.is_empty() {
            return;
        }
        self.synced = Some(Instant::now());
        let owner = format!("ScalingPolicy {}/{}", policy.namespace().unwrap_or_default(), policy.name_any());
        if let Err(error) = context.store.save(&policy.uid().unwrap_or_default(), &owner, &entries).await {
            tracing::warn!(error = cause(&error), "cannot save the checkpoint");
        }
    }

    pub async fn delete(&self, context: &Context, uid: &str) {
        if self.synced.is_some()
            && let Err(error) = context.store.delete(uid).await
        {
            tracing::warn!(error = cause(&error), "cannot delete the checkpoint");
        }
    }
}
