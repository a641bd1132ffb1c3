//! The real scheduler on Node objects that have no kubelet: the same pods with and without steering.
//!
//! `FORESAIL_RTTS` may name a file with one RTT in milliseconds for each node, or else there are 60 generated ones.
//! There are ten pods for each node, which half fill them.

use std::time::Instant;

use foresail_e2e::placement::{PLACE, planned};
use foresail_e2e::{Namespace, SOON, eventually, kubectl, operator_metrics, run};
use serde_json::{Value, json};

const WORKLOADS: usize = 20;

fn rtts() -> Vec<f64> {
    match std::env::var("FORESAIL_RTTS") {
        Ok(path) => std::fs::read_to_string(path)
            .unwrap()
            .split_whitespace()
            .map(|rtt| rtt.parse().unwrap())
            .collect(),
        Err(_) => (0..60).map(|node| 5.0 + f64::from(node * 37 % 60).powf(1.4)).collect(),
    }
}

fn create(items: impl Iterator<Item = Value>) {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items.collect::<Vec<_>>()});
    run("kubectl", &["create", "--validate=false", "--output=name", "--filename=-"], &list.to_string())
        .unwrap();
}

/// The mean weighted RTT, the share of the pods that are where they were planned, and the seconds until all are bound.
fn schedule(pool: &str, label: &str, rtts: &[f64]) -> (f64, f64, f64) {
    let (namespace, each) = (Namespace::new(pool), 10 * rtts.len() / WORKLOADS);
    create(rtts.iter().enumerate().map(|(node, rtt)| {
        json!({"apiVersion": "v1", "kind": "Node",
            "metadata": {"name": format!("{pool}-{node}"), "labels": {"pool": pool, "kubernetes.io/hostname": format!("{pool}-{node}")},
                "annotations": {"foresail.dev/rtt-ms": rtt.to_string()}},
            "status": {"allocatable": {"cpu": "8", "memory": "32Gi", "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]}})
    }));
    eventually(
        SOON,
        || kubectl(&format!("get nodes --selector pool={pool} --output jsonpath={{..taints}}")),
        String::is_empty,
    );
    for workload in 0..WORKLOADS {
        let requests = format!(
            "cpu: {}m, memory: {}Mi",
            [100, 250, 500, 750][workload % 4],
            [512, 2048, 1024][workload % 3]
        );
        let pod = format!(
            "nodeSelector: {{pool: {pool}}}, terminationGracePeriodSeconds: 0, automountServiceAccountToken: false,
             containers: [{{name: app, image: none, resources: {{requests: {{{requests}}}}}}}]"
        );
        namespace.deployment(
            &format!("w{workload}"),
            0,
            (label, &format!("foresail.dev/latency-weight: '{}'", 1 + workload * 7 % 10)),
            &pod,
        );
    }
    let began = Instant::now();
    namespace.kubectl(&format!("scale deployments --all --replicas {each}"));
    let bound = || {
        let path = format!("/api/v1/namespaces/{}/pods?limit=1&fieldSelector=spec.nodeName=", namespace.0);
        let made = namespace.kubectl("get replicasets --output jsonpath={..status.replicas}");
        made.split(' ').all(|count| count == each.to_string())
            && kubectl(&format!("get --raw {path}")).contains(r#""items":[]"#)
    };
    eventually(3 * SOON, bound, |bound| *bound);
    let (seconds, pods) = (began.elapsed().as_secs_f64(), namespace.get("pods"));
    let (pods, mut sums) = (pods["items"].as_array().unwrap(), [0.0; 3]);
    assert_eq!(pods.len(), each * WORKLOADS);
    for pod in pods {
        let weight: f64 =
            pod["metadata"]["annotations"]["foresail.dev/latency-weight"].as_str().unwrap().parse().unwrap();
        let node = &pod["spec"]["nodeName"];
        let rtt = rtts[node.as_str().unwrap().rsplit('-').next().unwrap().parse::<usize>().unwrap()];
        sums = [sums[0] + weight * rtt, sums[1] + weight, sums[2] + f64::from(planned(pod) == node)];
    }
    // They go at the very end, so that removing them does not slow the next run down.
    std::mem::forget(namespace);
    (sums[0] / sums[1], sums[2] / pods.len() as f64, seconds)
}

#[test]
#[ignore = "needs a cluster"]
fn steered_pods_bind_where_planned_at_half_the_schedulers_rtt() {
    let rtts = rtts();
    let (alone, _, plain_seconds) = schedule("plain", "", &rtts);
    let (steered, followed, seconds) = schedule("steered", PLACE, &rtts);
    println!(
        "{} nodes: {alone:.1} ms in {plain_seconds:.1} s alone; {steered:.1} ms in {seconds:.1} s steered, {:.1}% where planned",
        rtts.len(),
        100.0 * followed
    );
    operator_metrics()
        .lines()
        .filter(|line| {
            line.starts_with("foresail_placement_gate_seconds")
                || line.starts_with("foresail_placement_releases")
        })
        .for_each(|line| println!("{line}"));
    kubectl("delete --raw /api/v1/nodes?labelSelector=pool");
    let ours = kubectl("get namespaces --output name");
    let ours = ours.lines().filter(|name| name.contains("e2e-plain-") || name.contains("e2e-steered-"));
    ours.for_each(|name| _ = kubectl(&format!("delete {name} --wait=false")));
    assert!(followed >= 0.95 && steered <= alone / 2.0);
}
