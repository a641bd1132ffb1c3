use serde_json::json;

use super::*;

const NOW: i64 = 10_000;
const SETTLED: State = State::Ready { since: 0 };
const HALF_CORE: Cores = Cores { request: Some(0.5), limit: None };

fn signal() -> CpuSignal {
    CpuSignal { container: None, warm_up: Duration::from_secs(30), capacity: None }
}

/// A pod's state, and for each container its resources and the millicores that it uses.
type Pod<'a> = (State, &'a [(&'a str, Cores, u32)]);

fn read(signal: &CpuSignal, pods: &[Pod]) -> Result<(Reading, f64), String> {
    let now = Timestamp::from_second(NOW).unwrap();
    let both = |(index, (state, containers)): (usize, &Pod)| {
        let usage = containers.iter().filter(|(.., used)| *used > 0);
        let usage: Vec<_> = usage
            .map(|(name, _, used)| json!({"name": name, "usage": {"cpu": format!("{used}m")}}))
            .collect();
        let metrics = json!({
            "metadata": {"name": index.to_string()},
            "timestamp": now,
            "window": "15.2s",
            "containers": usage,
        });
        let containers = containers.iter().map(|(name, cores, _)| (name.to_string(), *cores)).collect();
        let view = PodView {
            name: index.to_string(),
            state: *state,
            started: NOW - 600,
            containers,
            ..PodView::default()
        };
        (view, serde_json::from_value::<PodMetrics>(metrics).unwrap())
    };
    let (views, metrics): (Vec<_>, Vec<_>) = pods.iter().enumerate().map(both).unzip();
    signal.read(&views, &metrics, now)
}

#[test]
fn a_changed_request_does_not_change_the_demand() {
    let resized = Cores { request: Some(2.0), limit: None };
    assert_eq!(read(&signal(), &[(SETTLED, &[("app", HALF_CORE, 500)])]), Ok((Reading::Demand(0.5), 0.4)));
    assert_eq!(read(&signal(), &[(SETTLED, &[("app", resized, 500)])]), Ok((Reading::Demand(0.5), 1.6)));
    let fixed = CpuSignal { capacity: Some(0.3), ..signal() };
    assert_eq!(read(&fixed, &[(SETTLED, &[("app", resized, 500)])]), Ok((Reading::Demand(0.5), 0.3)));
}

#[test]
fn surge_pods_of_a_rollout_do_not_add_demand() {
    let before = read(&signal(), &[(SETTLED, &[("app", HALF_CORE, 500)][..]); 2]);
    let mut surged = vec![(SETTLED, &[("app", HALF_CORE, 250)][..]); 4];
    surged.extend([
        (State::Starting, &[("app", HALF_CORE, 900)][..]),
        (State::Leaving, &[("app", HALF_CORE, 400)]),
    ]);
    assert_eq!(read(&signal(), &surged), before);
}

#[test]
fn start_up_cpu_is_left_out_until_the_warm_up_has_passed() {
    let with_new_pod = |since| {
        let pods = [
            (SETTLED, &[("app", HALF_CORE, 250)][..]),
            (State::Ready { since }, &[("app", HALF_CORE, 2000)]),
        ];
        read(&signal(), &pods).unwrap().0
    };
    assert_eq!(with_new_pod(NOW - 44), Reading::Partial(0.25, Blind::WarmingUp { pods: 1 }));
    assert_eq!(with_new_pod(NOW - 45), Reading::Demand(2.25));
}

#[test]
fn a_sidecar_without_a_request_is_named_and_can_be_left_out() {
    let pod = [(SETTLED, &[("app", HALF_CORE, 250), ("proxy", Cores::default(), 10)][..])];
    assert!(read(&signal(), &pod).unwrap_err().contains(r#"container "proxy" has no CPU request"#));
    let only = |name: &str| read(&CpuSignal { container: Some(name.to_owned()), ..signal() }, &pod);
    assert_eq!(only("app"), Ok((Reading::Demand(0.25), 0.4)));
    assert!(only("ap").unwrap_err().contains(r#"no container "ap""#));
}

#[test]
fn an_idle_sidecar_does_not_hide_a_container_at_its_limit() {
    let capped = Cores { request: Some(0.5), limit: Some(0.5) };
    let roomy = Cores { request: Some(2.0), limit: None };
    let (reading, capacity) =
        read(&signal(), &[(SETTLED, &[("app", capped, 490), ("proxy", roomy, 10)])]).unwrap();
    assert_eq!(reading, Reading::Saturated(0.5));
    assert!((capacity - 0.408).abs() < 0.001, "{capacity}");
}

#[test]
fn a_pod_without_a_sample_makes_a_lower_bound_and_an_overloaded_one_still_counts() {
    let with = |state, used| {
        read(&signal(), &[(SETTLED, &[("app", HALF_CORE, 250)]), (state, &[("app", HALF_CORE, used)])])
    };
    assert_eq!(with(SETTLED, 0).unwrap().0, Reading::Partial(0.25, Blind::Unmeasured { pods: 1 }));
    assert_eq!(with(State::Lapsed, 500).unwrap().0, Reading::Demand(0.75));
    assert!(
        read(&signal(), &[(SETTLED, &[("app", HALF_CORE, 0)])]).unwrap_err().contains("fresh CPU sample")
    );
}

#[test]
fn a_larger_pod_that_does_not_serve_yet_does_not_raise_the_capacity() {
    let larger = Cores { request: Some(2.0), limit: None };
    let pods = [(SETTLED, &[("app", HALF_CORE, 400)][..]), (State::Starting, &[("app", larger, 0)])];
    assert_eq!(read(&signal(), &pods), Ok((Reading::Demand(0.4), 0.4)));
}

#[test]
fn an_old_pod_whose_readiness_flaps_is_warm_and_a_new_one_does_not_hide_saturation() {
    let capped = Cores { request: Some(0.5), limit: Some(0.5) };
    let with = |since| {
        read(
            &signal(),
            &[(SETTLED, &[("app", capped, 500)]), (State::Ready { since }, &[("app", capped, 500)])],
        )
    };
    assert_eq!(with(NOW - 5).unwrap().0, Reading::SaturatedPart(0.5));
    assert_eq!(with(NOW + LONGEST_START).unwrap().0, Reading::Saturated(1.0));
}
