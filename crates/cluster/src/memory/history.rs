//! What one policy's workloads have taught, and its stored form.

use std::collections::{BTreeMap, HashSet};

use foresail_api::memory_pod::{Ended, MemoryContainer, MemoryPod};
use foresail_api::memory_policy::{Rules, WorkloadStatus};
use foresail_memory::{Experience, Ledger, Outcome};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
/// Past this, the workload that has been quiet longest is forgotten.
const MOST_WORKLOADS: usize = 200;
/// A run that was cut short may not have reached its peak. One that lasted this many seconds counts even so, since
/// that is how a service's runs all end.
const LONG_RUN: i64 = 3600;
/// A service's runs seldom end, so a kill is also forgotten after this many seconds with none.
const KILL_MEMORY: i64 = 8 * 86_400;

#[derive(Default, Serialize, Deserialize)]
pub struct History {
    version: u32,
    /// With when each last had a run end.
    workloads: BTreeMap<String, (i64, Ledger)>,
    /// The runs that ended by this time were learned from before the history was stored.
    #[serde(skip)]
    stored_until: i64,
    #[serde(skip)]
    learned: HashSet<String>,
}

impl History {
    /// `None` if a later release wrote it. A damaged one is started afresh.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let value: serde_json::Value = serde_json::from_slice(bytes).unwrap_or_default();
        (value["version"].as_u64() <= Some(VERSION.into())).then(|| {
            let history: Self = serde_json::from_value(value).unwrap_or_default();
            let stored_until = history.workloads.values().map(|workload| workload.0).max().unwrap_or(0);
            Self { version: VERSION, stored_until, ..history }
        })
    }

    pub fn bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("it is plain data")
    }

    /// Learns from each run that has ended, once, and returns whether there was one. `deleted` are the last sights of
    /// pods that are gone.
    pub fn learn(&mut self, rules: &Rules, pods: &[&MemoryPod], deleted: &[&MemoryPod]) -> bool {
        let mut runs = Vec::new();
        for (pod, gone) in pods.iter().map(|pod| (pod, false)).chain(deleted.iter().map(|pod| (pod, true))) {
            for (container, ended) in pod.containers.iter().filter_map(|one| Some((one, one.ended.as_ref()?)))
            {
                runs.extend(
                    outcome(pod, container, ended, gone).map(|outcome| (ended, pod, container, outcome)),
                );
            }
        }
        runs.sort_by_key(|(ended, ..)| ended.at);
        let known =
            std::mem::replace(&mut self.learned, runs.iter().map(|(ended, ..)| ended.id.clone()).collect());
        runs.retain(|(ended, ..)| ended.at > self.stored_until && !known.contains(&ended.id));
        for (ended, pod, container, outcome) in &runs {
            let (latest, ledger) = self.workloads.entry(rules.workload(pod, container)).or_default();
            *latest = ended.at.max(*latest);
            ledger.record(*outcome);
        }
        while self.workloads.len() > MOST_WORKLOADS {
            let quietest =
                self.workloads.iter().min_by_key(|(_, workload)| workload.0).map(|(name, _)| name.clone());
            self.workloads.remove(&quietest.unwrap_or_default());
        }
        !runs.is_empty()
    }

    pub fn workloads(&self, now: i64) -> Vec<WorkloadStatus> {
        let status = |(name, (latest, ledger)): (&String, &(i64, Ledger))| {
            let experience = ledger.experience();
            let killed_at = experience.killed_at.filter(|_| now - latest < KILL_MEMORY);
            WorkloadStatus::new(name, Experience { killed_at, ..experience })
        };
        self.workloads.iter().map(status).collect()
    }
}

/// A kill needs no report: the status alone tells of it, even if the run was never sampled.
fn outcome(pod: &MemoryPod, container: &MemoryContainer, ended: &Ended, gone: bool) -> Option<Outcome> {
    if ended.out_of_memory {
        let limit = container.in_force.unwrap_or(container.asked).limit;
        return (limit > 0.0).then_some(Outcome::Killed { limit });
    }
    let (entry, long) = (pod.record.as_ref()?.containers.get(&container.name)?, ended.lasted >= LONG_RUN);
    let trail = entry
        .ended
        .iter()
        .chain(entry.running.iter().filter(|_| gone && long))
        .find(|trail| trail.id == ended.id)?;
    (long || (ended.succeeded && trail.whole))
        .then_some(Outcome::Finished { peak: trail.peak as f64, leap: trail.leap as f64 })
}
