//! The steward against a kubelet that does as each test says.

use foresail_api::memory_pod::ANNOTATION;
use foresail_api::memory_policy::MemoryPolicy;
use foresail_memory::MIB;
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use super::*;
use crate::memory::history::History;

struct World {
    steward: Steward,
    pod: Value,
    policy: Value,
    now: f64,
    /// In MiB: the memory and the cache.
    reading: Option<(f64, f32)>,
    /// Whether the kubelet applies what is asked.
    applies: bool,
    refusal: Option<&'static str>,
    resizes: Vec<f64>,
}

impl Meter for (f64, Option<(f64, f32)>) {
    fn interval(&self) -> f64 {
        0.5
    }

    fn container(&mut self, _: &MemoryPod, _: &str) -> Option<Sample> {
        self.1.map(|(memory, cache)| Sample {
            cache: Some(cache * MIB as f32),
            ..Sample::new(self.0, memory * MIB)
        })
    }

    fn pod(&mut self, _: &MemoryPod) -> Option<f64> {
        None
    }

    fn available(&mut self) -> Option<f64> {
        None
    }
}

fn view(pod: &Value) -> MemoryPod {
    serde_json::from_value::<Pod>(pod.clone()).unwrap().into()
}

impl World {
    /// A container of 1,000 MiB that uses 100.
    fn new(reclaim: &str) -> Self {
        let size = json!({"requests": {"memory": "1000Mi"}, "limits": {"memory": "1000Mi"}});
        let status = json!({"name": "app", "containerID": "x://1", "image": "", "imageID": "", "ready": true, "restartCount": 0,
            "resources": size, "state": {"running": {"startedAt": "1970-01-01T00:00:00Z"}}});
        Self {
            steward: Steward::default(),
            pod: json!({"metadata": {"name": "sum-29000160-bq7zt", "namespace": "a", "uid": "u", "generation": 1},
                "spec": {"containers": [{"name": "app", "resources": size}]}, "status": {"containerStatuses": [status]}}),
            policy: json!({"metadata": {"name": "p", "namespace": "a"}, "spec": {"selector": {}, "mode": "Apply", "reclaim": reclaim}, "status": {}}),
            now: 0.0,
            reading: Some((100.0, 0.0)),
            applies: true,
            refusal: None,
            resizes: Vec::new(),
        }
    }

    fn rules(&self) -> Vec<Arc<Rules>> {
        serde_json::from_value::<MemoryPolicy>(self.policy.clone())
            .into_iter()
            .map(|policy| Arc::new(policy.into()))
            .collect()
    }

    /// Returns the limit in the spec, in MiB.
    fn run(&mut self, seconds: u32) -> f64 {
        for _ in 0..2 * seconds {
            self.now += 0.5;
            let scene = Scene {
                now: self.now,
                allocatable: 8000.0 * MIB,
                pods: &[Arc::new(view(&self.pod))],
                policies: &self.rules(),
            };
            for order in self.steward.step(&scene, &mut (self.now, self.reading)) {
                let result = self.carry_out(&order);
                self.steward.settle(order, result, self.now);
            }
        }
        view(&self.pod).containers[0].asked.limit / MIB
    }

    fn carry_out(&mut self, order: &Order) -> Result<MemoryPod, Failure> {
        order
            .record
            .as_ref()
            .inspect(|record| self.pod["metadata"]["annotations"][ANNOTATION] = record.text().into());
        if let Some((_, size)) = order.sizes.first() {
            assert!(
                self.pod["metadata"]["annotations"][ANNOTATION].is_string(),
                "the original must be on record first"
            );
            self.resizes.push(size.limit / MIB);
            self.refusal.map_or(Ok(()), |message| Err(Failure::Refused(message.to_owned())))?;
            self.set(
                order.pod.resize_patch(&order.sizes)["spec"]["containers"][0]["resources"].take(),
                "foresail",
            );
        }
        Ok(view(&self.pod))
    }

