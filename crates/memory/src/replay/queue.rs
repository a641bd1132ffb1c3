//! The runs as a queue on shared nodes, where freed room admits more jobs and regrowth can be refused.
//!
//! All jobs wait from the start, each workload's in its own order and evenly mixed. A job starts on the first node
//! whose unrequested memory fits its own limit, and a smaller job may pass a larger. Memory is the only resource.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

use super::pilot::{Memory, Pilot};
use super::{Policy, Replay, workloads};
use crate::guard::{self, Node};
use crate::{Reason, Reclaim};

#[derive(Clone, Copy, Debug)]
pub struct Cluster {
    pub nodes: usize,
    /// Of each node. No run's own limit may be above it.
    pub memory: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Throughput {
    /// The jobs that finished, over the time until the last had ended.
    pub jobs_per_hour: f64,
    pub hours: f64,
    pub killed: usize,
    /// The jobs that were at some time refused growth.
    pub refused: usize,
    /// The steps in which a node's jobs used more than it has, so that the kernel would have killed any of them.
    pub overruns: usize,
}

struct Job<'a> {
    pilot: Pilot<'a>,
    workload: usize,
    started: f64,
    /// The samples that have happened.
    seen: usize,
    refused: bool,
}

impl<'a> Replay<'a> {
    /// With `None`, every job keeps its own limit.
    pub fn queue(&self, cluster: Cluster, reclaim: Option<Reclaim>) -> Throughput {
        let (policy, groups) = (reclaim.map_or(Policy::Static, Policy::Auto), workloads(self.runs));
        let mut waiting = self.waiting(&groups);
        let mut memories: Vec<Memory> = groups.iter().map(|_| Memory::default()).collect();
        let mut nodes: Vec<Vec<Job>> = (0..cluster.nodes).map(|_| Vec::new()).collect();
        let (mut now, mut result) = (0.0, Throughput::default());
        loop {
            for jobs in &mut nodes {
                advance(jobs, now, cluster.memory, &mut memories, &mut result);
                let mut room = cluster.memory - jobs.iter().map(|job| job.pilot.limit).sum::<f64>();
                while let Some((_, line)) = waiting
                    .range_mut(..=room as u64)
                    .filter(|(_, line)| !line.is_empty())
                    .min_by_key(|(_, line)| line[0])
                {
                    let (_, workload, run) = line.pop_front().expect("it is not empty");
                    let pilot = Pilot::new(self, policy, &self.runs[run], &mut memories[workload]);
                    room -= pilot.limit;
                    jobs.push(Job { pilot, workload, started: now, seen: 0, refused: false });
                }
            }
            let due = |job: &Job| job.started + job.pilot.run.age(job.seen);
            let Some(next) = nodes.iter().flatten().map(due).reduce(f64::min) else { break };
            // Whole ticks keep the jobs of a node in step, as the agent sees them.
            now = (next / self.interval.min(2.0)).ceil() * self.interval.min(2.0);
            now = now.max(next);
        }
        result.hours = now / 3600.0;
        result.jobs_per_hour = (self.runs.len() - result.killed) as f64 / result.hours.max(1e-9);
        result
    }

    /// For each limit, its jobs in order: the place in the queue, the workload and the run.
    fn waiting(&self, groups: &[Vec<usize>]) -> BTreeMap<u64, VecDeque<(u64, usize, usize)>> {
        let mut jobs = Vec::new();
        for (workload, members) in groups.iter().enumerate() {
            let place = |rank: usize| ((rank as u64) << 32) / members.len() as u64;
            jobs.extend(members.iter().enumerate().map(|(rank, &run)| (place(rank), workload, run)));
        }
        jobs.sort_unstable();
        let mut waiting = BTreeMap::<_, VecDeque<_>>::new();
        jobs.into_iter()
            .for_each(|job| waiting.entry(self.runs[job.2].limit.ceil() as u64).or_default().push_back(job));
        waiting
    }
}

/// Brings one node's jobs up to `now`, and resizes them.
fn advance(jobs: &mut Vec<Job>, now: f64, capacity: f64, memories: &mut [Memory], result: &mut Throughput) {
    let mut advised = false;
    jobs.retain_mut(|job| {
        let (run, memory) = (job.pilot.run, &mut memories[job.workload]);
        while job.started + run.age(job.seen) <= now {
            let killed = run.samples[job.seen].memory > job.pilot.limit;
            advised |= job.pilot.see(job.seen, memory).is_some();
            job.seen += 1;
            if killed || job.seen == run.samples.len() {
                job.pilot.end(job.seen - 1, killed, memory);
                result.killed += usize::from(killed);
                result.refused += usize::from(job.refused);
                return false;
            }
        }
        true
    });
    let used = jobs.iter().filter_map(|job| Some(job.pilot.run.samples[job.seen.checked_sub(1)?].memory));
    result.overruns += usize::from(used.sum::<f64>() > capacity);
    if advised {
        let room = capacity - jobs.iter().map(|job| job.pilot.limit).sum::<f64>();
        let seen = |job: &Job| job.seen > 0;
        let holdings: Vec<_> = jobs
            .iter()
            .filter(|job| seen(job))
            .map(|job| job.pilot.holding(&memories[job.workload]))
            .collect();
        for (job, decision) in
            jobs.iter_mut().filter(|job| seen(job)).zip(guard::decide(&holdings, Node::Room(room)))
        {
            job.pilot.limit = decision.size.limit;
            job.refused |= matches!(decision.reason, Reason::CannotGrow { .. });
        }
    }
}
