//! Each rule bends the plan, and the checker refuses the plan that ignores it.

use foresail_placement::rules::{Port, Requirement, Spread, Taint, Test, Toleration};
use foresail_placement::{Health, Node, Pod, check};

use crate::{cluster, nodes, plan, pod, replica, seats, term};

/// There are three nodes, a pending pod, and a running one called `old` on the first.
#[track_caller]
fn bends(change: impl FnOnce(&mut [Node], &mut Pod, &mut Pod), node: usize, fault: &str) {
    let (mut nodes, mut new, mut old) = (nodes(&[1000; 3]), pod("new", 100), replica("old", 100, Some(0)));
    change(&mut nodes, &mut new, &mut old);
    let cluster = cluster(nodes, [new, old]);
    assert_eq!(seats(&plan(&cluster)), [node]);
    let refusal = check(&cluster, &[(0, 0)]).err().map_or(String::new(), |violation| violation.fault);
    assert!(refusal.contains(fault) && refusal.is_empty() == fault.is_empty(), "{refusal}");
}

fn taint(effect: &str) -> Vec<Taint> {
    vec![Taint { key: "k".into(), value: "v".into(), effect: effect.into() }]
}

#[test]
fn rules_about_the_node() {
    bends(|_, _, _| {}, 0, "");
    bends(|nodes, _, _| nodes[0].health = Health::CutOff, 1, "not ready");
    bends(|_, _, old| _ = old.needs.requests.insert("cpu".into(), 901), 1, "too little cpu");
    bends(|nodes, _, _| _ = nodes[0].allocatable.insert("pods".into(), 1), 1, "too little pods");
    bends(
        |nodes, new, _| {
            _ = (new.needs.requests.insert("gpu".into(), 1), nodes[2].allocatable.insert("gpu".into(), 1))
        },
        2,
        "too little gpu",
    );
    bends(|nodes, _, _| nodes[0].taints = taint("NoExecute"), 1, "taint");
    bends(|nodes, _, _| nodes[0].taints = taint("PreferNoSchedule"), 1, "");
    let tolerating =
        |value: &str| vec![Toleration { key: Some("k".into()), value: Some(value.into()), effect: None }];
    bends(
        |nodes, new, _| {
            (nodes[0].taints, new.needs.nodes.tolerations) = (taint("NoSchedule"), tolerating("v"))
        },
        0,
        "",
    );
    bends(
        |nodes, new, _| {
            (nodes[0].taints, new.needs.nodes.tolerations) = (taint("NoSchedule"), tolerating("w"))
        },
        1,
        "taint",
    );
    let above = vec![Requirement { key: "host".into(), test: Test::Above(1) }];
    bends(|_, new, _| new.needs.nodes.affinity = Some(vec![vec![], above.clone()]), 2, "not selected");
    bends(|_, new, _| new.needs.nodes.preferences = vec![(1, above.clone())], 2, "");
}

#[test]
fn rules_between_pods() {
    let port = |address: Option<&str>| {
        vec![Port { number: 80, protocol: "TCP".into(), address: address.map(Into::into) }]
    };
    bends(|_, new, old| (new.needs.ports, old.needs.ports) = (port(Some("a")), port(None)), 1, "host port");
    bends(|_, new, old| (new.needs.ports, old.needs.ports) = (port(Some("a")), port(Some("b"))), 0, "");
    bends(|_, new, _| new.needs.anti_affinity = vec![term("old", "zone")], 1, "anti-affinity");
    bends(|_, _, old| old.needs.anti_affinity = vec![term("new", "host")], 1, "anti-affinity");
    bends(
        |_, new, old| (new.needs.affinity, old.node) = (vec![term("old", "host")], Some("n2".into())),
        2,
        "no peer",
    );
    let spread = Spread {
        term: term("new", "zone"),
        max_skew: 1,
        min_domains: 1,
        honours_affinity: true,
        honours_taints: false,
    };
    bends(|_, new, old| (new.needs.spread, old.labels) = (vec![spread], new.labels.clone()), 1, "spread");
}

#[test]
fn pods_that_each_wait_for_the_other_are_left_out() {
    let wanting = |app, other| {
        let mut pod = pod(app, 100);
        pod.needs.affinity.push(term(other, "host"));
        pod
    };
    let cluster = cluster(nodes(&[1000]), [wanting("a", "b"), wanting("b", "a")]);
    assert_eq!(plan(&cluster).left_out[1].1.to_string(), "no node can take it: 1 against its pod affinity");
    assert!(check(&cluster, &[(0, 0), (1, 0)]).is_err());
}

fn spread_over(app: &str, topology: &str) -> Vec<Spread> {
    vec![Spread {
        term: term(app, topology),
        max_skew: 1,
        min_domains: 1,
        honours_affinity: true,
        honours_taints: false,
    }]
}

#[test]
fn spread_pods_take_their_domains_by_turns_and_a_wish_yields_only_to_a_lack_of_room() {
    let mut web = pod("web", 100);
    web.needs.wishes = spread_over("web", "zone");
    let planned = |sizes: &[u64]| seats(&plan(&cluster(nodes(sizes), vec![web.clone(); 4])));
    assert_eq!((planned(&[900, 900]), planned(&[900, 0])), (vec![0, 1, 0, 1], vec![0; 4]));
}

#[test]
fn pods_that_stay_together_start_in_a_domain_with_room_for_all() {
    let (mut nodes, mut web) = (nodes(&[100; 131]), pod("web", 100));
    nodes.iter_mut().skip(1).for_each(|node| _ = node.labels.insert("zone".into(), "1".into()));
    web.needs.affinity.push(term("web", "zone"));
    assert_eq!(seats(&plan(&cluster(nodes, vec![web; 20]))), (1..=20).collect::<Vec<_>>());
}

#[test]
fn a_pod_of_higher_priority_makes_way_for_one_that_has_no_choice() {
    let mut high = pod("high", 100);
    (high.needs.priority, high.needs.anti_affinity) = (1, vec![term("high", "host")]);
    let pinned = (0..100).map(|node| Pod { pin: Some(format!("n{node}")), ..pod("low", 100) });
    let figures = plan(&cluster(nodes(&[100; 200]), pinned.chain(vec![high; 50]))).figures;
    assert!(figures.left_out == 0 && figures.gap() < Some(0.02), "{figures:?}");
}
