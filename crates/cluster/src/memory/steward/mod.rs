//! Decides for the managed pods of one node. It does no I/O: readings come from a [`Meter`], and [`Order`]s go out.

mod container;
mod pod;

use std::collections::BTreeMap;
use std::sync::Arc;

use foresail_api::memory_pod::{MemoryPod, Record};
use foresail_api::memory_policy::Rules;
use foresail_memory::Sample;
use foresail_memory::guard::{self, Holding, Node, Size};

use self::pod::PodTrack;

pub trait Meter {
    /// The seconds between fresh samples.
    fn interval(&self) -> f64;

    fn container(&mut self, pod: &MemoryPod, id: &str) -> Option<Sample>;

    /// What a whole pod uses.
    fn pod(&mut self, pod: &MemoryPod) -> Option<f64>;

    /// What the machine has left, if that is known.
    fn available(&mut self) -> Option<f64>;
}

/// At most one is under way for a pod.
#[derive(Clone, Debug)]
pub struct Order {
    pub pod: Arc<MemoryPod>,
    /// Written first.
    pub record: Option<Record>,
    pub sizes: Vec<(String, Size)>,
}

pub enum Failure {
    /// It would be refused again.
    Refused(String),
    /// It may or may not have been done.
    Unknown,
}

/// The node as it stands.
pub struct Scene<'a> {
    pub now: f64,
    pub allocatable: f64,
    /// All of the node's.
    pub pods: &'a [Arc<MemoryPod>],
    pub policies: &'a [Arc<Rules>],
}

#[derive(Default)]
pub struct Steward {
    tracks: BTreeMap<String, PodTrack>,
}

impl Steward {
    pub fn step(&mut self, scene: &Scene, meter: &mut impl Meter) -> Vec<Order> {
        let (mut earlier, mut holdings, mut counts) =
            (std::mem::take(&mut self.tracks), Vec::new(), BTreeMap::new());
        for pod in scene.pods {
            let rules = Rules::governing(scene.policies, pod);
            let Some(mut track) = earlier.remove(&pod.uid).or_else(|| PodTrack::begin(pod, rules.is_some()))
            else {
                continue;
            };
            let own = track.observe(pod, rules.map(|rules| &**rules), scene.now, meter);
            if rules.is_some() || !track.is_settled() {
                counts.insert(&pod.uid, holdings.len()..holdings.len() + own.len());
                holdings.extend(own);
                self.tracks.insert(pod.uid.clone(), track);
            }
        }

        // Other pods' usage only matters to growth, and reading it is most of a pass's work.
        let growing = holdings
            .iter()
            .any(|one| one.advice.as_ref().is_some_and(|advice| advice.limit > one.current.limit));
        let mut room = scene.allocatable;
        for pod in scene.pods.iter().filter(|pod| !pod.finished) {
            let own = counts.get(&pod.uid).map_or(&[][..], |places| &holdings[places.clone()]);
            let sum = |amount: fn(&Holding) -> f64| own.iter().map(amount).sum::<f64>();
            let requested = self.tracks.get(&pod.uid).map_or(pod.requested, |track| track.pod.requested);
            let used = growing.then(|| meter.pod(pod)).flatten().unwrap_or(0.0);
            room -= sum(Holding::claim)
                + f64::max(requested - sum(|one| one.current.request), used - sum(|one| one.memory)).max(0.0);
        }
        let room = room.min(growing.then(|| meter.available()).flatten().unwrap_or(room));
        let decisions = guard::decide(&holdings, Node::Room(room));
        self.tracks
            .iter_mut()
            .filter_map(|(uid, track)| track.act(&decisions[counts[uid].clone()], scene.now))
            .collect()
    }

    pub fn settle(&mut self, order: Order, result: Result<MemoryPod, Failure>, now: f64) {
        if let Some(track) = self.tracks.get_mut(&order.pod.uid) {
            track.settle(order, result, now);
        }
    }

    /// Whether no pod is managed, or still owed what was reclaimed.
    pub fn is_idle(&self) -> bool {
        self.tracks.is_empty()
    }
}

#[cfg(test)]
mod tests;
