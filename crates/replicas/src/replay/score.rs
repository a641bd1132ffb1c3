use foresail_series::duration::HOUR;
use serde::Serialize;

use super::Replay;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Score {
    pub replica_hours: f64,
    /// Billed replica-hours that served nothing.
    pub idle_hours: f64,
    /// The share of the demand that found no ready replica.
    pub unserved: f64,
    pub pods_started: u64,
    /// The changes of the count.
    pub scalings: u64,
}

impl Replay<'_> {
    /// Scores the counts asked for after each slot. Gaps and the warm-up count for nothing.
    pub fn score(&self, replicas: &[u32]) -> Score {
        let (mut billed, mut served, mut total, mut pods_started, mut scalings) = (0.0, 0.0, 0.0, 0, 0);
        for (slot, ready) in self.ready(replicas).enumerate().skip(self.warm_up + 1) {
            let Some(load) = self.load(slot) else { continue };
            billed += f64::from(replicas[slot - 1]);
            served += load.min(ready.into());
            total += load;
            let (before, after) = (replicas[slot.saturating_sub(2)], replicas[slot - 1]);
            pods_started += u64::from(after.saturating_sub(before));
            scalings += u64::from(after != before);
        }
        let per_hour = self.settings.step.per(HOUR);
        Score {
            replica_hours: billed / per_hour,
            idle_hours: (billed - served) / per_hour,
            unserved: if total > 0.0 { 1.0 - served / total } else { 0.0 },
            pods_started,
            scalings,
        }
    }
}
