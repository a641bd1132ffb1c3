//! One pod: what has been asked of it, what came of that, and what its record should say.

use std::collections::BTreeMap;
use std::sync::Arc;

use foresail_api::memory_pod::{Entry, MemoryContainer, MemoryPod, Record, Snag};
use foresail_api::memory_policy::Rules;
use foresail_memory::guard::{Decision, Holding, Size};
use foresail_memory::{MIB, Reason};

use super::container::{ContainerTrack, Setting};
use super::{Failure, Meter, Order};

/// In seconds. A deferred request holds back every later patch, and a stuck shrink leaves the limit above the
/// request, so neither is left for long.
const LONGEST_DEFERRAL: f64 = 3.0;
const LONGEST_SHRINK: f64 = 10.0;
const REFUSAL_LASTS: f64 = 30.0;
/// Room may come back at any moment, and a job cannot wait long for it.
const GROWTH_RETRIED_AFTER: f64 = 3.0;
const AFTER_FAILURE: f64 = 1.0;
const BETWEEN_REPORTS: f64 = 5.0;

pub struct PodTrack {
    /// The newer of what the watch and our own last call showed.
    pub pod: Arc<MemoryPod>,
    record: Record,
    written: (Record, f64),
    containers: BTreeMap<String, ContainerTrack>,
    /// The places of the containers in the last holdings.
    held: Vec<usize>,
    /// No order is given before then.
    busy_until: f64,
    /// Since when the spec has been ahead of what is in force.
    waiting_since: Option<(i64, f64)>,
    refusal: Option<Refusal>,
}

struct Refusal {
    at: f64,
    sizes: Vec<(String, Size)>,
    message: String,
}

impl PodTrack {
    /// `None` for a pod that is none of our business.
    pub fn begin(pod: &Arc<MemoryPod>, governed: bool) -> Option<Self> {
        let record = pod.record.as_ref().filter(|_| !pod.finished && (governed || is_owed(pod)))?;
        Some(Self {
            pod: pod.clone(),
            record: record.clone(),
            written: (record.clone(), f64::MIN),
            containers: BTreeMap::new(),
            held: Vec::new(),
            busy_until: 0.0,
            waiting_since: None,
            refusal: None,
        })
    }

    pub fn is_settled(&self) -> bool {
        self.busy_until.is_finite()
            && (self.pod.finished || (!is_owed(&self.pod) && self.waiting_since.is_none()))
    }

    pub fn observe(
        &mut self,
        pod: &Arc<MemoryPod>,
        rules: Option<&Rules>,
        now: f64,
        meter: &mut impl Meter,
    ) -> Vec<Holding> {
        if pod.generation >= self.pod.generation {
            self.pod = pod.clone();
        }
        let pod = &*self.pod;
        let waiting = pod.containers.iter().any(is_waiting) && !pod.finished;
        let since = self.waiting_since.filter(|since| since.0 == pod.generation);
        self.waiting_since = waiting.then(|| since.unwrap_or((pod.generation, now)));
        self.refusal.take_if(|refusal| now > refusal.at + REFUSAL_LASTS);
        self.held.clear();
        let mut holdings = Vec::new();
        for (place, container) in
            pod.containers.iter().enumerate().filter(|(_, container)| container.unresizable.is_none())
        {
            let entry = self.record.containers.entry(container.name.clone()).or_default();
            let track = self.containers.entry(container.name.clone()).or_default();
            let holding = track.observe(entry, Setting { pod, container, rules, now }, meter);
            if !container.done && !pod.finished && !matches!(pod.snag, Some((Snag::Infeasible, _))) {
                self.held.push(place);
                holdings.push(Holding {
                    unsettled: holding.unsettled || waiting || self.refusal.is_some(),
                    ..holding
                });
            }
        }
        holdings
    }

    pub fn act(&mut self, decisions: &[Decision], now: f64) -> Option<Order> {
        let mut sizes = Vec::new();
        for (&place, decision) in self.held.iter().zip(decisions) {
            let container = &self.pod.containers[place];
            let entry = self.record.containers.get_mut(&container.name)?;
            let track = self.containers.get_mut(&container.name)?;
            let size = track.staged(container, entry.original(), decision.size);
            let decision = Decision { size, reason: decision.reason.clone() };
            let Decision { size, reason } = self
                .refusal
                .as_ref()
                .and_then(|refusal| refusal.temper(container, entry, &decision, now))
                .unwrap_or(decision);
            (entry.reason, entry.message) = (reason.name().to_owned(), reason.to_string());
            sizes.extend((size != container.asked).then(|| (container.name.clone(), size)));
        }
        if now < self.busy_until {
            return None;
        }
        let sizes = self.withdrawal(now).unwrap_or_else(|| self.unhindered(sizes));
        let differs = |test: fn(&Entry, &Entry) -> bool| {
            self.record
                .containers
                .iter()
                .any(|(name, new)| self.written.0.containers.get(name).is_none_or(|old| test(old, new)))
        };
        let has = |name: &String| {
            self.pod.record.as_ref().is_some_and(|record| record.containers.contains_key(name))
        };
        let lost = now - self.written.1 >= BETWEEN_REPORTS && !self.record.containers.keys().all(has);
        let urgent = lost || differs(|old, new| (old.original(), &old.ended) != (new.original(), &new.ended));
        let report =
            urgent || (sizes.is_empty() && now - self.written.1 >= BETWEEN_REPORTS && differs(is_news));
        (report || !sizes.is_empty()).then(|| {
            self.busy_until = f64::INFINITY;
            Order { pod: self.pod.clone(), record: report.then(|| self.record.clone()), sizes }
        })
    }

