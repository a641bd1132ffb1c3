//! No pod is stranded, whatever happens to a node or to the operator.

use foresail_e2e::memory::hog;
use foresail_e2e::placement::{Brief, PLACE, offer, planned, sleeper};
use foresail_e2e::{CHART, Namespace, OPERATOR_NAMESPACE, SOON, eventually, kubectl, operator_metrics, run};
use serde_json::json;

#[test]
#[ignore = "needs a cluster"]
fn a_node_that_fills_or_goes_between_the_plan_and_the_binding_strands_no_pod() {
    let _alone = crate::monopolise();
    let namespace = Namespace::new("midplan");
    offer("mid", [2, 4, 2]);
    crate::await_rtts();
    // Holds every binding back, and so holds that moment open.
    let kind = "apiVersion: admissionregistration.k8s.io/v1, metadata: {name: e2e-hold}, kind: ValidatingAdmissionPolicy";
    namespace.apply(&format!(
        "{{{kind}, spec: {{validations: [{{expression: \"request.namespace != '{}'\"}}], matchConstraints: {{resourceRules:
           [{{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}}]}}}}}}",
        namespace.0
    ));
    namespace.apply(&format!("{{{kind}Binding, spec: {{policyName: e2e-hold, validationActions: [Deny]}}}}"));
    let binding = json!({"metadata": {"name": "none"}, "target": {"name": "node1"}}).to_string();
    let path = format!("/api/v1/namespaces/{}/pods/none/binding", namespace.0);
    eventually(
        SOON,
        || run("kubectl", &["create", "--raw", &path, "-f", "-"], &binding).unwrap_err(),
        |error| error.contains("e2e-hold"),
    );
    namespace.steered("web", 4, "1", &sleeper("mid"));
    let sent_to = |pods: &Brief, node| {
        pods.0.iter().filter(|pod| planned(pod) == node && pod["spec"]["nodeName"].is_null()).count()
    };
    eventually(
        SOON,
        || Brief(namespace.pods("web")),
        |pods| [sent_to(pods, "node1"), sent_to(pods, "node3")] == [2, 2],
    );

    for name in ["first", "second"] {
        namespace.pod_with(name, false, &format!("nodeName: node3, {}", sleeper("mid")));
    }
    let mut node: serde_json::Value = serde_json::from_str(&kubectl("get node node1 --output json")).unwrap();
    kubectl("delete node node1");
    kubectl("delete validatingadmissionpolicybinding,validatingadmissionpolicy e2e-hold");
    let spread = namespace.await_spread("web", 4);
    node["metadata"]["resourceVersion"].take();
    run("kubectl", &["create", "--filename", "-"], &node.to_string()).unwrap();
    assert_eq!(spread, [0, 4, 0]);
    eventually(SOON, || kubectl("get node node1 --output jsonpath={.spec.taints}"), String::is_empty);
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_leaves_an_overloaded_node_once_its_disruption_budget_allows() {
    let _alone = crate::monopolise();
    let namespace = Namespace::new("rebalance");
    offer("move", [2, 2, 2]);
    crate::await_rtts();
    namespace.steered("web", 2, "1", &sleeper("move"));
    assert_eq!(namespace.await_spread("web", 2), [1, 0, 1]);
    namespace.kubectl("create poddisruptionbudget web --selector app=web --min-available 2");
    namespace.pod_with(
        "hog",
        false,
        &format!("nodeName: node3, containers: [{{{}}}]", hog("app", 2300, "2100:3 2100:900")),
    );
    namespace.await_event("NotRebalanced", "disruption budget");
    assert_eq!(namespace.await_spread("web", 2), [1, 0, 1]);
    namespace.kubectl("delete poddisruptionbudget web");
    namespace.await_event("Rebalanced", "moving to node2, since node3");
    eventually(SOON, || namespace.await_spread("web", 2), |spread| *spread == [1, 1, 0]);
    namespace.kubectl("delete pod hog");
    let load = |metrics: String| {
        let line = metrics.lines().find_map(|line| {
            line.strip_prefix(r#"foresail_placement_node_load_ratio{node="node3",resource="memory"} "#)
        });
        line.map(|load| load.parse::<f64>().unwrap())
    };
    eventually(SOON, || load(operator_metrics()), |load| load.is_some_and(|load| load < 0.5));
}

#[test]
#[ignore = "needs a cluster"]
fn a_rollout_finishes_with_the_operator_down_and_uninstalling_lifts_every_gate() {
    let _alone = crate::monopolise();
    let namespace = Namespace::new("absent");
    offer("absent", [9, 9, 9]);
    let operator = |words: &str| kubectl(&format!("--namespace {OPERATOR_NAMESPACE} {words}"));
    let helm = |words: &str, input: &str| {
        run(
            "helm",
            &format!("--namespace {OPERATOR_NAMESPACE} {words}").split(' ').collect::<Vec<_>>(),
            input,
        )
        .unwrap()
    };
    let roll_out = || namespace.kubectl(&format!("rollout status deployment/web --timeout {SOON}s"));
    namespace.steered("web", 3, "1", &sleeper("absent"));
    roll_out();
    operator("scale deployment foresail --replicas 0");
    namespace.kubectl("rollout restart deployment/web");
    roll_out();
    eventually(
        SOON,
        || operator("get pods --selector app.kubernetes.io/component=operator"),
        String::is_empty,
    );

    // As an operator that crashed would leave it.
    namespace.apply(&format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: left, labels: {{app: left, {PLACE}}}}},
          spec: {{schedulingGates: [{{name: foresail.dev/placement}}], {}}}}}",
        sleeper("absent")
    ));
    let values = helm("get values foresail --output yaml", "");
    helm("uninstall foresail", "");
    namespace.await_spread("left", 1);
    namespace.kubectl("rollout restart deployment/web");
    roll_out();
    helm(&format!("install foresail {CHART} --values - --wait"), &values);
}

#[test]
#[ignore = "needs a cluster"]
fn with_no_leader_a_standby_lifts_the_gate() {
    let _alone = crate::monopolise();
    let namespace = Namespace::new("leaderless");
    offer("leaderless", [1, 1, 1]);
    let hand_lease = |holder: &str, seconds: u32| {
        let spec = json!({"spec": {"holderIdentity": holder, "leaseDurationSeconds": seconds}});
        kubectl(&format!("--namespace {OPERATOR_NAMESPACE} patch lease foresail --type merge --patch {spec}"))
    };
    let metrics = format!(
        "get --raw /api/v1/namespaces/{OPERATOR_NAMESPACE}/pods/{}:8080/proxy/metrics",
        foresail_e2e::leader()
    );
    hand_lease("nobody", 3600);
    eventually(SOON, || kubectl(&metrics).contains("foresail_leader 0"), |stood_down| *stood_down);
    namespace.steered("web", 1, "1", &sleeper("leaderless"));
    let gated = eventually(SOON, || Brief(namespace.pods("web")), |pods| !pods.0.is_empty());
    namespace.await_spread("web", 1);
    hand_lease("", 1);
    assert!(gated.0[0]["spec"]["schedulingGates"].is_array() && planned(&namespace.pods("web")[0]).is_null());
}
