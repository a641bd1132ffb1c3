use foresail_placement::rules::Taint;
use foresail_placement::{Health, Node};
use foresail_series::quantity;
use k8s_openapi::api::core::v1 as core;
use kube::ResourceExt;

use super::{Flaws, RTT, whole};
use crate::pods::is_unreachable;

#[derive(Clone, Debug)]
pub struct NodeView {
    pub node: Node,
    /// What could not be read.
    pub flaw: Option<String>,
}

impl From<core::Node> for NodeView {
    fn from(node: core::Node) -> Self {
        let mut flaws = Flaws::default();
        let (name, cut_off, rtt) =
            (node.name_any(), is_unreachable(&node), flaws.number(RTT, node.annotations().get(RTT)));
        let (spec, status) = (node.spec.unwrap_or_default(), node.status.unwrap_or_default());
        let ready =
            status.conditions.iter().flatten().any(|one| one.type_ == "Ready" && one.status == "True");
        let taint = |taint: core::Taint| Taint {
            key: taint.key,
            value: taint.value.unwrap_or_default(),
            effect: taint.effect,
        };
        let cordon = (spec.unschedulable == Some(true)).then(|| Taint {
            key: Taint::CORDON.to_owned(),
            value: String::new(),
            effect: "NoSchedule".to_owned(),
        });
        let allocatable = status.allocatable.or(status.capacity).unwrap_or_default();
        flaws.quantities(&allocatable);
        let amount = |(name, text): (String, k8s_openapi::apimachinery::pkg::api::resource::Quantity)| {
            let amount = whole(&name, quantity::parse(&text.0)?);
            Some((name, amount))
        };
        let node = Node {
            name,
            labels: node.metadata.labels.unwrap_or_default(),
            taints: cordon.into_iter().chain(spec.taints.into_iter().flatten().map(taint)).collect(),
            allocatable: allocatable.into_iter().filter_map(amount).collect(),
            health: match cut_off {
                true => Health::CutOff,
                false if ready && node.metadata.deletion_timestamp.is_none() => Health::Ready,
                false => Health::NotReady,
            },
            rtt,
            ..Node::default()
        };
        Self { node, flaw: flaws.0 }
    }
}
