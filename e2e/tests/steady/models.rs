//! Each named model and policy, live.

use foresail_e2e::{Namespace, OPERATOR_NAMESPACE, SOON, WAVE, condition, eventually, kubectl, waving};

#[test]
#[ignore = "needs a cluster"]
fn every_model_and_policy_scales_a_workload() {
    let namespace = Namespace::new("models");
    let models = ["lstm", "te-tcn", "gru", "feed-forward", "autoregressive", "seasonal-naive", "last-value"];
    let with_input = waving(&format!(", inputs: ['{WAVE} * 2']"));
    let responding = "policy: prl, responseTime: {query: 'vector(0.06)', objective: 120ms}";
    let mut cases =
        Vec::from(models.map(|model| (model, format!("model: {model}, {}", waving("")), model, "to serve")));
    cases.extend([
        ("attention", format!("model: attention-bilstm, {with_input}"), "attention-bilstm", "to serve"),
        ("threshold", format!("policy: lstm, threshold: 50, {}", waving("")), "lstm", "may fill 50%"),
        ("prl", format!("{responding}, {}", waving("")), "te-tcn", "the measured response time is 50% of"),
    ]);
    for (name, spec, ..) in &cases {
        namespace.idle_deployment(name, 1);
        namespace.policy(name, name, spec);
    }
    for (name, _, model, words) in cases {
        let status = eventually(
            5 * SOON,
            || namespace.status(name),
            |status| {
                let message = status["signals"][0]["message"].as_str().unwrap_or_default();
                condition(status, "Forecasting")["status"] == "True" && message.contains(words)
            },
        );
        let signal = &status["signals"][0];
        assert_eq!(signal["model"], model);
        assert_eq!(signal["trainedUntil"].is_string(), !["seasonal-naive", "last-value"].contains(&model));
        assert!((20.0..130.0).contains(&signal["forecast"].as_f64().unwrap()), "{signal}");
        assert!(namespace.replicas(name) >= 4, "{status}");
    }
    assert!(
        namespace
            .kubectl("get events --field-selector reason=ModelSwapped")
            .contains("trained for the first time")
    );
}

#[test]
#[ignore = "needs a cluster"]
fn retrained_weights_are_picked_up_and_bad_ones_are_not() {
    let namespace = Namespace::new("retrain");
    let operator = |words: &str| kubectl(&format!("--namespace {OPERATOR_NAMESPACE} {words}"));
    let pods = || {
        operator(
            "get pods --selector app.kubernetes.io/component=operator --output jsonpath={.items[*].status.containerStatuses[*].state}",
        )
    };
    let signal = || namespace.status("web")["signals"][0].clone();
    let training = |words: &str| {
        eventually(5 * SOON, signal, |signal| {
            signal["training"].as_str().is_some_and(|text| text.contains(words))
        })
    };
    namespace.idle_deployment("web", 1);
    // The operator trains on twelve minutes, and the job on all that a model keeps.
    namespace.policy("web", "web", &format!("model: autoregressive, {}", waving("")));
    let (first, running) = (training("trained for the first time")["trainedUntil"].take(), pods());

    let uid = namespace.kubectl("get scalingpolicy web --output jsonpath={.metadata.uid}");
    let stored =
        || operator(&format!("get configmap foresail-state-{uid} --output jsonpath={{.binaryData}}"));
    let key = stored().split('"').find(|key| key.starts_with("weights.")).unwrap().to_owned();
    foresail_e2e::run("kubectl", &["--namespace", OPERATOR_NAMESPACE, "create", "--filename", "-"], &format!(
        "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: foresail-offer-{uid}}}, binaryData: {{{key}: YnJva2Vu}}}}"
    )).unwrap();
    assert_eq!(
        training("refused the weights that were offered: the weight file is damaged")["trainedUntil"],
        first
    );

    // Alone, so that the job trains no other test's models.
    let job = operator("create job retrain --from cronjob/foresail-training --dry-run=client --output json");
    let only = format!(r#""policies", "--only={}/web""#, namespace.0);
    foresail_e2e::run(
        "kubectl",
        &["create", "--filename", "-"],
        &job.replace(r#""policies""#, &only).replace(r#""retrain""#, &format!("{:?}", namespace.0)),
    )
    .unwrap();
    let second = training("took up weights trained by a job")["trainedUntil"].take();
    assert!(second.as_str() > first.as_str());
    assert_eq!(pods(), running);
    operator(&format!("wait --for condition=Complete job/{}", namespace.0));
    operator(&format!("delete job {}", namespace.0));
}
