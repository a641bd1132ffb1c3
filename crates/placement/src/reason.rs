//! Why a pod has no node. Tables, JSON, logs and reports all render these values.

use std::fmt;

/// The first rule that keeps a pod off one node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    NotReady,
    CutOff,
    Cordoned,
    Taint(String),
    NotSelected,
    Lacks(String),
    HostPort,
    Affinity,
    AntiAffinity,
    Spread,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Unmodelled(&'static str),
    /// How many nodes each obstacle rules out, once the plan is in place. The commonest is first.
    NoNode(Vec<(Obstacle, usize)>),
}

impl Reason {
    /// Stable, for JSON and metric labels.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Unmodelled(_) => "Unmodelled",
            Self::NoNode(_) => "NoNode",
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotReady => f.write_str("not ready"),
            Self::CutOff => f.write_str("cut off"),
            Self::Cordoned => f.write_str("cordoned"),
            Self::Taint(key) => write!(f, "tainted with {key}"),
            Self::NotSelected => f.write_str("outside its node selector or affinity"),
            Self::Lacks(resource) => write!(f, "short of {resource}"),
            Self::HostPort => f.write_str("with its host port in use"),
            Self::Affinity => f.write_str("against its pod affinity"),
            Self::AntiAffinity => f.write_str("against a pod anti-affinity"),
            Self::Spread => f.write_str("against a topology spread"),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unmodelled(what) => write!(f, "it has {what}, which only the scheduler can judge"),
            Self::NoNode(counts) if counts.is_empty() => f.write_str("there are no nodes"),
            Self::NoNode(counts) => {
                let counts: Vec<_> = counts.iter().map(|(why, nodes)| format!("{nodes} {why}")).collect();
                write!(f, "no node can take it: {}", counts.join(", "))
            }
        }
    }
}
