//! The scheduler's rules about one pod and one node, or about two pods.

use std::collections::BTreeMap;

use crate::{Node, Pod};

pub type Labels = BTreeMap<String, String>;

/// The key of a requirement that is about a node's name. No label can have it.
pub const NODE_NAME: &str = "";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    pub key: String,
    pub test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists,
    Absent,
    Above(i64),
    Below(i64),
}

impl Requirement {
    pub fn equal(key: &str, value: &str) -> Self {
        Self { key: key.to_owned(), test: Test::In(vec![value.to_owned()]) }
    }

    pub(crate) fn only_value(&self) -> Option<&str> {
        match &self.test {
            Test::In(values) if values.len() == 1 => Some(&values[0]),
            _ => None,
        }
    }

    fn accepts(&self, value: Option<&String>) -> bool {
        let number = || value.and_then(|value| value.parse::<i64>().ok());
        match &self.test {
            Test::In(values) => value.is_some_and(|value| values.contains(value)),
            Test::NotIn(values) => value.is_none_or(|value| !values.contains(value)),
            Test::Exists => value.is_some(),
            Test::Absent => value.is_none(),
            Test::Above(bound) => number().is_some_and(|number| number > *bound),
            Test::Below(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

fn node_meets(node: &Node, all: &[Requirement]) -> bool {
    all.iter().all(|one| {
        one.accepts(if one.key == NODE_NAME { Some(&node.name) } else { node.labels.get(&one.key) })
    })
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Taint {
    pub key: String,
    pub value: String,
    pub effect: String,
}

impl Taint {
    pub const CORDON: &str = "node.kubernetes.io/unschedulable";

    fn is_soft(&self) -> bool {
        self.effect == "PreferNoSchedule"
    }
}

/// What is `None` matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Toleration {
    pub key: Option<String>,
    pub value: Option<String>,
    pub effect: Option<String>,
}

/// What a pod asks of a node, whatever runs there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeRules {
    pub selector: Vec<Requirement>,
    /// A node must meet one of these in full.
    pub affinity: Option<Vec<Vec<Requirement>>>,
    /// Each with its weight.
    pub preferences: Vec<(u32, Vec<Requirement>)>,
    pub tolerations: Vec<Toleration>,
}

impl NodeRules {
    pub fn select(&self, node: &Node) -> bool {
        let meets = |term: &Vec<Requirement>| !term.is_empty() && node_meets(node, term);
        node_meets(node, &self.selector) && self.affinity.as_ref().is_none_or(|terms| terms.iter().any(meets))
    }

    pub fn liking(&self, node: &Node) -> u32 {
        let met = self.preferences.iter().filter(|(_, term)| !term.is_empty() && node_meets(node, term));
        met.map(|(weight, _)| weight).sum()
    }

    /// The first taint that keeps the pod off.
    pub fn repelled_by<'a>(&self, node: &'a Node) -> Option<&'a Taint> {
        node.taints.iter().find(|taint| !taint.is_soft() && !self.tolerate(taint))
    }

    /// The taints that only discourage it.
    pub fn discouragements(&self, node: &Node) -> usize {
        node.taints.iter().filter(|taint| taint.is_soft() && !self.tolerate(taint)).count()
    }

    fn tolerate(&self, taint: &Taint) -> bool {
        let covers = |part: &Option<String>, of: &String| part.as_ref().is_none_or(|part| part == of);
        self.tolerations.iter().any(|one| {
            covers(&one.key, &taint.key)
                && covers(&one.value, &taint.value)
                && covers(&one.effect, &taint.effect)
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Port {
    pub number: u16,
    pub protocol: String,
    /// `None` for every address.
    pub address: Option<String>,
}

impl Port {
    pub fn clashes(&self, other: &Self) -> bool {
        let overlap =
            self.address.as_ref().zip(other.address.as_ref()).is_none_or(|(one, other)| one == other);
        (self.number, &self.protocol) == (other.number, &other.protocol) && overlap
    }
}

/// Some pods.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Peers {
    /// `None` for all.
    pub namespaces: Option<Vec<String>>,
    pub labels: Vec<Requirement>,
}

impl Peers {
    pub const NONE: Self = Self { namespaces: Some(Vec::new()), labels: Vec::new() };

    pub fn include(&self, pod: &Pod) -> bool {
        self.match_labels(&pod.namespace, &pod.labels)
    }

    pub fn match_labels(&self, namespace: &str, labels: &Labels) -> bool {
        self.namespaces.as_ref().is_none_or(|namespaces| namespaces.iter().any(|one| one == namespace))
            && self.labels.iter().all(|one| one.accepts(labels.get(&one.key)))
    }
}

/// A required pod affinity or anti-affinity. Nodes with the same value of the label `topology` are a domain.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub peers: Peers,
    pub topology: String,
}

/// A topology spread constraint.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spread {
    pub term: Term,
    pub max_skew: u32,
    pub min_domains: u32,
    /// Whether nodes that the pod does not select, or that repel it, are left out of the count.
    pub honours_affinity: bool,
    pub honours_taints: bool,
}

impl Spread {
    /// Whether a node and its pods count, for a pod that has this constraint.
    pub fn counts(&self, pod: &Pod, node: &Node) -> bool {
        let needs = &pod.needs;
        needs.spread.iter().all(|one| node.labels.contains_key(&one.term.topology))
            && (!self.honours_affinity || needs.nodes.select(node))
            && (!self.honours_taints || needs.nodes.repelled_by(node).is_none())
    }
}