    fn set(&mut self, size: Value, manager: &str) {
        let fields = json!({"f:spec": {"f:containers": {r#"k:{"name":"app"}"#: {"f:resources": {"f:limits": {"f:memory": {}}}}}}});
        self.pod["metadata"]["managedFields"] =
            json!([{"manager": manager, "subresource": "resize", "fieldsV1": fields}]);
        self.pod["metadata"]["generation"] = (view(&self.pod).generation + 1).into();
        if self.applies {
            self.pod["status"]["containerStatuses"][0]["resources"] = size.clone();
        }
        self.pod["spec"]["containers"][0]["resources"] = size;
    }

    fn condition(&mut self, kind: &str, reason: &str) {
        let generation = view(&self.pod).generation;
        self.pod["status"]["conditions"] = json!([{"type": kind, "status": "True", "reason": reason, "message": "no", "observedGeneration": generation}]);
    }

    fn reason(&self) -> String {
        view(&self.pod).record.unwrap().containers["app"].reason.clone()
    }

    fn end(&mut self, reason: &str, code: i32) {
        let end = json!({"containerID": "x://1", "reason": reason, "exitCode": code, "startedAt": "1970-01-01T00:00:00Z", "finishedAt": "1970-01-01T00:00:09Z"});
        self.pod["status"]["containerStatuses"][0]["state"] = json!({"terminated": end});
    }
}

#[test]
fn a_missing_reading_shrinks_nothing_and_a_stale_one_returns_what_was_taken() {
    let mut world = World::new("Live");
    let shrunk = world.run(40);
    assert!((180.0..600.0).contains(&shrunk), "{shrunk}");
    world.reading = None;
    assert_eq!((world.run(5), world.run(10), world.reason()), (shrunk, 1000.0, "NoData".to_owned()));
}

#[test]
fn a_new_steward_knows_the_original_and_returns_it_when_the_policy_goes() {
    let mut world = World::new("Live");
    world.run(90);
    (world.steward, world.policy) = (Steward::default(), Value::Null);
    assert_eq!((world.run(2), world.steward.is_idle()), (1000.0, true));
}

#[test]
fn growth_stays_when_the_policy_goes() {
    let mut world = World::new("Never");
    world.reading = Some((950.0, 0.0));
    let grown = world.run(2);
    (world.policy, world.reading) = (Value::Null, Some((1.0, 0.0)));
    assert!(grown > 1150.0 && world.run(900) == grown, "{grown}");
}

#[test]
fn a_deferred_or_infeasible_request_is_withdrawn_and_less_is_tried() {
    for reason in ["Deferred", "Infeasible"] {
        let mut world = World::new("Never");
        (world.applies, world.reading) = (false, Some((990.0, 0.0)));
        let asked = world.run(1);
        world.condition("PodResizePending", reason);
        world.run(10);
        assert_eq!(world.resizes, [asked, 1000.0, ((asked + 1000.0) / 2.0).floor(), asked], "{reason}");
        assert_eq!(world.reason(), "Refused");
    }
}

#[test]
fn a_shrink_that_hangs_is_taken_back_and_not_tried_again_at_once() {
    let mut world = World::new("Live");
    world.applies = false;
    while world.run(1) == 1000.0 {}
    assert_eq!((world.run(35), world.resizes.len()), (1000.0, 2));
}

#[test]
fn someone_elses_infeasible_resize_is_neither_charged_nor_withdrawn() {
    let mut world = World::new("Never");
    world.applies = false;
    world.set(json!({"requests": {"memory": "1Ti"}, "limits": {"memory": "1Ti"}}), "kubectl");
    world.condition("PodResizePending", "Infeasible");
    assert_eq!((world.run(20), view(&world.pod).requested / MIB), (1_048_576.0, 1000.0));
}

#[test]
fn a_record_that_is_removed_is_written_again() {
    let mut world = World::new("Live");
    world.run(600);
    world.pod["metadata"]["annotations"] = json!({});
    world.run(6);
    assert_eq!(view(&world.pod).record.unwrap().containers["app"].limit, 1000 << 20);
}

#[test]
fn a_refusal_is_not_hammered_at() {
    let mut world = World::new("Never");
    (world.refusal, world.reading) = (Some("exceeded quota"), Some((990.0, 0.0)));
    assert_eq!((world.run(25), world.reason()), (1000.0, "Refused".to_owned()));
    assert!(world.resizes.len() <= 15, "{:?}", world.resizes);
}

#[test]
fn page_cache_causes_no_growth_and_bounds_shrinking() {
    let mut world = World::new("Live");
    world.reading = Some((100.0, 890.0));
    assert_eq!((world.run(200), world.reason()), (1000.0, "PageCache".to_owned()));
}

#[test]
fn what_a_shrink_would_harm_is_left_unless_the_policy_says_so() {
    let cases = [
        ("/metadata", "labels", json!({"kueue.x-k8s.io/queue-name": "q"}), "Quota"),
        ("/metadata", "labels", json!({"training.kubeflow.org/job-name": "j"}), "Gang"),
        ("/spec/containers/0", "command", json!(["/usr/bin/java"]), "FixedHeap"),
    ];
    for (place, key, value, protection) in cases {
        let mut world = World::new("Live");
        world.pod.pointer_mut(place).unwrap()[key] = value;
        assert_eq!((world.run(60), world.reason()), (1000.0, "NotReclaimed".to_owned()));
        world.policy["spec"]["alsoReclaimFrom"] = json!([protection]);
        assert!(world.run(2) < 600.0);
    }
}

#[test]
fn a_container_that_cannot_be_resized_in_place_is_never_touched() {
    let restarting = json!([{"resourceName": "memory", "restartPolicy": "RestartContainer"}]);
    for (place, key, value) in [
        ("/spec/containers/0", "resizePolicy", restarting),
        ("/status/containerStatuses/0", "resources", Value::Null),
    ] {
        let mut world = World::new("Live");
        world.pod.pointer_mut(place).unwrap()[key] = value;
        world.run(60);
        assert!(world.resizes.is_empty());
    }
}

#[test]
fn a_size_that_someone_else_sets_becomes_the_original() {
    let mut world = World::new("Never");
    world.run(2);
    world.set(json!({"requests": {"memory": "3000Mi"}, "limits": {"memory": "3000Mi"}}), "kubectl");
    world.steward = Steward::default();
    assert_eq!(world.run(60), 3000.0);
    world.set(json!({"requests": {"memory": "500Mi"}, "limits": {"memory": "500Mi"}}), "kubectl");
    (world.steward, world.policy) = (Steward::default(), Value::Null);
    assert_eq!(world.run(5), 500.0);
}

#[test]
fn a_finished_run_is_learned_once_by_its_owners_name_even_across_a_restart() {
    let (mut world, mut history) = (World::new("Never"), History::read(&[]).unwrap());
    world.run(5);
    world.end("Completed", 0);
    world.run(1);
    let (rules, pod) = (&world.rules()[0], &view(&world.pod));
    assert!(history.learn(rules, &[pod], &[]) && !history.learn(rules, &[], &[pod]));
    let mut history = History::read(&history.bytes()).unwrap();
    assert!(!history.learn(rules, &[pod], &[]));
    let workload = &history.workloads(10)[0];
    assert_eq!(
        (workload.name.as_str(), workload.runs, workload.peak_bytes),
        ("Pod/sum/app at 1000Mi", 1, 100 << 20)
    );
}

#[test]
fn a_kill_is_learned_from_the_limit_with_no_sample_and_an_eviction_is_not() {
    let mut world = World::new("Never");
    world.pod["spec"]["containers"][0]["resources"]["requests"]["memory"] = "10Mi".into();
    world.end("OOMKilled", 137);
    let killed_at = |world: &World| {
        let mut history = History::default();
        history.learn(&world.rules()[0], &[], &[&view(&world.pod)]);
        history.workloads(10).pop().and_then(|workload| workload.killed_at_bytes)
    };
    assert_eq!(killed_at(&world), Some(1000 << 20));
    world.pod["status"]["reason"] = "Evicted".into();
    assert_eq!(killed_at(&world), None);
}

#[test]
fn a_container_that_was_raised_while_it_was_down_is_resized_again_once_it_runs() {
    let mut world = World::new("Never");
    let running = world.pod["status"]["containerStatuses"][0]["state"].clone();
    world.reading = Some((990.0, 0.0));
    let grown = world.run(5);
    world.end("OOMKilled", 137);
    assert_eq!(world.run(20), grown - 1.0);
    (world.pod["status"]["containerStatuses"][0]["state"], world.reading) = (running, Some((10.0, 0.0)));
    world.run(1);
    assert_eq!(world.resizes[..3], [grown, grown - 1.0, grown]);
}

/// When this fails, a format has changed: give it a new version, and migrate these.
#[test]
fn the_stored_forms_of_version_1_still_open_and_later_ones_are_left_alone() {
    let stored = r#"{"version":1,"workloads":{"Job/a/b":[9,{"runs":[[5.0,2.0]],"kill":[7.0,0]}]}}"#;
    let workload = History::read(stored.as_bytes()).unwrap().workloads(10).remove(0);
    assert_eq!((workload.peak_bytes, workload.leap_bytes, workload.killed_at_bytes), (5, 2, Some(7)));
    assert!(History::read(stored.replace(":1,", ":2,").as_bytes()).is_none());

    let record = r#"{"version":1,"uid":"u","containers":{"app":{"request":2097152000,"limit":2097152000,"reason":"","message":"","wouldFree":[0,0],"running":{"id":"1","peak":1,"leap":0,"whole":true},"ended":null}}}"#;
    for (text, limit) in [
        (record.to_owned(), 2000.0),
        (record.replace("n\":1,", "n\":2,"), 1000.0),
        (record.replace("\"u\"", "\"copied\""), 1000.0),
    ] {
        let mut world = World::new("Never");
        world.set(world.pod["spec"]["containers"][0]["resources"].clone(), "foresail");
        world.pod["metadata"]["annotations"][ANNOTATION] = text.into();
        assert_eq!(world.run(2), limit);
    }
}
