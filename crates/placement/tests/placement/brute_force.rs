//! Random clusters with every kind of rule. The checker says what is valid, and the aims are scored afresh here.

use foresail_placement::rules::{Port, Requirement, Spread, Taint, Toleration};
use foresail_placement::{Baseline, Cluster, Health, Planner, Pod, Weight, check};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::{amounts, cluster, nodes, plan, replica, term};

const APPS: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];

fn random(seed: u64, size: usize, apps: usize, replicas: usize) -> Cluster {
    let dice = &mut ChaCha8Rng::seed_from_u64(seed);
    let mut nodes = nodes(&vec![0; size]);
    for node in &mut nodes {
        node.allocatable =
            amounts(dice.random_range(4..14), dice.random_range(4..14), dice.random_range(2..7));
        node.allocatable.insert("gpu".to_owned(), dice.random_range(0..3));
        (node.rtt, node.overloaded) = (Some(dice.random_range(1.0..50.0)), dice.random_bool(0.1));
        node.health = if dice.random_bool(0.05) { Health::CutOff } else { Health::Ready };
        node.taints.extend(dice.random_bool(0.1).then(|| Taint {
            key: "k".into(),
            value: String::new(),
            effect: "NoSchedule".into(),
        }));
    }
    let mut pods = Vec::new();
    for (index, app) in APPS[..apps].iter().enumerate() {
        let mut pod = replica(app, 0, None);
        let (needs, topology) = (&mut pod.needs, ["host", "zone"][dice.random_range(0..2)]);
        needs.requests = amounts(dice.random_range(1..6), dice.random_range(1..6), 1);
        (needs.weight, needs.priority) =
            (Weight::new(dice.random_range(1..6).into()), dice.random_range(0..2));
        match dice.random_range(0..12) {
            0 => _ = needs.requests.insert("gpu".to_owned(), 1),
            1 => needs.nodes.selector.push(Requirement::equal("zone", "1")),
            2 => needs.nodes.tolerations.push(Toleration::default()),
            3 => needs.ports.push(Port {
                number: 80,
                protocol: "TCP".into(),
                address: dice.random_bool(0.5).then(|| app.to_string()),
            }),
            4 | 5 => needs.anti_affinity.push(term(APPS[dice.random_range(0..apps)], topology)),
            6 | 7 => needs.affinity.push(term(APPS[dice.random_range(0..=index)], topology)),
            8 | 9 => needs.spread.push(Spread {
                term: term(app, topology),
                max_skew: 1,
                min_domains: dice.random_range(1..4),
                honours_affinity: true,
                honours_taints: dice.random(),
            }),
            _ => {}
        }
        for _ in 0..dice.random_range(1..=replicas) {
            pods.push(Pod {
                node: dice.random_bool(0.15).then(|| format!("n{}", dice.random_range(0..size))),
                ..pod.clone()
            });
        }
    }
    cluster(nodes, pods)
}

/// The pods left out at each priority, those beyond half of their workload, those on overloaded nodes, and the cost.
fn aims(cluster: &Cluster, placements: &[(usize, usize)]) -> ([usize; 4], f64) {
    let (pods, homes) = (&cluster.pods, cluster.homes());
    let left_out = |priority| {
        let waiting = pods.iter().filter(|pod| pod.is_pending() && pod.needs.priority == priority).count();
        waiting - placements.iter().filter(|(pod, _)| pods[*pod].needs.priority == priority).count()
    };
    let crowded = placements.iter().enumerate().filter(|&(turn, &(pod, node))| {
        let same = |other: usize| pods[other].workload == pods[pod].workload;
        let there = (0..pods.len()).filter(|&other| same(other) && homes[other] == Some(node)).count();
        let earlier = placements[..turn].iter().filter(|&&(other, at)| same(other) && at == node).count();
        there + earlier >= (0..pods.len()).filter(|&other| same(other)).count().div_ceil(2)
    });
    let avoided = placements.iter().filter(|(_, node)| cluster.nodes[*node].overloaded).count();
    let cost = placements
        .iter()
        .map(|&(pod, node)| pods[pod].needs.weight.get() * cluster.nodes[node].rtt.unwrap())
        .sum();
    ([left_out(1), left_out(0), crowded.count(), avoided], cost)
}

#[test]
fn small_cases_match_brute_force() {
    for seed in 0..300 {
        let cluster = &random(seed, 3, 3, 3);
        let pending: Vec<usize> =
            (0..cluster.pods.len()).filter(|&pod| cluster.pods[pod].is_pending()).collect();
        let mut best = aims(cluster, &[]);
        for code in 0..1_usize << (2 * pending.len()) {
            let choice = |turn: usize| code >> (2 * turn) & 3;
            let alike = |turn: usize| cluster.pods[pending[turn]] == cluster.pods[pending[turn - 1]];
            if (1..pending.len()).all(|turn| !alike(turn) || choice(turn - 1) <= choice(turn)) {
                let placements: Vec<_> = (0..pending.len())
                    .map(|turn| (pending[turn], choice(turn)))
                    .filter(|seat| seat.1 < 3)
                    .collect();
                let own = aims(cluster, &placements);
                if own < best && check(cluster, &placements).is_ok() {
                    best = own;
                }
            }
        }
        let plan = plan(cluster);
        let own = aims(cluster, &plan.placements);
        assert!(own.0 == best.0 && (own.1 - best.1).abs() < 1e-6, "seed {seed}: {own:?} against {best:?}");
        assert!((plan.figures.bound.unwrap() - best.1).abs() < 1e-6, "seed {seed}: it is not proven");
    }
}

#[test]
fn larger_cases_are_valid_repeat_and_beat_the_baselines() {
    for seed in 0..12 {
        let cluster = &random(seed, 40, 8, 25);
        let (planner, own) = (Planner::new(cluster).unwrap(), plan(cluster));
        let (counts, cost) = aims(cluster, &own.placements);
        assert_eq!([counts[2], counts[3]], [own.figures.crowded as usize, own.figures.avoided as usize]);
        assert!((cost - own.figures.cost).abs() < 1e-6 && own.figures.bound.unwrap() <= own.figures.cost);
        assert!(seed > 1 || own == plan(cluster));
        let unexplained = own.left_out.iter().find(|(_, reason)| {
            !matches!(reason, foresail_placement::Reason::NoNode(why) if why.iter().map(|one| one.1).sum::<usize>() == 40)
        });
        assert_eq!(unexplained, None, "seed {seed}");
        for baseline in [Baseline::Scheduler, Baseline::NodeScore] {
            let other = planner.baseline(baseline).placements;
            assert_eq!(check(cluster, &other), Ok(()), "seed {seed}");
            assert!(
                (counts, cost) <= aims(cluster, &other),
                "seed {seed}: {counts:?} against {:?}",
                aims(cluster, &other)
            );
        }
    }
}
