//! The agent, on a node with room.

use std::env;

use foresail_e2e::memory::{hog, mebibytes, sized};
use foresail_e2e::{Namespace, SOON, eventually, run};
use serde_json::Value;

#[test]
#[ignore = "needs a cluster"]
fn a_sidecar_of_a_guaranteed_pod_grows_and_what_would_restart_is_left_alone() {
    let namespace = Namespace::new("sidecar");
    namespace.memory_policy("mode: Apply");
    let guaranteed = |container: String| container.replace("{memory:", "{cpu: 100m, memory:");
    let (sidecar, app) =
        (guaranteed(hog("side", 50, "20:0 20:8 70:10 70:900")), guaranteed(hog("app", 50, "45:0 45:900")));
    let restarting = "resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]";
    namespace.pod_with(
        "web",
        true,
        &format!(
            "initContainers: [{{restartPolicy: Always, {sidecar}}}], containers: [{{{restarting}, {app}}}]"
        ),
    );
    let limit =
        |status: &Value| mebibytes(&status["initContainerStatuses"][0]["resources"]["limits"]["memory"]);
    let status = eventually(SOON, || namespace.get("pod/web")["status"].take(), |status| limit(status) >= 88);
    assert!(
        status["qosClass"] == "Guaranteed" && status["initContainerStatuses"][0]["restartCount"] == 0,
        "{status}"
    );
    namespace.await_problem("Unresizable", "would restart it");
    assert_eq!((namespace.limit("web"), &namespace.container_status("web")["restartCount"]), (50, &0.into()));
}

#[test]
#[ignore = "needs a cluster"]
fn a_kill_before_any_sample_is_learned_from_and_a_low_maximum_is_named() {
    let namespace = Namespace::new("killed");
    let start = |name, script| {
        namespace.pod_with(
            name,
            true,
            &format!("restartPolicy: OnFailure, containers: [{{{}}}]", hog("app", 50, script)),
        )
    };
    // With no policy yet, nothing sees the first run or can save it.
    start("fits", "1:10 85:0 85:1");
    let last_end = || namespace.container_status("fits")["lastState"]["terminated"]["reason"].clone();
    eventually(2 * SOON, last_end, |reason| reason == "OOMKilled");
    namespace.memory_policy("mode: Apply");
    eventually(
        4 * SOON,
        || namespace.get("pod/fits")["status"]["phase"].take(),
        |phase| phase == "Succeeded",
    );
    start("never", "300:0");
    namespace.await_problem("AtMaximum", "the maximum is 100Mi");
}

#[test]
#[ignore = "needs a cluster"]
fn peak_reclaims_from_the_second_run_on_and_a_deleted_policy_returns_it() {
    let namespace = Namespace::new("peak");
    namespace.memory_policy("mode: Apply, reclaim: Peak, historyLabels: [managed]");
    namespace.pod("first", true, &hog("app", 300, "40:2 40:6"));
    assert_eq!((namespace.await_end("first"), namespace.limit("first")), ("Completed".into(), 300));
    namespace.pod("second", true, &hog("app", 300, "40:2 40:900"));
    eventually(SOON, || namespace.limit("second"), |limit| (45..120).contains(limit));
    assert!(mebibytes(&namespace.container_status("second")["resources"]["requests"]["memory"]) < 120);

    let selector = format!("namespace={:?}", namespace.0);
    let replay = || {
        run(
            &env::var("FORESAIL").unwrap(),
            &["backtest", "memory", "--selector", &selector, "--start", "20m"],
            "",
        )
    };
    eventually(SOON, replay, |text| {
        text.as_ref().is_ok_and(|text| text.contains("Prometheus: ") && text.contains("KRR"))
    })
    .unwrap();
    namespace.kubectl("delete memorypolicy jobs");
    eventually(SOON, || namespace.limit("second"), |&limit| limit == 300);
}