    /// The kubelet resizes a pod as a whole, so growth must not travel with a shrink that may hang.
    fn unhindered(&self, sizes: Vec<(String, Size)>) -> Vec<(String, Size)> {
        let grown = |one: &MemoryContainer| {
            sizes.iter().find(|(name, size)| *name == one.name && size.limit > one.asked.limit).cloned()
        };
        let restored = |one: &MemoryContainer| {
            Some((
                one.name.clone(),
                one.in_force.filter(|size| one.resized_by_us && size.limit > one.asked.limit)?,
            ))
        };
        let containers = || self.pod.containers.iter();
        if containers().any(|one| grown(one).is_some()) {
            containers().filter_map(|one| grown(one).or_else(|| restored(one))).collect()
        } else {
            sizes
        }
    }

    /// The sizes in force, if the resize under way is going nowhere. None at all while it is only deferred.
    fn withdrawal(&mut self, now: f64) -> Option<Vec<(String, Size)>> {
        let waited = now - self.waiting_since?.1;
        // Someone else's resize is not ours to take back.
        let waiting = || self.pod.containers.iter().filter(|one| is_waiting(one) && one.resized_by_us);
        waiting().next()?;
        let shrinking = waiting().any(|one| one.in_force.is_some_and(|size| size.limit > one.asked.limit));
        let message = match &self.pod.snag {
            Some((Snag::Deferred, _)) if waited < LONGEST_DEFERRAL => return Some(Vec::new()),
            Some((_, message)) => message.clone(),
            None if shrinking && waited > LONGEST_SHRINK => {
                "the kubelet has not lowered the limit".to_owned()
            }
            None => return None,
        };
        let sizes = waiting().map(|one| (one.name.clone(), one.asked)).collect();
        let back = waiting().filter_map(|one| Some((one.name.clone(), one.in_force?))).collect();
        self.refusal = Some(Refusal { at: now, sizes, message });
        Some(back)
    }

    pub fn settle(&mut self, order: Order, result: Result<MemoryPod, Failure>, now: f64) {
        self.busy_until = if result.is_ok() { now } else { now + AFTER_FAILURE };
        match result {
            Ok(pod) => {
                self.written = order.record.map_or(self.written.clone(), |record| (record, now));
                if pod.generation > self.pod.generation {
                    self.pod = Arc::new(pod);
                }
            }
            Err(Failure::Refused(message)) => {
                self.refusal = Some(Refusal { at: now, sizes: order.sizes, message })
            }
            Err(Failure::Unknown) => {}
        }
    }
}

impl Refusal {
    /// Growth that was refused is tried again at half the size while that is worth a resize, and soon in full.
    fn temper(
        &self,
        container: &MemoryContainer,
        entry: &Entry,
        decision: &Decision,
        now: f64,
    ) -> Option<Decision> {
        let (refused, current) =
            (self.sizes.iter().find(|(name, _)| *name == container.name)?.1.limit, container.asked);
        let halfway = ((current.limit + refused) / 2.0 / MIB).floor() * MIB;
        let size = if halfway > 1.05 * current.limit && !is_waiting(container) {
            entry.original().at(halfway)
        } else {
            current
        };
        let retried = refused < current.limit || now - self.at >= GROWTH_RETRIED_AFTER;
        let size = if retried || decision.size.limit < size.limit { decision.size } else { size };
        Some(Decision { size, reason: Reason::Refused(self.message.clone()) })
    }
}

fn is_waiting(container: &MemoryContainer) -> bool {
    container.running.is_some() && container.in_force.is_some_and(|size| size != container.asked)
}

fn is_owed(pod: &MemoryPod) -> bool {
    pod.containers.iter().any(|one| !one.done && one.asked.limit < pod.own_limit(one))
}

/// A report costs the API server a write, so small changes wait.
fn is_news(old: &Entry, new: &Entry) -> bool {
    let peak = |entry: &Entry| entry.running.as_ref().map_or(0, |trail| trail.peak);
    let moved =
        old.would_free.iter().zip(new.would_free).any(|(old, free)| old.abs_diff(free) > new.limit / 10);
    old.reason != new.reason || peak(new) > peak(old) + peak(old) / 20 || moved
}
