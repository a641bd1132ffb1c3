mod aims;
mod brute_force;
mod forecasts;
mod joint;
mod rebalance;
mod rules;

use std::sync::Arc;

use foresail_placement::rules::{Peers, Requirement, Term};
use foresail_placement::{Amounts, CPU, Cluster, MEMORY, Needs, Node, PODS, Plan, Planner, Pod};

fn amounts(millicores: u64, memory: u64, pods: u64) -> Amounts {
    [(CPU, millicores), (MEMORY, memory), (PODS, pods)].map(|(name, amount)| (name.to_owned(), amount)).into()
}

/// Called `n0` and so on, 10 ms apart, with these millicores, and in the zones 0 and 1 by turns.
fn nodes(sizes: &[u64]) -> Vec<Node> {
    let node = |(index, &size): (u32, &u64)| Node {
        name: format!("n{index}"),
        labels: [("host".to_owned(), index.to_string()), ("zone".to_owned(), (index % 2).to_string())].into(),
        allocatable: amounts(size, 1000, 110),
        rtt: Some(10.0 * f64::from(index + 1)),
        ..Node::default()
    };
    (0..).zip(sizes).map(node).collect()
}

/// A pending pod that is no workload's.
fn pod(app: &str, millicores: u64) -> Pod {
    Pod {
        name: app.to_owned(),
        labels: [("app".to_owned(), app.to_owned())].into(),
        needs: Needs { requests: amounts(millicores, 1, 1), ..Needs::default() },
        ..Pod::default()
    }
}

fn replica(app: &str, millicores: u64, node: Option<usize>) -> Pod {
    Pod { workload: Some(app.to_owned()), node: node.map(|node| format!("n{node}")), ..pod(app, millicores) }
}

fn term(app: &str, topology: &str) -> Term {
    Term {
        peers: Peers { namespaces: None, labels: vec![Requirement::equal("app", app)] },
        topology: topology.to_owned(),
    }
}

fn cluster(nodes: Vec<Node>, pods: impl IntoIterator<Item = Pod>) -> Cluster {
    Cluster { nodes, pods: pods.into_iter().map(Arc::new).collect() }
}

fn plan(cluster: &Cluster) -> Plan {
    Planner::new(cluster).unwrap().best().unwrap()
}

/// The node of each pod that is placed.
fn seats(plan: &Plan) -> Vec<usize> {
    plan.placements.iter().map(|&(_, node)| node).collect()
}
