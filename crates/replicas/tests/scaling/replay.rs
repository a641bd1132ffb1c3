use std::time::Duration;

use foresail_forecast::generate;
use foresail_replicas::Settings;
use foresail_replicas::replay::{HpaMetric, Incident, Policy, Replay, Score};
use foresail_series::{Series, Step};
use jiff::Timestamp;

pub fn series(step: u32, values: impl IntoIterator<Item = Option<f64>>) -> Series {
    Series::new(Timestamp::UNIX_EPOCH, Step::from_secs(step), values)
}

fn replayed<T>(demand: &Series, capacity: f64, then: impl FnOnce(&mut Replay) -> T) -> T {
    let settings = &Settings::new(demand.step(), Duration::from_secs(180), 1, 10_000);
    let warm_up = demand.len() / 3;
    then(&mut Replay { warm_up, ..Replay::new(demand, capacity, settings) })
}

#[test]
fn a_replica_is_billed_at_once_and_serves_after_starting() {
    let demand = series(3600, [Some(10.0), Some(30.0), Some(25.0), None, Some(5.0)]);
    replayed(&demand, 10.0, |replay| {
        replay.warm_up = 0;
        // Of the three asked for first, one serves in the next hour and all in the hour after.
        let (replicas, incident) = ([3, 3, 9, 2, 2], Incident { slots: 1..2, unserved: 2.0, demand: 3.0 });
        let expected = Score {
            replica_hours: 8.0,
            idle_hours: 4.0,
            unserved: 1.0 - 4.0 / 6.0,
            pods_started: 0,
            scalings: 1,
        };
        assert_eq!((replay.score(&replicas), replay.incidents(&replicas)), (expected, vec![incident]));
        assert_eq!(replay.score(&[1, 4, 4, 4, 4]).pods_started, 3);
        assert_eq!(replay.foresight(), [3, 3, 1, 1, 1]);
    });
}

#[test]
fn response_times_are_weighted_by_the_demand() {
    replayed(&series(3600, [10.0, 2.0, 8.0].map(Some)), 10.0, |replay| {
        replay.warm_up = 0;
        // One server that is 20% busy takes 125 ms, and one that is 80% busy takes 500.
        let response = replay.response(&[1, 1, 1]);
        assert!(
            (response.response_seconds - 0.425).abs() < 1e-9 && (response.slow - 0.8).abs() < 1e-9,
            "{response:?}"
        );
    });
}

#[test]
fn on_the_sample_foresail_meets_its_goal_for_less_than_every_peer() {
    let comparison = replayed(&generate::sample(), 80.0, |replay| replay.compare(true).unwrap());
    let [ours, hpa, tuned, kpa, foresight] = std::array::from_fn(|row| comparison.entries[row].score);
    assert!((0.0005..0.0015).contains(&ours.unserved), "{ours:?}");
    for peer in [hpa, tuned, kpa] {
        assert!(peer.unserved <= comparison.allowed && peer.idle_hours > 2.0 * ours.idle_hours, "{peer:?}");
    }
    assert!(tuned.replica_hours <= hpa.replica_hours && foresight.unserved < 1e-12);
    assert!(comparison.entry(Policy::Auto).curve.len() >= 5, "a higher goal should cost more and serve more");
}

#[test]
fn a_flat_demand_gains_nothing_and_says_so() {
    let verdict =
        replayed(&series(60, [Some(95.0); 600]), 10.0, |replay| replay.compare(false).unwrap().verdict());
    assert!(verdict.to_string().starts_with("You would gain nothing"), "{verdict}");
}

#[test]
fn an_hpa_on_utilization_is_slower_to_follow_a_leap() {
    let leaps = series(60, (0..600).map(|slot| Some(if slot % 100 < 80 { 10.0 } else { 300.0 })));
    let unserved = |hpa_metric| {
        replayed(&leaps, 10.0, |replay| {
            replay.hpa_metric = hpa_metric;
            replay.score(&replay.peer(foresail_replicas::replay::Peer::Hpa { target: 0.7 })).unserved
        })
    };
    assert!(unserved(HpaMetric::Utilization) > 2.0 * unserved(HpaMetric::Demand));
}

#[test]
fn later_rows_do_not_change_earlier_decisions() {
    let whole = generate::sample();
    let decide = |ending: f64| {
        let demand = series(60, whole.iter().take(2000).chain(vec![Some(ending); ending as usize / 100]));
        replayed(&demand, 80.0, |replay| replay.foresail(&[0.999]).unwrap().decisions.remove(0).replicas)
    };
    assert_eq!(decide(500.0)[..2000], decide(90_000.0)[..2000]);
}
