//! What the chart installs.

use foresail_e2e::{Namespace, OPERATOR_NAMESPACE, SOON, applying, eventually, kubectl, run};

#[test]
#[ignore = "needs a cluster"]
fn the_operator_may_do_little_more_than_scale() {
    let account = format!("--as=system:serviceaccount:{OPERATOR_NAMESPACE}:foresail");
    let may = |what: &str| {
        let args = ["auth", "can-i", "--namespace=default", &account].into_iter().chain(what.split(' '));
        run("kubectl", &args.collect::<Vec<_>>(), "").is_ok()
    };
    assert!(may("patch deployments --subresource=scale"));
    let forbidden = [
        "get secrets",
        "get configmaps",
        "get deployments",
        "patch deployments",
        "create pods",
        "delete pods",
    ];
    for what in
        forbidden.into_iter().chain(["create pods --subresource=exec", "get nodes --subresource=proxy"])
    {
        assert!(!may(what), "{what}");
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_policy_shows_in_the_columns_and_in_the_metrics_until_it_is_deleted() {
    let namespace = Namespace::new("metrics");
    namespace.idle_deployment("web", 1);
    namespace.policy("web", "web", &applying("vector(35)"));
    namespace.await_reason("web", "Forecast", "at 4");
    let row = namespace.kubectl("get sp --no-headers");
    assert_eq!(
        row.split_whitespace().take(8).collect::<Vec<_>>(),
        ["web", "web", "Apply", "4", "4", "4", "True", "Forecast"]
    );

    let metrics = || {
        let pods = kubectl(&format!(
            "--namespace {OPERATOR_NAMESPACE} get pods --selector app.kubernetes.io/component=operator --output jsonpath={{.items[*].metadata.name}}"
        ));
        let scrape = |pod| {
            kubectl(&format!(
                "get --raw /api/v1/namespaces/{OPERATOR_NAMESPACE}/pods/{pod}:8080/proxy/metrics"
            ))
        };
        pods.split(' ').map(scrape).collect::<String>()
    };
    let desired =
        format!(r#"foresail_replicas_desired{{policy_namespace="{}",policy="web"}} 4"#, namespace.0);
    assert!(metrics().contains(&desired));
    assert_eq!(metrics().lines().filter(|line| *line == "foresail_leader 1").count(), 1);
    namespace.kubectl("delete scalingpolicy web");
    eventually(SOON, || metrics().contains(&namespace.0), |shown| !shown);
}

#[test]
#[ignore = "needs a cluster"]
fn the_examples_are_valid() {
    let namespace = Namespace::new("examples");
    // Their images are not here.
    namespace.kubectl("create quota none --hard pods=0");
    namespace.kubectl(&format!("apply --filename {}/../examples", env!("CARGO_MANIFEST_DIR")));
    for name in ["web", "shop", "worker", "api"] {
        namespace.await_reason(name, "TargetNotFound", name);
    }
    namespace.await_reason("gateway", "PlacementOff", "placement.enabled");
    namespace.kubectl("wait --for condition=Ready memorypolicy/jobs");
}
