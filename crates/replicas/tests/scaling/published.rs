//! The policies `prl` and `lstm`, and what any policy does with a fitted model.

use std::time::Duration;

use foresail_forecast::fitted::Upkeep;
use foresail_forecast::{Model, generate};
use foresail_replicas::replay::{Decisions, Policy, Replay};
use foresail_replicas::signal::Signal;
use foresail_replicas::{Method, Reading, Serving, Settings, Supply};
use foresail_series::Step;

use crate::replay::series;

fn settings(method: Method, model: Model) -> Settings {
    Settings { method, model, ..Settings::new(Step::from_secs(60), Duration::from_secs(120), 1, 1000) }
}

fn decide(replay: Replay) -> Decisions {
    replay.foresail(&[0.999]).unwrap().decisions.remove(0)
}

#[test]
fn lstm_divides_the_forecast_by_the_threshold_and_ignores_small_changes() {
    let demand = series(60, [700.0, 740.0, 1400.0, 350.0].into_iter().flat_map(|value| [Some(value); 50]));
    let settings = &settings(Method::Lstm, Model::LastValue);
    let replicas = decide(Replay::new(&demand, 10.0, settings)).replicas;
    assert_eq!([49, 99, 149, 199].map(|slot| replicas[slot]), [100, 100, 200, 50]);
}

#[test]
fn the_guard_keeps_what_a_published_policy_would_remove() {
    // A day's seasonal forecast knows nothing of the second day's higher demand.
    let demand = series(60, (0..1450).map(|slot| Some(if slot < 1440 { 70.0 } else { 300.0 })));
    let settings = &settings(Method::Lstm, Model::SeasonalNaive);
    let last = |guarded| decide(Replay { guarded, ..Replay::new(&demand, 10.0, settings) }).replicas[1443];
    assert_eq!((last(true), last(false)), (30, 10));
}

#[test]
fn both_reach_zero_when_the_demand_ends_and_stay_there() {
    let demand = series(
        60,
        (0..1000).map(|slot| Some(if slot < 600 { 50.0 + 20.0 * f64::from(slot / 9).sin() } else { 0.0 })),
    );
    for method in [Method::Prl, Method::Lstm] {
        let settings = &Settings { min: 0, ..settings(method, Model::LastValue) };
        assert_eq!(decide(Replay::new(&demand, 10.0, settings)).replicas[800..], [0; 200], "{method}");
    }
}

/// The mean count late in a steady demand of 20 replicas' worth, on a service that is slow with fewer than `enough`.
fn learned_count(enough: u32) -> f64 {
    let (settings, mut counts) = (&settings(Method::Prl, Model::LastValue), vec![20_u32; 3]);
    let mut signal = Signal::new(settings);
    for slot in 0..4000 {
        let ready = *counts[counts.len() - 3..].iter().min().unwrap();
        let slowness = Some(if ready < enough { 3.0 } else { 0.5 });
        let serving = Some(Serving { requested: counts[counts.len() - 1], ready, slowness });
        let advice =
            signal.step(slot, Reading::Demand(200.0), &[], Supply { capacity: 10.0, serving }, settings).1;
        counts.push(advice.grow_to);
        if slot == 3000 {
            signal = Signal::restore(&signal.save(), settings).unwrap();
        }
    }
    f64::from(counts[3003..].iter().sum::<u32>()) / 1000.0
}

#[test]
fn prl_learns_how_many_replicas_the_measured_response_time_needs() {
    let (quick, slow) = (learned_count(20), learned_count(36));
    assert!((20.0..28.0).contains(&quick) && (36.0..90.0).contains(&slow), "{quick} {slow}");
}

#[test]
fn prl_is_compared_with_auto_and_the_peers_and_keeps_its_objective() {
    let demand = &generate::drift();
    let settings = &Settings { step: demand.step(), ..settings(Method::Prl, Model::Autoregressive) };
    let replay = Replay { warm_up: 2016, ..Replay::new(demand, 100.0, settings) };
    let comparison = replay.compare(false).unwrap();
    let (prl, hpa) = (comparison.subject(), comparison.entry(Policy::Hpa));
    assert_eq!([0, 1].map(|row| comparison.entries[row].policy), [Policy::Prl, Policy::Auto]);
    assert!(
        prl.response.slow < 0.05 && prl.score.replica_hours < 1.5 * hpa.score.replica_hours,
        "{:?}",
        prl.score
    );
    assert_eq!(prl.replicas, decide(replay).replicas);
}

#[test]
fn a_fitted_model_is_acted_on_only_once_trained_and_until_it_drifts() {
    let wave = |slot: usize| {
        let period = if slot < 1500 { 9.0 } else { 5.0 };
        Some(100.0 + 12.0 * (slot as f64 / period).sin() + (slot as f64).powi(2).sin())
    };
    let (demand, settings) =
        (series(60, (0..2000).map(wave)), &settings(Method::Auto, Model::Autoregressive));
    let reasons = decide(Replay {
        upkeep: &Upkeep::FitOnce(1000),
        guarded: false,
        ..Replay::new(&demand, 10.0, settings)
    })
    .reasons;
    assert_eq!(
        [100, 900, 1400, 1999].map(|slot| reasons[slot]),
        ["ShortHistory", "Untrained", "Forecast", "Drifting"]
    );
}
