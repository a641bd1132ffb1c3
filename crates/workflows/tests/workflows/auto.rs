//! What the default policy promises.

use super::*;

fn cheap_and_fast() -> Arc<Platform> {
    let machines = |target| Target { max_machines: 4, boot: 30.0, idle_timeout: 60.0, ..target };
    platform(vec![machines(Target { price_per_hour: 0.5, ..target(0, 1.0) }), machines(target(1, 2.0))])
}

#[test]
fn a_loose_deadline_runs_on_the_cheap_target_and_a_tight_one_on_the_fast() {
    let chain = graph(&[(200.0, 1.0); 3], &[(0, 1, 0.0), (1, 2, 0.0)]);
    for (deadline, target) in [(3600.0, 0), (360.0, 1)] {
        let (schedule, score) =
            play("auto", &Scenario::calm(cheap_and_fast(), vec![arrival(chain.clone(), 0.0, deadline)]));
        assert_eq!((targets_used(&schedule), score.missed_deadlines), (vec![target; 3], 0.0));
    }
}

#[test]
fn a_wide_graph_opens_the_dear_target_only_if_its_deadline_needs_it() {
    for (deadline, dear) in [(7200.0, false), (550.0, true)] {
        let wide = arrival(graph(&[(100.0, 1.0); 40], &[]), 0.0, deadline);
        let (schedule, score) = play("auto", &Scenario::calm(cheap_and_fast(), vec![wide]));
        assert_eq!((targets_used(&schedule).contains(&1), score.missed_deadlines), (dear, 0.0));
    }
}

#[test]
fn tasks_that_feed_one_join_stay_at_its_site() {
    let join = graph(&[(100.0, 1.0); 9], &Vec::from_iter((0..8).map(|parent| (parent, 8, 20.0))));
    let targets = [0, 1].map(|site| Target { max_machines: 4, ..target(site, 1.0) });
    let scenario = Scenario::calm(platform(targets.into()), vec![arrival(join, 0.0, 600.0)]);
    let [auto, list] = ["auto", "list"].map(|policy| play(policy, &scenario).1);
    assert!(auto.egress_cost == 0.0 && auto.missed_deadlines == 0.0 && list.egress_cost > 0.0, "{auto:?}");
}

#[test]
fn a_large_task_neither_holds_up_small_ones_nor_is_starved_by_them() {
    let large = Target { size: Size::new(4.0, 1e9), price_per_hour: 14.4, ..target(0, 1.0) };
    let mut arrivals = Vec::from_iter(
        (0..900).map(|index| arrival(graph(&[(35.0, 1.0)], &[]), 10.0 * f64::from(index), 50.0)),
    );
    arrivals.insert(11, arrival(graph(&[(100.0, 4.0)], &[]), 101.0, 300.0));
    let schedule = play(
        "auto",
        &Scenario::calm(platform(vec![large, Target { max_machines: 2, ..target(0, 1.0) }]), arrivals),
    )
    .0;
    let whole = schedule.attempts.iter().find(|attempt| attempt.task.run() == 11).unwrap();
    // It misses its deadline, and has its turn soon after the 90 minutes that it is then given.
    assert!(whole.start < 6500.0, "{whole:?}");
    assert!(schedule.attempts.iter().any(|other| (whole.start + 1.0..whole.end).contains(&other.start)));
}

#[test]
fn on_the_sample_it_costs_far_less_than_heft_and_less_than_the_list() {
    let scenario = stream().scenario(1).unwrap();
    let [auto, list, heft] = ["auto", "list", "heft"].map(|policy| play(policy, &scenario).1);
    assert!(auto.cost < 0.5 * heft.cost && auto.cost < 0.85 * list.cost, "{auto:?} {list:?} {heft:?}");
}
