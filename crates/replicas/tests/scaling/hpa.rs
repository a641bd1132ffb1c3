//! The HPA model against worked examples. A cluster test runs it beside the real controller.

use std::time::Duration;

use foresail_replicas::baselines::hpa::{Behavior, Hpa, Metric, Select};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn demand(total: f64) -> Metric {
    Metric::AverageValue { total, target: 1.0 }
}

fn counts(behavior: Option<Behavior>, mut current: u32, totals: &[f64]) -> Vec<u32> {
    let mut hpa = Hpa::new(1, 100, behavior);
    let sync = |(index, &total): (i64, &f64)| {
        current = hpa.sync(15 * index, current, demand(total));
        current
    };
    (0..).zip(totals).map(sync).collect()
}

fn without_a_window() -> Behavior {
    let mut behavior = Behavior::default();
    behavior.down.window = Duration::ZERO;
    behavior
}

#[test]
fn the_two_paths_grow_at_their_own_rates() {
    assert_eq!(counts(None, 1, &[20.0; 4]), [4, 8, 16, 20]);
    assert_eq!(counts(Some(Behavior::default()), 1, &[20.0; 4]), [5, 10, 20, 20]);
}

#[test]
fn the_tolerance_includes_its_ends() {
    assert_eq!(counts(Some(without_a_window()), 10, &[11.0, 9.0, 11.01]), [10, 10, 12]);
}

#[test]
fn both_paths_hold_the_first_count_for_five_minutes() {
    for behavior in [None, Some(Behavior::default())] {
        assert_eq!(counts(behavior, 10, &[2.0; 21])[19..], [10, 2]);
    }
    let mut never = without_a_window();
    never.down.select = Select::Disabled;
    assert_eq!(counts(Some(never), 10, &[2.0; 30]), [10; 30]);
}

#[test]
fn pods_without_a_sample_argue_against_the_change() {
    let decide = |usage, ready, unready, missing| {
        let metric = Metric::Utilization { usage, ready, unready, missing, target_percent: 50 };
        Hpa::new(1, 100, Some(without_a_window())).sync(0, ready + unready + missing, metric)
    };
    assert_eq!(decide(3.6, 4, 0, 0), 8);
    assert_eq!(decide(2.219, 4, 0, 0), 4, "55.5% is cut to 55%, which is tolerated");
    assert_eq!(decide(3.6, 4, 4, 0), 8, "unready pods count as idle, which crosses the target");
    assert_eq!(decide(3.6, 4, 1, 0), 8);
    assert_eq!(decide(0.8, 8, 2, 0), 2, "unready pods are left out when shrinking");
    assert_eq!(decide(0.8, 8, 0, 2), 6, "missing pods count as full when shrinking");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn skipping_idle_syncs_changes_nothing(
        totals in prop::collection::vec(0.0..130.0, 1..60),
        step in prop::sample::select(vec![5_i64, 15, 50, 60, 300, 3600]),
        behavior in prop::sample::select(vec![None, Some(Behavior::default()), Some(without_a_window())]),
    ) {
        let mut quick = Hpa::new(3, 100, behavior);
        let (mut plain, mut current) = (quick.clone(), 10);
        for (slot, total) in (0..).zip(totals) {
            let times = slot * step..(slot + 1) * step;
            let skipped = quick.run(times.clone(), current, |_| demand(total));
            current = times.filter(|time| time % 15 == 0).fold(current, |count, time| plain.sync(time, count, demand(total)));
            prop_assert_eq!(skipped, current);
        }
    }
}
