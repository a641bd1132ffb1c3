//! What every model must do, and what the default must find.

use std::f64::consts::TAU;

use foresail_forecast::backtest::{Backtest, follow};
use foresail_forecast::fitted::Upkeep;
use foresail_forecast::{Forecaster, Model, Quantiles, Scores, generate};
use foresail_series::{Series, Step};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const MINUTES: Step = Step::from_secs(60);

fn series(step: Step, length: usize, value: impl Fn(usize) -> Option<f64>) -> Series {
    Series::new(Timestamp::UNIX_EPOCH, step, (0..length).map(value))
}

/// Within 5% of one, with no short cycle.
fn ripple(slot: usize) -> f64 {
    1.0 + 0.05 * (slot as f64).powi(2).sin()
}

/// The default's, and the last value's error.
fn scores(series: &Series, from: usize) -> (Scores, f64) {
    let score =
        |model| Backtest::run(model, &Upkeep::DEFAULT, series, 5).unwrap().score(series, from).unwrap();
    (score(Model::Auto), score(Model::LastValue).mae)
}

fn fitted(model: Model, series: &Series, horizon: u32) -> Box<dyn Forecaster> {
    follow(model, &Upkeep::DEFAULT, series, horizon, |_, _| {}).unwrap().0
}

#[test]
fn saved_state_carries_on_exactly_and_rows_out_of_order_are_ignored() {
    let history = series(MINUTES, 500, |slot| Some(100.0 * ripple(slot)));
    for model in [Model::Auto, Model::TeTcn, Model::Autoregressive, Model::SeasonalNaive, Model::LastValue] {
        assert_eq!(model.start(MINUTES).predict(&[1]), None);
        let mut original = fitted(model, &history, 5);
        let mut restored = model.restore(&original.save()).unwrap();
        if let Some(weights) = original.trainee().and_then(|trainee| trainee.weights()) {
            restored.trainee_mut().unwrap().adopt(weights.clone()).unwrap();
        }
        for (slot, value) in [(499, 7.0), (3, 7.0), (500, f64::NAN), (500, -1.0)] {
            restored.observe(slot, &[value]);
        }
        for slot in 500..600 {
            original.observe(slot, &[120.0]);
            restored.observe(slot, &[120.0]);
        }
        assert_eq!(original.predict(&[1, 5, 900]), restored.predict(&[1, 5, 900]));
        assert!(model.restore(&original.save()[..100]).is_err());
    }
}

#[test]
fn the_units_of_the_demand_do_not_matter() {
    let mae = |unit: f64| scores(&series(MINUTES, 2000, |slot| Some(unit * ripple(slot))), 500).0.mae / unit;
    assert!([1e-6, 1e15].iter().all(|&unit| (mae(unit) / mae(1.0) - 1.0).abs() < 0.02));
}

#[test]
fn quantiles_are_calibrated_and_beat_the_last_value() {
    let (scores, last_value) = scores(&generate::sample(), 1440);
    let [p50, p90, p99] = scores.coverage;
    assert!(
        (0.47..0.53).contains(&p50) && (0.88..0.92).contains(&p90) && (0.985..0.995).contains(&p99),
        "{scores:?}"
    );
    assert!(scores.mae < 0.6 * last_value, "{scores:?}");
}

#[test]
fn cycles_of_any_length_are_found_and_used() {
    // Seven minutes, an hour, an odd 101 minutes, a day, 31 hours, and a week.
    for (step, period) in [(60, 7), (60, 60), (60, 101), (300, 288), (60, 1860), (3600, 168)] {
        let (step, length) = (Step::from_secs(step), (period * 8).max(1000));
        let bursts = series(step, length, |slot| {
            Some(ripple(slot) * if slot % period <= period / 30 { 300.0 } else { 100.0 })
        });
        let forecaster = fitted(Model::Auto, &bursts, 5);
        let found = forecaster.cycles()[0].period.as_secs_f64();
        assert!(
            (found / step.times(period as u64).as_secs_f64() - 1.0).abs() < 0.01,
            "{found} s for {period} steps"
        );
        let next = (period - length % period) % period + 1;
        let [burst, lull] = forecaster.predict(&[next as u32, (next + period / 2) as u32]).unwrap()[..]
        else {
            panic!()
        };
        assert!(
            burst.median() > 170.0 && burst.at(0.99) > 285.0 && lull.at(0.9) < 130.0,
            "{period}: {burst:?} {lull:?}"
        );
    }
}

#[test]
fn a_cycle_keeps_its_phase_across_gaps() {
    let wave = |slot: usize| ripple(slot) * (100.0 + 80.0 * (TAU * slot as f64 / 45.0).sin());
    let gappy =
        series(MINUTES, 4000, |slot| (slot % 13 != 0 && !(2000..2317).contains(&slot)).then(|| wave(slot)));
    let (scores, last_value) = scores(&gappy, 2317);
    assert!(scores.mae < 0.2 * last_value, "{scores:?}");
}

#[test]
fn a_level_shift_is_followed_within_minutes() {
    let shifted = series(MINUTES, 3015, |slot| Some(ripple(slot) * if slot < 3000 { 100.0 } else { 400.0 }));
    let median = fitted(Model::Auto, &shifted, 5).predict(&[5]).unwrap()[0].median();
    assert!((360.0..440.0).contains(&median), "{median}");
}

#[test]
fn sparse_bursts_raise_the_tail_and_not_the_median() {
    let sparse =
        series(MINUTES, 6000, |slot| Some(if ripple(slot) > 1.0499 && slot < 5980 { 50.0 } else { 0.0 }));
    let forecast = fitted(Model::Auto, &sparse, 5).predict(&[5]).unwrap()[0];
    assert!(forecast.median() < 1.0 && forecast.at(0.999) > 35.0, "{forecast:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_stream_gives_finite_ordered_quantiles(
        rows in prop::collection::vec((prop::sample::select(vec![1, 1, 1, 2, 9000, 1 << 33]), -30..26_i32), 1..300),
        step in prop::sample::select(vec![1, 15, 60, 3600, 604_800]),
    ) {
        for model in Model::ALL {
            let (mut forecaster, mut slot) = (model.start(Step::from_secs(step)), 0);
            forecaster.observe(slot, &[0.0]);
            for (gap, exponent) in &rows {
                slot += gap;
                forecaster.observe(slot, &[if *exponent < -20 { 0.0 } else { 10_f64.powi(*exponent) }]);
                for forecast in forecaster.predict(&[1, 7, u32::MAX]).unwrap() {
                    let values = Quantiles::LEVELS.map(|level| forecast.at(level));
                    prop_assert!(values.iter().all(|value| value.is_finite()) && values[0] <= values[11] * 1.001, "{values:?}");
                }
            }
        }
    }
}
