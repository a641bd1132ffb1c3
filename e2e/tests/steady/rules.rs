//! The settings of a policy, and the kinds of target, against the real API server.

use foresail_e2e::{Namespace, SOON, applying, condition, eventually, kubectl, policy};

#[test]
#[ignore = "needs a cluster"]
fn the_largest_signal_wins_within_the_rate_limit_and_the_schedule() {
    let namespace = Namespace::new("limits");
    namespace.idle_deployment("web", 1);
    let signals = "mode: Apply, history: 0s, signals: [
        {name: small, prometheus: {query: 'vector(15)'}, capacity: 10},
        {name: large, prometheus: {query: 'vector(7.5)'}, capacity: 1.5}]";
    namespace.policy("web", "web", &format!("{signals}, scaleUp: {{maxPods: 2, period: 1h}}"));
    let status = namespace.await_reason("web", "RateLimited", "Staying at 3");
    assert_eq!(status["neededReplicas"], 5);
    let forecasting = condition(&status, "Forecasting");
    assert!(forecasting["message"].as_str().unwrap().contains("needs 30 samples and has"), "{forecasting}");

    let always = "{name: sale, start: '* * * * *', duration: 2m, timeZone: Asia/Kathmandu, minReplicas: 9}";
    namespace.policy("web", "web", &format!("{signals}, schedules: [{always}]"));
    assert!(
        namespace.await_reason("web", "Scheduled", "sale")["nextSchedule"]
            .as_str()
            .unwrap()
            .starts_with("sale at")
    );
    namespace.await_replicas("web", 9);
}

#[test]
#[ignore = "needs a cluster"]
fn a_custom_resource_with_a_scale_subresource_is_scaled() {
    let namespace = Namespace::new("custom");
    namespace.apply(
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pools.e2e.foresail.dev},
          spec: {group: e2e.foresail.dev, scope: Namespaced, names: {plural: pools, kind: Pool}, versions: [{
            name: v1, served: true, storage: true,
            schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
            subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}}]}}",
    );
    kubectl("wait crd/pools.e2e.foresail.dev --for condition=Established");
    namespace.apply("{apiVersion: e2e.foresail.dev/v1, kind: Pool, metadata: {name: web}, spec: {size: 1}}");
    let target = "apiVersion: e2e.foresail.dev/v1, kind: Pool";
    namespace.apply(&policy("web", "web", &applying("vector(35)")).replace("kind: Deployment", target));
    eventually(SOON, || namespace.get("pool/web")["spec"]["size"].take(), |size| *size == 4);
    kubectl("delete crd pools.e2e.foresail.dev");
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_on_an_unreachable_node_stops_scaling_down() {
    let namespace = Namespace::new("node");
    let node = &namespace.0;
    namespace.apply(&format!(
        "{{apiVersion: v1, kind: Node, metadata: {{name: {node}}}, spec: {{unschedulable: true}}}}"
    ));
    let lost = r#"{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}"#;
    kubectl(&format!("patch node {node} --subresource status --patch {lost}"));
    namespace.idle_deployment("web", 3);
    let bound = format!(r#"{{"spec":{{"nodeName":"{node}"}}}}"#);
    namespace.kubectl(&format!("run stranded --image none --labels app=web --overrides {bound}"));

    namespace.policy("web", "web", &applying("vector(5)"));
    namespace.await_reason("web", "NodeUnreachable", "Staying at 3");
    kubectl(&format!("delete node {node}"));
    namespace.await_replicas("web", 1);
}
