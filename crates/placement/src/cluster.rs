//! A cluster as placement sees it. CPU is in millicores, and every other resource in its own whole units.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::rules::{Labels, NodeRules, Port, Spread, Taint, Term};

pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";
pub const PODS: &str = "pods";

pub type Amounts = BTreeMap<String, u64>;

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    pub nodes: Vec<Node>,
    /// None that has finished.
    pub pods: Vec<Arc<Pod>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub name: String,
    pub labels: Labels,
    /// A cordon is one of these.
    pub taints: Vec<Taint>,
    pub allocatable: Amounts,
    pub health: Health,
    /// In milliseconds.
    pub rtt: Option<f64>,
    /// The shares of its CPU and memory that are forecast to be in use.
    pub load: Option<[f64; 2]>,
    pub overloaded: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Health {
    #[default]
    Ready,
    NotReady,
    /// Out of touch, as edge nodes often are. Its pods may well be running.
    CutOff,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub labels: Labels,
    /// Names its controller. Pods that share one are a workload.
    pub workload: Option<String>,
    /// Where it takes up room. Without one, it is to be planned.
    pub node: Option<String>,
    /// The node that it was lifted from.
    pub former_node: Option<String>,
    /// The only node that the plan may give it.
    pub pin: Option<String>,
    pub terminating: bool,
    /// Why it must not be moved.
    pub anchor: Option<&'static str>,
    pub needs: Needs,
}

/// Pods with equal needs can stand in for each other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Needs {
    /// With one of [`PODS`].
    pub requests: Amounts,
    pub priority: i64,
    pub weight: Weight,
    pub nodes: NodeRules,
    pub ports: Vec<Port>,
    pub affinity: Vec<Term>,
    pub anti_affinity: Vec<Term>,
    pub spread: Vec<Spread>,
    /// Spreads that it would only like.
    pub wishes: Vec<Spread>,
    /// Something that restricts its nodes in a way that cannot be seen here.
    pub unmodelled: Option<&'static str>,
}

impl Needs {
    /// Whether its nodes depend on the pods that were scheduled before it.
    pub fn depends_on_peers(&self) -> bool {
        !(self.affinity.is_empty() && self.spread.is_empty() && self.wishes.is_empty())
    }
}

/// What a millisecond of a pod's latency costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Weight(u64);

impl Weight {
    pub fn new(weight: f64) -> Self {
        Self(weight.to_bits())
    }

    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl Default for Weight {
    fn default() -> Self {
        Self::new(1.0)
    }
}

pub(crate) fn amounts(millicores: u64, bytes: u64, pods: u64) -> Amounts {
    [(CPU, millicores), (MEMORY, bytes), (PODS, pods)].map(|(name, amount)| (name.to_owned(), amount)).into()
}

pub fn amount(amounts: &Amounts, resource: &str) -> f64 {
    amounts.get(resource).map_or(0.0, |&amount| amount as f64)
}

impl Cluster {
    /// Each node's RTT. One that is unknown counts as the worst that is known.
    pub fn rtts(&self) -> Vec<f64> {
        let worst = self.nodes.iter().filter_map(|node| node.rtt).fold(0.0, f64::max);
        self.nodes.iter().map(|node| node.rtt.unwrap_or(worst)).collect()
    }

    pub fn node_numbers(&self) -> HashMap<&str, usize> {
        self.nodes.iter().enumerate().map(|(number, node)| (&*node.name, number)).collect()
    }

    /// The node of each pod that is on one of these.
    pub fn homes(&self) -> Vec<Option<usize>> {
        let numbers = self.node_numbers();
        self.pods.iter().map(|pod| numbers.get(pod.node.as_deref()?).copied()).collect()
    }

    /// The same cluster with the wishes of some pending pods made rules. `None` if they have none.
    pub(crate) fn with_wishes(&self, granted: impl Fn(&Pod) -> bool) -> Option<Self> {
        let wishing = |pod: &Pod| pod.is_pending() && !pod.needs.wishes.is_empty() && granted(pod);
        let mut cluster = self.pods.iter().any(|pod| wishing(pod)).then(|| self.clone())?;
        for pod in cluster.pods.iter_mut().filter(|pod| wishing(pod)) {
            let needs = &mut Arc::make_mut(pod).needs;
            needs.spread.append(&mut needs.wishes);
        }
        Some(cluster)
    }

    /// The same cluster with every pod that could be moved taken off its node.
    pub fn lifted(mut self) -> Self {
        for (home, pod) in self.homes().into_iter().zip(&mut self.pods) {
            if home.is_some_and(|home| pod.is_movable_from(&self.nodes[home])) {
                let pod = Arc::make_mut(pod);
                pod.former_node = pod.node.take();
            }
        }
        self
    }
}

impl Pod {
    pub fn is_pending(&self) -> bool {
        self.node.is_none() && !self.terminating
    }

    pub fn is_movable_from(&self, node: &Node) -> bool {
        self.anchor.or(self.needs.unmodelled).is_none() && !self.terminating && node.health != Health::CutOff
    }
}
