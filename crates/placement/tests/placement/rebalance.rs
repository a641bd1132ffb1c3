use std::time::Duration;

use foresail_placement::{Cluster, Health, Move, Rebalancer, Rebalancing};

use crate::{cluster, nodes, replica};

const SETTINGS: Rebalancing =
    Rebalancing { moves_per_hour: 2, patience: Duration::from_secs(300), threshold: 0.85 };

/// The first node is overloaded, and the second nearly so. Three workloads each have a pod on the first and on the last.
fn strained() -> Cluster {
    let mut nodes = nodes(&[1000; 4]);
    nodes
        .iter_mut()
        .zip([0.95, 0.7, 0.1, 0.1])
        .for_each(|(node, cpu)| (node.load, node.overloaded) = (Some([cpu, 0.1]), cpu > 0.85));
    cluster(
        nodes,
        [("a", 200), ("b", 100), ("c", 100)]
            .into_iter()
            .flat_map(|(app, size)| [0, 3].map(|node| replica(app, size, Some(node)))),
    )
}

/// The minutes of the moves in two hours, in which nothing gets better.
fn moves(cluster: &Cluster, made: bool, ready: fn(usize) -> bool) -> Vec<(i64, Move)> {
    let mut rebalancer = Rebalancer::default();
    let minute = |minute: i64| {
        let proposal = rebalancer.propose(60 * minute, cluster, |_| true, ready, &SETTINGS)?;
        rebalancer.record(60 * minute, cluster, proposal, made, &SETTINGS);
        Some((minute, proposal))
    };
    (0..120).filter_map(minute).collect()
}

#[test]
fn moves_wait_go_to_a_node_with_room_and_stay_within_the_cap() {
    let to = |pod| Move { pod, from: 0, to: 2 };
    assert_eq!(moves(&strained(), true, |_| true), [(5, to(0)), (10, to(2)), (65, to(0)), (70, to(2))]);
}

#[test]
fn a_refusal_costs_no_move_and_the_next_workload_is_tried() {
    let pods: Vec<_> = moves(&strained(), false, |_| true)
        .iter()
        .take(4)
        .map(|(minute, proposal)| (*minute, proposal.pod))
        .collect();
    assert_eq!(pods, [(5, 0), (6, 2), (7, 4), (10, 0)]);
}

#[test]
fn nothing_moves_in_doubt() {
    let changes: [fn(&mut Cluster); 4] = [
        |cluster| cluster.nodes[2].load = None,
        |cluster| cluster.nodes[0].health = Health::CutOff,
        |cluster| cluster.pods.retain(|pod| pod.node.as_deref() == Some("n0")),
        |cluster| {
            cluster.pods.iter_mut().for_each(|pod| std::sync::Arc::make_mut(pod).anchor = Some("it stays"))
        },
    ];
    for change in changes {
        let mut cluster = strained();
        change(&mut cluster);
        assert_eq!(moves(&cluster, true, |_| true), []);
    }
    assert_eq!(moves(&strained(), true, |pod| pod % 2 == 0), []);
}
