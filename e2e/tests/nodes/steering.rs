use std::env;

use foresail_e2e::placement::{PLACE, offer, planned, sleeper};
use foresail_e2e::{Namespace, OPERATOR_NAMESPACE, SOON, eventually, kubectl, operator_metrics, run};
use serde_json::Value;

#[test]
#[ignore = "needs a cluster"]
fn labelled_pods_run_on_the_nearest_nodes_and_place_agrees() {
    let _shared = crate::share();
    let namespace = Namespace::new("nearest");
    offer("near", [4, 9, 4]);
    crate::await_rtts();
    namespace.steered("web", 6, "5", &sleeper("near"));
    assert_eq!(namespace.await_spread("web", 6), [3, 0, 3], "no node takes more than half");
    namespace.steered("batch", 4, "1", &sleeper("near"));
    assert_eq!(namespace.await_spread("batch", 4), [1, 2, 1]);
    assert!(namespace.pods("web").iter().all(|pod| *planned(pod) == pod["spec"]["nodeName"]));
    eventually(SOON, operator_metrics, |metrics| {
        metrics.contains(r#"foresail_placement_bindings_total{followed="true"}"#)
    });

    let what_if = run(&env::var("FORESAIL").unwrap(), &["place", "--all", "--format", "json"], "").unwrap();
    let what_if: Value = serde_json::from_str(&what_if).unwrap();
    let ours =
        what_if["placements"].as_array().unwrap().iter().filter(|one| one["namespace"] == *namespace.0);
    assert_eq!(ours.filter(|one| one["node"] == "node3").count(), 4, "{what_if}");
    let piped =
        run(&env::var("FORESAIL").unwrap(), &["place", "-", "--all"], &kubectl("get nodes,pods -A -o yaml"))
            .unwrap();
    assert!(piped.contains("as-it-stands"), "{piped}");
}

#[test]
#[ignore = "needs a cluster"]
fn what_cannot_be_planned_is_left_to_the_scheduler_with_the_reason() {
    // `place` refuses a cluster that has the pod with the typo.
    let _alone = crate::monopolise();
    let namespace = Namespace::new("unplanned");
    offer("spare", [1, 1, 1]);
    namespace.steered("typo", 1, "heavy", &sleeper("spare"));
    namespace.await_spread("typo", 1);
    namespace.await_event("NotSteered", "latency-weight is \"heavy\"");
    namespace.steered("many", 3, "1", &sleeper("spare"));
    namespace.await_event("NotSteered", "3 short of e2e.test/spare");
    namespace.apply(&format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: queued, labels: {{{PLACE}}}}}, spec: {{schedulingGates: [{{name: queue}}], {}}}}}",
        sleeper("spare")
    ));
    namespace.await_event("NotSteered", "another scheduling gate");
    namespace.kubectl("delete deployment typo");
    eventually(SOON, || namespace.pods("typo").len(), |&pods| pods == 0);
    assert_eq!(namespace.get("pod/queued")["spec"]["schedulingGates"].to_string(), r#"[{"name":"queue"}]"#);
    assert!(namespace.pods("many").iter().all(|pod| pod["spec"]["schedulingGates"].is_null()));
}

#[test]
#[ignore = "needs a cluster"]
fn the_operator_may_steer_and_no_more() {
    let _shared = crate::share();
    let namespace = Namespace::new("confined");
    namespace.pod_with("other", false, &sleeper("none"));
    let refusal = namespace.patch_as(
        "foresail",
        "other",
        r#"{"spec":{"containers":[{"name":"app","image":"other"}]}}"#,
    );
    assert!(refusal.contains("may change only a pod's size"), "{refusal}");
    let account = format!("--as=system:serviceaccount:{OPERATOR_NAMESPACE}:foresail");
    let patch = |words: &str| {
        run("kubectl", &[&*account, "patch"].into_iter().chain(words.split(' ')).collect::<Vec<_>>(), "")
            .unwrap_err()
    };
    let widened = patch(
        r#"mutatingwebhookconfiguration foresail --type json --patch [{"op":"remove","path":"/webhooks/0/objectSelector"}]"#,
    );
    assert!(widened.contains("only its webhook's certificates"), "{widened}");
}

#[test]
#[ignore = "needs a cluster"]
fn the_scheduler_follows_a_plan_that_keeps_a_spread_and_an_affinity() {
    let _shared = crate::share();
    let namespace = Namespace::new("spread");
    offer("spread", [9, 9, 9]);
    crate::await_rtts();
    let peers = "topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}";
    let spread =
        format!("topologySpreadConstraints: [{{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, {peers}}}]");
    namespace.steered("web", 5, "1", &format!("{spread}, {}", sleeper("spread")));
    assert_eq!(namespace.await_spread("web", 5), [2, 1, 2]);
    let beside = format!(
        "affinity: {{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{{{peers}}}]}}}}"
    );
    namespace.steered("cache", 1, "1", &format!("{beside}, {}", sleeper("spread")));
    assert_eq!(namespace.await_spread("cache", 1), [0, 0, 1]);
    let pods = [namespace.pods("web"), namespace.pods("cache")].concat();
    assert!(pods.iter().all(|pod| *planned(pod) == pod["spec"]["nodeName"]));
}
