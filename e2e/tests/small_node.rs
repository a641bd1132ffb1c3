//! Memory on a node that is full, and with the agent gone. Each story needs the whole node, so they take turns.

use std::sync::{Mutex, PoisonError};

use foresail_e2e::memory::{hog, mebibytes, sized};
use foresail_e2e::{Namespace, OPERATOR_NAMESPACE, SOON, eventually, kubectl, set_value};
use serde_json::Value;

static TURN: Mutex<()> = Mutex::new(());
/// So that a test on a large node does not take all of the machine's memory.
const MOST_USED: u64 = 3600;

/// Runs `story` with a neighbour that requests all of the node but `room`, and uses most of that.
fn with_room(name: &str, room: u64, story: impl FnOnce(&Namespace)) {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let listed = |words: &str| {
        serde_json::from_str::<Value>(&kubectl(&format!("get {words} --output json"))).unwrap()["items"]
            .take()
    };
    let pods = || {
        listed(
            "pods --all-namespaces --field-selector spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed",
        )
    };
    let tests_gone = |pods: &Value| {
        pods.as_array()
            .unwrap()
            .iter()
            .all(|pod| !pod["metadata"]["namespace"].as_str().unwrap().starts_with("e2e-"))
    };
    let pods = eventually(SOON, pods, tests_gone);
    let requested: u64 = pods
        .as_array()
        .unwrap()
        .iter()
        .map(|pod| mebibytes(&pod["spec"]["containers"][0]["resources"]["requests"]["memory"]))
        .sum();
    let size = mebibytes(&listed("nodes")[0]["status"]["allocatable"]["memory"]) - requested - room;

    let namespace = Namespace::new(name);
    namespace.pod("neighbour", false, &hog("app", size, &format!("{0}:0 {0}:900", MOST_USED.min(size - 30))));
    namespace.await_running("neighbour");
    story(&namespace);
    namespace.await_running("neighbour");
}

/// Past a limit of 100 MiB, at 20 MiB a second.
const OUTGROWS: &str = "40:0 40:3 170:6.5 170:1";

#[test]
#[ignore = "needs a cluster"]
fn a_job_that_outgrows_its_limit_finishes_twenty_times_in_twenty() {
    with_room("grow", 1500, |namespace| {
        namespace.memory_policy("mode: Apply");
        namespace.pod("alone", false, &hog("app", 100, OUTGROWS));
        namespace.job("grows", "completions: 20, parallelism: 4,", &hog("app", 100, OUTGROWS));
        assert_eq!(namespace.await_end("alone"), "OOMKilled");
        assert_eq!(namespace.await_job("grows"), 20);
        let learned = eventually(
            SOON,
            || namespace.memory_status()["workloads"][0].clone(),
            |workload| workload["runs"].as_u64() >= Some(18),
        );
        assert!(
            learned["name"] == "Job/grows/app at 100Mi"
                && (170..185).contains(&(learned["peakBytes"].as_u64().unwrap() >> 20)),
            "{learned}"
        );
    });
}

#[test]
#[ignore = "needs a cluster"]
fn a_leaking_pod_dies_alone() {
    with_room("leak", 420, |namespace| {
        namespace.memory_policy("mode: Apply, max: 2Gi");
        namespace.pod("leak", true, &hog("app", 300, "100:0 100:3 2000:60"));
        assert_eq!(namespace.await_end("leak"), "OOMKilled");
        assert!((350..=420).contains(&namespace.limit("leak")), "{}", namespace.limit("leak"));
        assert!(
            namespace
                .kubectl("get events --field-selector reason=CannotGrow")
                .contains("the node has no room")
        );
    });
}

