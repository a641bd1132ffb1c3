//! Generated inputs, for a first look.

use std::sync::Arc;

use foresail_series::{Series, Step};
use jiff::Timestamp;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::cluster::amounts;
use crate::{Cluster, Needs, Node, Pod, Weight};

/// Three far, large nodes and 21 small ones at the edge, with pending pods that fill two thirds of them.
pub fn cluster() -> Cluster {
    let mut dice = ChaCha8Rng::seed_from_u64(2027);
    let node = |index: u32| {
        let (kind, cores, rtt) = match index {
            ..3 => ("cloud", 16, dice.random_range(80.0..95.0)),
            _ => ("edge", [2, 4, 8][index as usize % 3], 4.0 * 15_f64.powf(dice.random())),
        };
        let allocatable = amounts(1000 * cores - 100, (3072 * cores - 512) << 20, 110);
        Node {
            name: format!("{kind}-{index:02}"),
            allocatable,
            rtt: Some((10.0 * rtt).round() / 10.0),
            ..Node::default()
        }
    };
    let workloads = [
        ("gateway", 24, 250, 256, 10.0),
        ("checkout", 18, 500, 1024, 8.0),
        ("search", 12, 1500, 3072, 5.0),
        ("video", 20, 1000, 1024, 3.0),
        ("cache", 10, 200, 4096, 6.0),
        ("telemetry", 30, 100, 512, 1.0),
        ("reports", 16, 2000, 6144, 1.0),
    ];
    let pods = workloads.into_iter().flat_map(|(name, replicas, millicores, mebibytes, weight)| {
        (0..replicas).map(move |index| Pod {
            namespace: "shop".to_owned(),
            name: format!("{name}-{index:02}"),
            workload: Some(format!("shop/ReplicaSet/{name}")),
            needs: Needs {
                requests: amounts(millicores, mebibytes << 20, 1),
                weight: Weight::new(weight),
                ..Needs::default()
            },
            ..Pod::default()
        })
    });
    Cluster { nodes: (0..24).map(node).collect(), pods: pods.map(Arc::new).collect() }
}

/// Twelve hours of RTTs by the minute, for a cloud node and ten edge nodes whose links wander and are at times congested.
pub fn rtts() -> Vec<(String, Series)> {
    let mut dice = ChaCha8Rng::seed_from_u64(2028);
    let node = |index: u32| {
        let usual = if index == 0 { 150.0 } else { 10.0 * 12_f64.powf(dice.random()) };
        let (mut wander, mut congested) = (0.0_f64, false);
        let minute = |_| {
            wander = 0.98 * wander + dice.random_range(-0.08..0.08);
            congested = dice.random_bool(if congested { 0.95 } else { 0.003 });
            Some(usual * wander.exp() * dice.random_range(0.9..1.1) * if congested { 4.0 } else { 1.0 })
        };
        let series =
            Series::new(Timestamp::constant(1_767_679_200, 0), Step::from_secs(60), (0..720).map(minute));
        (if index == 0 { "cloud".to_owned() } else { format!("edge-{index}") }, series)
    };
    (0..=10).map(node).collect()
}
