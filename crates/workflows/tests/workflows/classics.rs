//! The baselines do what their names say.

use super::*;

/// Task 0 runs on the fast machine. Task 1 stays there, and task 2 waits for its data on the slow one, which leaves a
/// gap that only task 3 fits.
fn with_a_gap() -> Scenario {
    let tasks = graph(&[(40.0, 1.0), (60.0, 1.0), (18.0, 1.0), (12.0, 1.0)], &[(0, 1, 0.0), (0, 2, 5.0)]);
    Scenario::calm(platform(vec![target(0, 2.0), target(1, 1.0)]), vec![arrival(tasks, 0.0, 1e3)])
}

fn ends(schedule: &Schedule) -> Vec<f64> {
    let mut attempts = schedule.attempts.clone();
    attempts.sort_by_key(|attempt| attempt.task);
    attempts.iter().map(|attempt| attempt.end).collect()
}

#[test]
fn heft_fills_a_gap_and_its_data_travels_ahead() {
    assert_eq!(ends(&play("heft", &with_a_gap()).0), [20.0, 50.0, 43.0, 12.0]);
}

#[test]
fn min_min_takes_the_shortest_of_each_wave_first() {
    assert_eq!(ends(&play("min-min", &with_a_gap()).0), [26.0, 65.0, 35.0, 6.0]);
}

#[test]
fn heft_breaks_a_tie_towards_the_cheaper_offer() {
    let targets = vec![target(0, 1.0), Target { price_per_hour: 1.0, ..target(0, 1.0) }, target(0, 1.0)];
    let scenario = Scenario::calm(platform(targets), vec![arrival(graph(&[(9.0, 1.0)], &[]), 0.0, 1e3)]);
    assert_eq!(targets_used(&play("heft", &scenario).0), [1]);
}

#[test]
fn the_searches_and_auto_follow_the_objective() {
    let targets = vec![Target { price_per_hour: 0.5, ..target(0, 1.0) }, target(0, 2.0)];
    let chain = graph(&[(100.0, 1.0); 3], &[(0, 1, 0.0), (1, 2, 0.0)]);
    let scenario = Scenario::calm(platform(targets), vec![arrival(chain, 0.0, 1e4)]);
    for policy in ["genetic", "particle-swarm", "list", "auto"] {
        let used = |aim: &str| {
            targets_used(&play_for(aim.parse().unwrap(), &Method::named(policy).unwrap(), &scenario).0)
        };
        assert_eq!([used("cost=1"), used("makespan=1")], [[0; 3], [1; 3]], "{policy}");
    }
}

#[test]
fn no_policy_waits_for_a_target_that_is_away_while_another_is_there() {
    let tasks = arrival(graph(&[(3600.0, 1.0); 6], &[]), 0.0, 1.0);
    let mut scenario = Scenario::calm(platform(vec![target(0, 1.0); 2]), vec![tasks]);
    scenario.weather.limits[0] = foresail_workflows::replay::Steps::new([(1e6, 0.0), (1e6, 1.0)]);
    for policy in Method::NAMES {
        assert_eq!(play(policy, &scenario).1.makespan_seconds, 6.0 * 3600.0, "{policy}");
    }
}
