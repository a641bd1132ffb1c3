use foresail_memory::replay::{Cluster, Flight, Policy, Replay, Score};
use foresail_memory::vera::Model;
use foresail_memory::vera::training::{CannotTrain, Recipe};
use foresail_memory::{GIB, MIB, Reclaim, Run, stem};

use crate::run;

fn replay(runs: &[Run]) -> Replay<'_> {
    Replay { runs, interval: 2.0, max: None, vera: Model::built_in() }
}

fn fly(runs: &[Run], reclaim: Reclaim) -> Vec<Flight> {
    replay(runs).fly(Policy::Auto(reclaim))
}

fn last_limit(flight: &Flight) -> f64 {
    flight.limits[flight.limits.len() - 1] / MIB
}

#[test]
fn each_setting_gives_back_what_it_promises() {
    let runs = vec![run("w", 4000.0, [500.0; 200]); 6];
    let [never, peak, live] =
        Reclaim::ALL.map(|reclaim| fly(&runs, reclaim).iter().map(last_limit).collect::<Vec<_>>());
    assert_eq!((never, peak[0]), (vec![4000.0; 6], 4000.0));
    assert!(
        peak[1] < 1000.0 && (510.0..650.0).contains(&peak[5]) && (900.0..1050.0).contains(&live[0]),
        "{peak:?} {live:?}"
    );
}

#[test]
fn a_ramp_past_the_limit_survives_under_every_setting_and_not_without() {
    let runs = [run("w", 1000.0, (0..60).map(|step| 30.0 * f64::from(step)))];
    assert_eq!(replay(&runs).fly(Policy::Static)[0].killed, Some(34));
    for policy in Reclaim::ALL.into_iter().flat_map(|reclaim| [Policy::Auto(reclaim), Policy::Vera(reclaim)])
    {
        assert_eq!(replay(&runs).fly(policy)[0].killed, None, "{policy:?}");
    }
}

#[test]
fn the_default_gives_back_only_what_it_added_and_never_cuts_a_recent_peak() {
    let flight =
        fly(&[run("w", 1000.0, [950.0; 10].into_iter().chain([100.0; 2000]))], Reclaim::Never).remove(0);
    assert!(flight.limits[100] > 1100.0 * MIB && last_limit(&flight) == 1000.0);
    assert!(flight.limits.iter().all(|&limit| limit >= 1000.0 * MIB));
}

#[test]
fn a_leap_that_killed_one_run_is_ready_for_in_the_next_and_bumps_do_not_pile_up() {
    let leaping = |to: f64| vec![run("w", 1000.0, [100.0; 20].into_iter().chain([to; 5])); 20];
    let kills = |flights: Vec<Flight>| flights.iter().filter(|flight| flight.killed.is_some()).count();
    assert_eq!(Reclaim::ALL.map(|reclaim| kills(fly(&leaping(1300.0), reclaim))), [1, 1, 2]);
    assert!(
        fly(&leaping(9000.0), Reclaim::Never)
            .iter()
            .flat_map(|flight| &flight.limits)
            .all(|&limit| limit <= 2000.0 * MIB)
    );
}

#[test]
fn the_score_is_that_worked_by_hand() {
    let runs = [run("a", 1024.0, [24.0; 4]), run("a", 1024.0, [24.0, 600.0]), run("b", 1024.0, [24.0; 2])];
    let flight =
        |limits: &[f64], killed| Flight { limits: limits.iter().map(|limit| limit * MIB).collect(), killed };
    let flights = [
        flight(&[1024.0, 224.0, 224.0, 224.0, 9.0], None),
        flight(&[1024.0, 224.0, 9.0], Some(1)),
        flight(&[1024.0; 3], None),
    ];
    let score = Score::of(&runs, &flights);
    assert!(
        (score.reclaimed - 0.15).abs() < 1e-9
            && (score.gib_hours * 1800.0 - (6.0 + 672.0 / 1024.0)).abs() < 1e-9,
        "{score:?}"
    );
    assert_eq!((score.killed, score.resizes), (1, 1));
}

#[test]
fn a_slower_interval_misses_a_spike_that_still_kills() {
    let spiky =
        vec![run("w", 4000.0, (0..400).map(|step| if step == 5 || step == 395 { 1200.0 } else { 100.0 })); 1];
    let killed = |interval| Replay { interval, ..replay(&spiky) }.fly(Policy::Auto(Reclaim::Live))[0].killed;
    assert_eq!((killed(2.0), killed(16.0)), (None, Some(395)));
}

#[test]
fn in_a_queue_freed_room_admits_more_jobs_and_refused_regrowth_kills_only_the_grower() {
    let (mut runs, cluster) =
        (vec![run("w", 4096.0, [500.0; 300]); 60], Cluster { nodes: 2, memory: 8.0 * GIB });
    let (own, peak) = (replay(&runs).queue(cluster, None), replay(&runs).queue(cluster, Some(Reclaim::Peak)));
    assert!(
        (own.jobs_per_hour - 24.0).abs() < 0.2
            && peak.jobs_per_hour > 2.0 * own.jobs_per_hour
            && peak.killed == 0,
        "{own:?} {peak:?}"
    );
    for run in &mut runs[30..40] {
        *run = crate::run(
            "w",
            4096.0,
            (0..300).map(|step| 500.0 + 40.0 * f64::from(step - 200).clamp(0.0, 85.0)),
        );
    }
    let crowded = replay(&runs).queue(cluster, Some(Reclaim::Peak));
    assert!(
        (1..=10).contains(&crowded.killed) && crowded.refused >= crowded.killed && crowded.overruns == 0,
        "{crowded:?}"
    );
}

#[test]
fn vera_keeps_its_step_however_fast_the_samples_come() {
    let slow = run("w", 4000.0, [1000.0; 40]);
    let samples =
        (0..157).map(|step| foresail_memory::Sample::new(f64::from(step) / 2.0, 1000.0 * MIB)).collect();
    let runs = [Run { samples, ..slow.clone() }, slow];
    let flights = Replay { interval: 0.5, ..replay(&runs) }.fly(Policy::VeraUnguarded);
    assert!(
        last_limit(&flights[0]) == last_limit(&flights[1])
            && (1000.0..2500.0).contains(&last_limit(&flights[0])),
        "{}",
        last_limit(&flights[0])
    );
}

#[test]
fn training_vera_repeats_and_its_file_reads_back() {
    let (runs, recipe) = (
        vec![run("w", 4000.0, [900.0; 50]); 4],
        Recipe { frames: vec![1, 2], steps: 1, early_trim: -0.15, seed: 3 },
    );
    let [(grid, chosen), again] = [(); 2].map(|()| recipe.train(&runs, |_, _| {}).unwrap());
    let file = grid[chosen].model.to_file();
    assert!(
        grid.len() == 6
            && file == again.0[again.1].model.to_file()
            && Model::from_file(&file).unwrap().to_file() == file
    );
    assert!(grid[2].waste < grid[0].waste && Model::from_file(&file[..99]).is_err());
    assert_eq!(recipe.train(&runs[..2], |_, _| {}).err(), Some(CannotTrain::TooFewRuns(3)));
}

#[test]
fn generated_endings_are_dropped_from_names_and_words_are_not() {
    let names = ["web-7d9c5b8f6d-x2k9p", "sum-29000160-bq7zt", "align-large", "db-0"];
    assert_eq!(names.map(stem), ["web", "sum", "align-large", "db-0"]);
}
