use foresail_placement::{Claim, Cluster, Grant, Health, Pod, share};

use crate::{cluster, nodes, replica};

/// Three nodes of three pods each. `high` has one pod, and `low` has these.
fn competing(low: &[usize]) -> Cluster {
    let mut high = replica("high", 100, Some(0));
    high.needs.priority = 10;
    cluster(
        nodes(&[300; 3]),
        [high].into_iter().chain(low.iter().map(|&node| replica("low", 100, Some(node)))),
    )
}

fn grants(cluster: &Cluster, wanted: [u32; 2], min: u32) -> Vec<Grant> {
    let claims = [(0..1, wanted[0]), (1..cluster.pods.len(), wanted[1])];
    share(
        cluster,
        &claims.map(|(pods, wanted)| Claim {
            pods: pods.filter(|&pod| !cluster.pods[pod].terminating).collect(),
            wanted,
            min,
        }),
    )
    .unwrap()
}

fn counts(cluster: &Cluster, wanted: [u32; 2], min: u32) -> Vec<u32> {
    grants(cluster, wanted, min).iter().map(|grant| grant.replicas).collect()
}

#[test]
fn a_full_cluster_shorts_the_lower_priority_down_to_its_minimum() {
    for cluster in [competing(&[1]), competing(&[0, 0, 1, 1, 1, 2, 2, 2])] {
        assert_eq!(counts(&cluster, [1, 8], 1), [1, 8]);
        assert_eq!(counts(&cluster, [6, 8], 1), [6, 3]);
        assert_eq!(counts(&cluster, [u32::MAX, 8], 2), [7, 2]);
    }
}

#[test]
fn new_replicas_get_the_nearest_seats_and_the_furthest_go_first() {
    let grants = grants(&competing(&[2, 0, 1, 2]), [3, 2], 1);
    assert_eq!((&grants[0].seats, &grants[1].worst_first), (&vec![0, 1], &vec![4, 1, 3, 2]));
}

#[test]
fn a_pod_on_a_node_that_is_cut_off_still_counts_and_goes_last() {
    let mut cluster = competing(&[2, 2, 0]);
    cluster.nodes[2].health = Health::CutOff;
    let grant = grants(&cluster, [1, 9], 1).remove(1);
    assert_eq!((grant.replicas, grant.worst_first[0]), (7, 3));
    assert!(!grant.seats.contains(&2));
}

#[test]
fn room_is_not_given_up_twice_and_what_cannot_be_modelled_is_not_capped() {
    let mut cluster = competing(&[0, 0, 1, 1, 1, 2, 2, 2]);
    let mut change =
        |pod: usize, change: fn(&mut Pod)| change(std::sync::Arc::make_mut(&mut cluster.pods[pod]));
    (1..4).for_each(|pod| change(pod, |pod| pod.terminating = true));
    assert_eq!(counts(&cluster, [4, 8], 1), [4, 5]);
    std::sync::Arc::make_mut(&mut cluster.pods[0]).needs.unmodelled = Some("a volume");
    assert_eq!(counts(&cluster, [20, 8], 1)[0], 20);
}

#[test]
fn pods_of_lower_priority_that_no_policy_scales_do_not_cap_a_workload() {
    let mut cluster = competing(&[0, 0, 1, 1, 1, 2, 2, 2]);
    let granted = |cluster: &Cluster| {
        share(cluster, &[Claim { pods: vec![0], wanted: 5, min: 1 }]).unwrap()[0].replicas
    };
    assert_eq!(granted(&cluster), 5);
    std::sync::Arc::make_mut(&mut cluster.pods[0]).needs.priority = 0;
    assert_eq!(granted(&cluster), 1);
}
