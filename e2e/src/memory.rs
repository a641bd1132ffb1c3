//! Pods that use memory to a script. Sizes are MiB.

use serde_json::Value;

use crate::{IMAGE, Namespace, OPERATOR_NAMESPACE, SOON, eventually, run};

/// A container with equal request and limit. `script` is the hog's phases, separated by spaces.
pub fn hog(name: &str, size: u64, script: &str) -> String {
    let phases: Vec<&str> = script.split(' ').collect();
    sized(name, size, &format!("image: '{IMAGE}', command: [foresail-e2e, hog], args: {phases:?}"))
}

pub fn sized(name: &str, size: u64, rest: &str) -> String {
    format!(
        "name: {name}, resources: {{requests: {{memory: {size}Mi}}, limits: {{memory: {size}Mi}}}}, {rest}"
    )
}

/// Takes sizes as the API server writes those that the tests use.
pub fn mebibytes(size: &Value) -> u64 {
    let text = size.as_str().unwrap_or("0Mi");
    let (number, unit) = text.split_at(text.len() - 2);
    let power =
        ["Ki", "Mi", "Gi"].iter().position(|known| *known == unit).unwrap_or_else(|| panic!("{text}"));
    (number.parse::<u64>().expect("it is whole") << (10 * power)) >> 10
}

impl Namespace {
    /// For the pods labelled `managed`. `spec` is YAML in flow style.
    #[track_caller]
    pub fn memory_policy(&self, spec: &str) {
        self.apply(&format!(
            "{{apiVersion: foresail.dev/v1alpha1, kind: MemoryPolicy, metadata: {{name: jobs}},
              spec: {{selector: {{matchLabels: {{managed: 'true'}}}}, {spec}}}}}"
        ));
        self.kubectl("wait --for condition=Ready memorypolicy/jobs");
    }

    pub fn memory_status(&self) -> Value {
        self.get("memorypolicy/jobs")["status"].take()
    }

    #[track_caller]
    pub fn await_problem(&self, reason: &str, words: &str) {
        let names = |one: &Value| {
            one["reason"] == reason && one["message"].as_str().is_some_and(|text| text.contains(words))
        };
        eventually(
            SOON,
            || self.memory_status(),
            |status| status["problems"].as_array().is_some_and(|all| all.iter().any(names)),
        );
    }

    /// A bare pod that runs once.
    #[track_caller]
    pub fn pod(&self, name: &str, managed: bool, container: &str) {
        self.pod_with(name, managed, &format!("restartPolicy: Never, containers: [{{{container}}}]"));
    }

    #[track_caller]
    pub fn pod_with(&self, name: &str, managed: bool, spec: &str) {
        self.apply(&format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, labels: {{managed: '{managed}'}}}},
              spec: {{terminationGracePeriodSeconds: 1, {spec}}}}}"
        ));
    }

    /// A managed Job that fails at its first failure.
    #[track_caller]
    pub fn job(&self, name: &str, spec: &str, container: &str) {
        self.apply(&format!(
            "{{apiVersion: batch/v1, kind: Job, metadata: {{name: {name}}}, spec: {{backoffLimit: 0, {spec}
              template: {{metadata: {{labels: {{managed: 'true'}}}},
                spec: {{restartPolicy: Never, terminationGracePeriodSeconds: 1, containers: [{{{container}}}]}}}}}}}}"
        ));
    }

    /// How many of its pods succeeded, once it has ended.
    #[track_caller]
    pub fn await_job(&self, name: &str) -> u64 {
        let status = || self.get(&format!("job/{name}"))["status"].take();
        eventually(4 * SOON, status, |status| status["conditions"].is_array())["succeeded"]
            .as_u64()
            .unwrap_or(0)
    }

    /// Why one of the chart's accounts may not patch a pod so. kubectl reads the pod first, so the account is allowed that.
    #[track_caller]
    pub fn patch_as(&self, account: &str, pod: &str, patch: &str) -> String {
        let account = format!("system:serviceaccount:{OPERATOR_NAMESPACE}:{account}");
        self.kubectl("create role reader --verb get --resource pods");
        self.kubectl(&format!("create rolebinding reader --role reader --user {account}"));
        run("kubectl", &["--namespace", &self.0, "--as", &account, "patch", "pod", pod, "--patch", patch], "")
            .expect_err("it must be refused")
    }

    pub fn container_status(&self, pod: &str) -> Value {
        self.get(&format!("pod/{pod}"))["status"]["containerStatuses"][0].clone()
    }

    /// The limit in force for the pod's first container.
    pub fn limit(&self, pod: &str) -> u64 {
        mebibytes(&self.container_status(pod)["resources"]["limits"]["memory"])
    }

    /// Why its first container ended, such as `Completed` or `OOMKilled`.
    #[track_caller]
    pub fn await_end(&self, pod: &str) -> Value {
        eventually(
            2 * SOON,
            || self.container_status(pod)["state"]["terminated"]["reason"].clone(),
            Value::is_string,
        )
    }

    #[track_caller]
    pub fn await_running(&self, pod: &str) {
        eventually(SOON, || self.container_status(pod), |status| status["state"]["running"].is_object());
    }
}