#[test]
#[ignore = "needs a cluster"]
fn reclaiming_admits_a_pending_pod_which_regrowth_does_not_harm() {
    with_room("regrow", 1020, |namespace| {
        namespace.memory_policy("mode: Apply, reclaim: Live");
        namespace.pod("roomy", true, &hog("app", 1000, "30:0 30:50 950:10"));
        namespace.await_running("roomy");
        namespace.pod("newcomer", false, &hog("app", 400, "380:0 380:900"));
        namespace.await_running("newcomer");
        assert!(namespace.container_status("roomy")["state"]["running"].is_object());
        assert_eq!(namespace.await_end("roomy"), "OOMKilled");
        assert!(namespace.limit("roomy") <= 620);
        namespace.await_running("newcomer");
    });
}

#[test]
#[ignore = "needs a cluster"]
fn lammps_grows_past_its_limit_and_gives_back_enough_for_a_pending_pod() {
    let crystal = |size, steps: u32| {
        let words = format!("lmp -log none -in /slabs.lammps -var steps {steps}");
        let command = format!("image: 'lammps:dev', command: {:?}", words.split(' ').collect::<Vec<_>>());
        sized(
            "lammps",
            size,
            &format!("{command}, env: [{{name: OMPI_MCA_ess_singleton_isolated, value: '1'}}]"),
        )
    };
    with_room("lammps", 1520, |namespace| {
        namespace.memory_policy("mode: Apply");
        namespace.pod("alone", false, &crystal(140, 4));
        namespace.job("grows", "", &crystal(140, 4));
        assert_eq!((namespace.await_end("alone"), namespace.await_job("grows")), ("OOMKilled".into(), 1));

        namespace.memory_policy("mode: Apply, reclaim: Live");
        namespace.job("roomy", "", &crystal(1500, 25));
        eventually(SOON, || namespace.get("job/roomy")["status"]["ready"].take(), |ready| ready == 1);
        namespace.pod("pending", false, &hog("app", 300, "280:0 280:900"));
        namespace.await_running("pending");
        assert_eq!(
            (&namespace.get("job/roomy")["status"]["ready"], namespace.await_job("roomy")),
            (&1.into(), 1)
        );
    });
}

#[test]
#[ignore = "needs a cluster"]
fn growth_outlives_the_agent_and_the_operator_can_do_without_it() {
    with_room("agentless", 1000, |namespace| {
        let agents = format!(
            "--namespace {OPERATOR_NAMESPACE} delete pods --selector app.kubernetes.io/component=agent"
        );
        namespace.memory_policy("mode: Apply");
        namespace.pod("grown", true, &hog("app", 100, "40:0 40:3 130:5 130:900"));
        eventually(SOON, || namespace.limit("grown"), |&limit| limit > 160);
        kubectl(&format!("{agents} --grace-period 0 --force"));
        namespace.memory_policy("mode: Apply, reclaim: Live");
        namespace.pod("shrunk", true, &hog("app", 400, "10:900"));
        eventually(SOON, || namespace.limit("shrunk"), |limit| (1..400).contains(limit));

        // An agent that is stopped returns what it reclaimed.
        let nowhere = r#"{"spec":{"template":{"spec":{"nodeSelector":{"nowhere":"true"}}}}}"#;
        kubectl(&format!(
            "--namespace {OPERATOR_NAMESPACE} patch daemonset foresail-agent --patch {nowhere}"
        ));
        eventually(SOON, || namespace.limit("shrunk"), |&limit| limit == 400);
        namespace.memory_policy("mode: Apply, reclaim: Never");
        set_value("agent.enabled=false");
        namespace.pod("slow", true, &hog("app", 100, "88:0 88:900"));
        eventually(SOON, || namespace.limit("slow"), |&limit| limit > 100);
        let refusal = namespace.patch_as(
            "foresail",
            "slow",
            r#"{"spec": {"containers": [{"name": "app", "image": "other:dev"}]}}"#,
        );

        namespace.kubectl("delete memorypolicy jobs");
        set_value("agent.enabled=true");
        assert!(refusal.contains("may change only a pod's size"), "{refusal}");
        assert!(namespace.limit("grown") > 135);
        namespace.await_running("grown");
    });
}
