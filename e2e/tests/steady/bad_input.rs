//! Each fault is named, holds its own count, and leaves the other policies working.

use foresail_e2e::{Namespace, OPERATOR_NAMESPACE, applying, condition, policy};

#[test]
#[ignore = "needs a cluster"]
fn the_api_server_refuses_what_the_schema_can_tell() {
    let namespace = Namespace::new("schema");
    let cases = [
        ("minReplicas: 31", "minReplicas must not exceed maxReplicas"),
        ("minReplicas: 0", "CPU cannot wake"),
        ("signals: [{prometheus: {query: up}}]", "needs a capacity"),
        ("signals: [{prometheus: {query: up}, capacity: 0}]", "capacity must be positive"),
        ("signals: [{capacity: 1.5}]", "exactly one of prometheus and cpu"),
        ("signals: [{prometheus: {query: up, url: 'http://elsewhere'}, capacity: 1}]", "unknown field"),
        ("serve: 100", "spec.serve"),
        ("startupTime: soon", "spec.startupTime"),
        ("mode: apply", "spec.mode"),
    ];
    for (spec, words) in cases {
        let error = namespace.try_apply(&policy("web", "web", spec)).unwrap_err();
        assert!(error.contains(words), "{spec}: {error}");
    }
    assert!(
        namespace
            .try_apply(&policy("web", "../../other/deployments/web", ""))
            .unwrap_err()
            .contains("targetRef.name")
    );
    namespace.policy("web", "web", "");
    assert!(namespace.try_apply(&policy("web", "other", "")).unwrap_err().contains("cannot be changed"));
}

#[test]
#[ignore = "needs a cluster"]
fn a_bad_signal_is_named_and_holds_the_count() {
    let namespace = Namespace::new("signals");
    let elsewhere = format!(r#"count(up{{namespace="{OPERATOR_NAMESPACE}"}})"#);
    let cases = [
        ("empty", applying("sum(absent_metric)"), "NoData", "gives no series"),
        ("elsewhere", applying(&elsewhere), "NoData", "confined to namespace"),
        ("defaulted", applying("sum(absent_metric) or vector(0)"), "NoData", "confined to namespace"),
        ("nan", applying("vector(0) / 0"), "NoData", "gives NaN"),
        ("negative", applying("vector(-1)"), "NoData", "gives -1"),
        (
            "many",
            applying(r#"vector(1) or label_replace(vector(2), "pod", "a", "", "")"#),
            "NoData",
            "2 series",
        ),
        ("syntax", applying("sum("), "InvalidPolicy", "not valid PromQL"),
        (
            "startup",
            applying("vector(5)") + ", startupTime: 2h",
            "InvalidPolicy",
            "spec.startupTime: must be",
        ),
        ("request", "mode: Apply".to_owned(), "NoData", r#"container "app" has no CPU request"#),
    ];
    for (name, spec, ..) in &cases {
        namespace.idle_deployment(name, 3);
        namespace.policy(name, name, spec);
    }
    namespace.idle_deployment("healthy", 3);
    namespace.policy("healthy", "healthy", &applying("vector(5)"));
    namespace.await_replicas("healthy", 1);
    for (name, _, reason, words) in cases {
        assert_eq!(condition(&namespace.await_reason(name, reason, words), "Ready")["status"], "False");
        assert_eq!(namespace.replicas(name), 3, "{name}");
    }
    assert!(
        namespace.kubectl("get events --field-selector type=Warning,reason=NoData").contains("gives NaN")
    );
}

#[test]
#[ignore = "needs a cluster"]
fn a_target_that_is_missing_is_named_and_scaled_once_it_exists() {
    let namespace = Namespace::new("target");
    namespace.policy("web", "web", &applying("vector(35)"));
    namespace.apply(&policy("daemons", "web", "").replace("Deployment", "DaemonSet"));
    namespace.await_reason("web", "TargetNotFound", "Deployment/web does not exist");
    namespace.await_reason("daemons", "TargetNotScalable", "no scale subresource");
    namespace.idle_deployment("web", 1);
    namespace.await_replicas("web", 4);
}
