//! A pod's selectors, affinities and other rules.

use foresail_placement::Needs;
use foresail_placement::rules::{
    Labels, NODE_NAME, NodeRules, Peers, Port, Requirement, Spread, Term, Test, Toleration,
};
use k8s_openapi::api::core::v1::{self as core, NodeSelectorTerm, PodAffinityTerm, PodSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::Flaws;
use crate::requests::is_sidecar;

/// Every namespace has this label. Its others are not known here.
const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

pub struct Reader<'a> {
    pub namespace: &'a str,
    pub labels: &'a Labels,
    /// The node that Foresail made it prefer, which is not its own wish.
    pub planned: Option<&'a String>,
    pub flaws: &'a mut Flaws,
    pub unmodelled: Option<&'static str>,
}

fn filled(text: &Option<String>) -> Option<String> {
    text.clone().filter(|text| !text.is_empty())
}

impl Reader<'_> {
    pub fn needs(mut self, spec: &PodSpec) -> Needs {
        let affinity = spec.affinity.as_ref();
        let beside = affinity.and_then(|all| {
            all.pod_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref()
        });
        let apart = affinity.and_then(|all| {
            all.pod_anti_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref()
        });
        let (soft, hard): (Vec<_>, Vec<_>) = spec
            .topology_spread_constraints
            .iter()
            .flatten()
            .partition(|one| one.when_unsatisfiable == "ScheduleAnyway");
        let mut wishes: Vec<Spread> = soft.into_iter().map(|one| self.spread(one)).collect();
        let shunned = affinity.and_then(|all| {
            all.pod_anti_affinity.as_ref()?.preferred_during_scheduling_ignored_during_execution.as_ref()
        });
        let known = self.unmodelled;
        // To prefer nodes with fewer of its own kind is to spread evenly.
        for term in
            shunned.into_iter().flatten().map(|one| self.term(&one.pod_affinity_term)).collect::<Vec<_>>()
        {
            let spread =
                Spread { term, max_skew: 1, min_domains: 1, honours_affinity: true, honours_taints: true };
            wishes.extend(spread.term.peers.match_labels(self.namespace, self.labels).then_some(spread));
        }
        self.unmodelled = known;
        Needs {
            nodes: self.node_rules(spec),
            ports: ports(spec),
            affinity: beside.into_iter().flatten().map(|term| self.term(term)).collect(),
            anti_affinity: apart.into_iter().flatten().map(|term| self.term(term)).collect(),
            wishes,
            spread: hard.into_iter().map(|one| self.spread(one)).collect(),
            unmodelled: self.unmodelled,
            ..Needs::default()
        }
    }

    fn requirement(&mut self, key: &str, operator: &str, values: &Option<Vec<String>>) -> Requirement {
        let values = values.clone().unwrap_or_default();
        let bound = values.first().and_then(|value| value.parse().ok());
        let test = match operator {
            "In" => Some(Test::In(values)),
            "NotIn" => Some(Test::NotIn(values)),
            "Exists" => Some(Test::Exists),
            "DoesNotExist" => Some(Test::Absent),
            "Gt" => bound.map(Test::Above),
            "Lt" => bound.map(Test::Below),
            _ => None,
        };
        let test = self
            .flaws
            .unless(test, || format!("its selector on {key:?} has a bad operator or value, {operator:?}"));
        Requirement { key: key.to_owned(), test: test.unwrap_or(Test::In(Vec::new())) }
    }

    fn node_term(&mut self, term: &NodeSelectorTerm) -> Vec<Requirement> {
        let labels = term.match_expressions.iter().flatten().map(|one| (&*one.key, one));
        let all = labels.chain(term.match_fields.iter().flatten().map(|one| (NODE_NAME, one)));
        all.map(|(key, one)| self.requirement(key, &one.operator, &one.values)).collect()
    }

    fn node_rules(&mut self, spec: &PodSpec) -> NodeRules {
        let affinity = spec.affinity.as_ref().and_then(|all| all.node_affinity.as_ref());
        let required =
            affinity.and_then(|node| node.required_during_scheduling_ignored_during_execution.as_ref());
        let preferred = affinity
            .into_iter()
            .flat_map(|node| node.preferred_during_scheduling_ignored_during_execution.iter().flatten());
        let ours = self.planned.map(|node| vec![Requirement::equal(NODE_NAME, node)]);
        let preferences =
            preferred.map(|one| (one.weight.clamp(0, 100) as u32, self.node_term(&one.preference)));
        NodeRules {
            preferences: preferences.filter(|(_, term)| Some(term) != ours.as_ref()).collect(),
            selector: spec
                .node_selector
                .iter()
                .flatten()
                .map(|(key, value)| Requirement::equal(key, value))
                .collect(),
            affinity: required.map(|required| {
                required.node_selector_terms.iter().map(|term| self.node_term(term)).collect()
            }),
            tolerations: spec.tolerations.iter().flatten().filter_map(|one| self.toleration(one)).collect(),
        }
    }

    fn toleration(&mut self, one: &core::Toleration) -> Option<Toleration> {
        let value = match one.operator.as_deref() {
            Some("Exists") => None,
            Some("Equal" | "") | None => Some(one.value.clone().unwrap_or_default()),
            Some(_) => {
                self.unmodelled = Some("a toleration that compares numbers");
                return None;
            }
        };
        Some(Toleration { key: filled(&one.key), value, effect: filled(&one.effect) })
    }

    fn selector(&mut self, selector: &LabelSelector) -> Vec<Requirement> {
        let equal = selector.match_labels.iter().flatten().map(|(key, value)| Requirement::equal(key, value));
        let others = selector
            .match_expressions
            .iter()
            .flatten()
            .map(|one| self.requirement(&one.key, &one.operator, &one.values));
        equal.chain(others).collect()
    }

    /// Requirements that other pods have the same, or other, values as this one for some `keys`.
    fn like_own(&self, keys: &Option<Vec<String>>, test: fn(Vec<String>) -> Test) -> Vec<Requirement> {
        let like = |key: &String| {
            Some(Requirement { key: key.clone(), test: test(vec![self.labels.get(key)?.clone()]) })
        };
        keys.iter().flatten().filter_map(like).collect()
    }

    fn term(&mut self, term: &PodAffinityTerm) -> Term {
        let named = term.namespaces.clone().unwrap_or_default();
        let namespaces =
            match term.namespace_selector.as_ref().map(|selector| self.selector(selector)).as_deref() {
                None if named.is_empty() => Some(vec![self.namespace.to_owned()]),
                None => Some(named),
                Some([]) => None,
                Some([Requirement { key, test: Test::In(names) }]) if key == NAMESPACE_NAME => {
                    Some([&named[..], names].concat())
                }
                // For the anti-affinity of a pod that runs, all namespaces is the safe reading.
                Some(_) => {
                    self.unmodelled = Some("an affinity that selects namespaces by label");
                    None
                }
            };
        let peers = term.label_selector.as_ref().map_or(Peers::NONE, |selector| {
            let (same, other) = (
                self.like_own(&term.match_label_keys, Test::In),
                self.like_own(&term.mismatch_label_keys, Test::NotIn),
            );
            Peers { namespaces, labels: [self.selector(selector), same, other].concat() }
        });
        Term { peers, topology: term.topology_key.clone() }
    }

    fn spread(&mut self, one: &core::TopologySpreadConstraint) -> Spread {
        let labels = one.label_selector.as_ref().map(|selector| {
            [self.selector(selector), self.like_own(&one.match_label_keys, Test::In)].concat()
        });
        // Here the scheduler counts no pods for an empty selector.
        let peers = labels.filter(|labels| !labels.is_empty()).map_or(Peers::NONE, |labels| Peers {
            namespaces: Some(vec![self.namespace.to_owned()]),
            labels,
        });
        Spread {
            term: Term { peers, topology: one.topology_key.clone() },
            max_skew: one.max_skew.max(1) as u32,
            min_domains: one.min_domains.unwrap_or(1).max(1) as u32,
            honours_affinity: one.node_affinity_policy.as_deref() != Some("Ignore"),
            honours_taints: one.node_taints_policy.as_deref() == Some("Honor"),
        }
    }
}

fn ports(spec: &PodSpec) -> Vec<Port> {
    let port = |port: &core::ContainerPort| {
        let number = if spec.host_network == Some(true) { Some(port.container_port) } else { port.host_port };
        Some(Port {
            number: u16::try_from(number?).ok().filter(|&number| number > 0)?,
            protocol: filled(&port.protocol).unwrap_or_else(|| "TCP".to_owned()),
            address: filled(&port.host_ip).filter(|address| address != "0.0.0.0"),
        })
    };
    let running =
        spec.containers.iter().chain(spec.init_containers.iter().flatten().filter(|one| is_sidecar(one)));
    running.flat_map(|one| one.ports.iter().flatten()).filter_map(port).collect()
}
