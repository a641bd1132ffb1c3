use foresail_placement::{Baseline, Planner, Pod, Weight, sample};

use crate::{cluster, nodes, plan, pod, replica, seats};

fn with(mut pod: Pod, weight: f64, priority: i64) -> Pod {
    (pod.needs.weight, pod.needs.priority) = (Weight::new(weight), priority);
    pod
}

#[test]
fn the_batch_is_solved_whole_where_the_densest_pod_first_would_waste_the_near_node() {
    let pods = [with(pod("a", 600), 7.0, 0), with(pod("b", 500), 5.0, 0), with(pod("c", 500), 5.0, 0)];
    let plan = plan(&cluster(nodes(&[1000, 2000]), pods));
    assert_eq!((seats(&plan), plan.figures.cost, plan.figures.gap()), (vec![1, 0, 0], 240.0, Some(0.0)));
}

#[test]
fn one_pod_of_higher_priority_outranks_any_number_of_lower() {
    let pods = vec![pod("small", 100); 10].into_iter().chain([with(pod("large", 1000), 1.0, 1)]);
    let plan = plan(&cluster(nodes(&[1000]), pods));
    assert_eq!(plan.placements, [(10, 0)]);
    assert_eq!(plan.left_out[0].1.to_string(), "no node can take it: 1 short of cpu");
}

#[test]
fn half_a_workload_is_the_most_for_a_node_unless_that_leaves_pods_out() {
    let web = |sizes: &[u64]| plan(&cluster(nodes(sizes), vec![replica("web", 100, None); 5]));
    assert_eq!(seats(&web(&[900, 900])), [0, 0, 0, 1, 1]);
    let tight = web(&[900, 100]);
    assert_eq!((seats(&tight), tight.figures.crowded), (vec![0, 0, 0, 0, 1], 1));
}

#[test]
fn an_overloaded_node_is_the_last_resort_and_an_unknown_rtt_counts_as_the_worst() {
    let mut nodes = nodes(&[900, 100, 100, 100]);
    (nodes[0].overloaded, nodes[1].rtt) = (true, None);
    let planned = |pods: usize| seats(&plan(&cluster(nodes.clone(), vec![pod("a", 100); pods])));
    assert_eq!((planned(1), planned(4)), (vec![2], vec![0, 2, 1, 3]));
}

#[test]
fn nodes_that_must_be_filled_exactly_take_nearly_every_pod() {
    // Each node takes exactly 440 + 290 + 270, or 360 + 330 + 310.
    let pods = [440, 290, 270, 360, 330, 310].into_iter().flat_map(|size| vec![pod("a", size); 20]);
    let cluster = cluster(nodes(&[1000; 40]), pods);
    let greedy = Planner::new(&cluster).unwrap().baseline(Baseline::NodeScore).figures.left_out;
    assert!(greedy >= 6 && plan(&cluster).figures.left_out <= 2, "{greedy}");
}

#[test]
fn a_what_if_moves_only_what_can_move_and_no_more_than_it_must() {
    let pods = [
        replica("web", 100, Some(2)),
        replica("web", 100, Some(0)),
        Pod { anchor: Some("it stays"), ..replica("db", 100, Some(2)) },
    ];
    let lifted = cluster(nodes(&[900; 3]), pods).lifted();
    assert_eq!(plan(&lifted).placements, [(0, 1), (1, 0)]);
    assert_eq!(Planner::new(&lifted).unwrap().baseline(Baseline::AsItStands).figures.cost, 40.0);
}

#[test]
fn the_scheduler_spreads_blindly_and_the_node_score_leans_to_near_nodes() {
    let cluster = cluster(nodes(&[1000; 4]), vec![replica("web", 100, None); 8]);
    let planner = Planner::new(&cluster).unwrap();
    assert_eq!(seats(&planner.baseline(Baseline::Scheduler)), [0, 0, 1, 1, 2, 2, 3, 3]);
    assert_eq!(seats(&planner.baseline(Baseline::NodeScore)), [0, 0, 0, 0, 0, 0, 1, 1]);
}

#[test]
fn the_sample_is_planned_near_its_bound() {
    let figures = plan(&sample::cluster()).figures;
    assert!(figures.left_out == 0 && (1e-6..0.03).contains(&figures.gap().unwrap()), "{figures:?}");
}