#[test]
#[ignore = "needs a cluster"]
fn a_quota_stops_reclaiming_and_its_refusal_is_named() {
    let namespace = Namespace::new("quota");
    namespace.kubectl("create quota memory --hard requests.memory=252Mi");
    namespace.memory_policy("mode: Apply, reclaim: Live");
    namespace.pod("idle", true, &hog("app", 200, "5:900"));
    namespace.pod("tight", true, &hog("app", 50, "20:0 20:5 46:2 46:900"));
    namespace.await_problem("NotReclaimed", "quota");
    namespace.await_problem("Refused", "exceeded quota");
    assert_eq!(namespace.limit("idle"), 200);
}

#[test]
#[ignore = "needs a cluster"]
fn it_only_observes_what_a_vpa_resizes() {
    let namespace = Namespace::new("vpa");
    namespace.apply(
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
          metadata: {name: verticalpodautoscalers.autoscaling.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}},
          spec: {group: autoscaling.k8s.io, scope: Namespaced, names: {kind: VerticalPodAutoscaler, plural: verticalpodautoscalers},
            versions: [{name: v1, served: true, storage: true,
              schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}",
    );
    let vpa = "{apiVersion: autoscaling.k8s.io/v1, kind: VerticalPodAutoscaler, metadata: {name: web},
                spec: {targetRef: {kind: Deployment, name: web}}}";
    eventually(SOON, || namespace.try_apply(vpa), Result::is_ok).unwrap();
    namespace.memory_policy("mode: Apply, reclaim: Live");
    let container = hog("app", 200, "5:900");
    namespace.apply(&format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {{selector: {{matchLabels: {{managed: 'true'}}}},
          template: {{metadata: {{labels: {{managed: 'true'}}}}, spec: {{terminationGracePeriodSeconds: 1, containers: [{{{container}}}]}}}}}}}}"
    ));
    namespace.await_problem("Conflict", "resizes Deployment/web");
    let status = eventually(SOON, || namespace.memory_status(), |status| status["liveWouldFree"] != "0");
    assert_eq!(status["reclaimed"], "0");
    namespace.kubectl("delete verticalpodautoscaler web");
    eventually(SOON, || namespace.memory_status(), |status| status["reclaimed"] != "0");
}

#[test]
#[ignore = "needs a cluster"]
fn page_cache_is_neither_chased_nor_squeezed() {
    let namespace = Namespace::new("cache");
    namespace.memory_policy("mode: Apply, reclaim: Live, policy: vera");
    let script = "dd if=/dev/zero of=/file bs=1M count=90 conv=fsync; cat /file /file >/dev/null; sleep 900";
    namespace.pod(
        "reader",
        true,
        &sized("app", 100, &format!("image: 'foresail-e2e:dev', command: [sh, -c, '{script}']")),
    );
    let record = || namespace.get("pod/reader")["metadata"]["annotations"]["foresail.dev/memory"].take();
    eventually(SOON, record, |record| record.as_str().is_some_and(|text| text.contains("PageCache")));
    assert!((90..=100).contains(&namespace.limit("reader")), "{}", namespace.limit("reader"));
}

#[test]
#[ignore = "needs a cluster"]
fn bad_policies_are_named_and_the_agents_account_is_confined() {
    let namespace = Namespace::new("confined");
    let policy = |spec: &str| {
        namespace.try_apply(&format!("{{apiVersion: foresail.dev/v1alpha1, kind: MemoryPolicy, metadata: {{name: jobs}}, spec: {{{spec}}}}}"))
    };
    assert!(policy("selector: {}, max: 8GB").unwrap_err().contains("spec.max"));
    policy("selector: {matchExpressions: [{key: a, operator: Near}]}").unwrap();
    eventually(
        SOON,
        || namespace.memory_status(),
        |status| status["conditions"][0]["reason"] == "InvalidPolicy",
    );

    namespace.pod("other", false, &hog("app", 20, "1:900"));
    namespace.await_running("other");
    // An impersonated account has no node.
    let refusal = namespace.patch_as(
        "foresail-agent",
        "other",
        r#"{"metadata": {"annotations": {"foresail.dev/memory": ""}}}"#,
    );
    assert!(refusal.contains("only the pods of its own node"), "{refusal}");
}
