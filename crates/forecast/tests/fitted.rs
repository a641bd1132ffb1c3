//! The models that are fitted to a workload: what they learn, and what keeps bad weights out.

use std::ops::ControlFlow;
use std::sync::Arc;

use foresail_forecast::backtest::{Backtest, follow};
use foresail_forecast::fitted::{BadModel, CannotFit, Lesson, Occasion, Upkeep, Verdict, Weights};
use foresail_forecast::{Model, Rated, generate};
use foresail_series::duration::DAY;
use foresail_series::{Series, Step};
use jiff::Timestamp;

fn series(length: usize, value: impl Fn(f64) -> f64) -> Series {
    Series::new(Timestamp::UNIX_EPOCH, Step::from_secs(60), (0..length).map(|slot| Some(value(slot as f64))))
}

fn noise(time: f64) -> f64 {
    (time * time).sin()
}

fn wave(length: usize, period: f64) -> Series {
    series(length, |time| 100.0 + 40.0 * (time / period).sin() + 2.0 * noise(time))
}

fn study(lesson: &Lesson) -> Result<Verdict, CannotFit> {
    lesson.run(|_| ControlFlow::Continue(()))
}

fn trained(model: Model, series: &Series) -> Result<Verdict, CannotFit> {
    study(&Lesson::new(model, series, 5)?)
}

#[test]
fn each_model_learns_a_wave_and_has_calibrated_quantiles() {
    let models: Vec<_> = [Model::LastValue]
        .into_iter()
        .chain(Model::ALL.into_iter().filter(|model| model.is_fitted()))
        .collect();
    let series = &wave(2400, 3.0);
    let backtests = Backtest::run_all(&models, &Upkeep::FitOnce(320), series, 5, || {}).unwrap();
    let rated = Rated::all(backtests, series, 600).unwrap();
    for Rated { backtest, scores, against_first } in &rated[1..] {
        let ([p50, p90, p99], test) = (scores.coverage, against_first.unwrap());
        assert!(
            scores.mae < 0.15 * rated[0].scores.mae && test.statistic < 0.0 && test.p_value < 1e-6,
            "{}: {scores:?}",
            backtest.model
        );
        assert!(
            (0.4..0.6).contains(&p50) && (0.86..0.96).contains(&p90) && p99 > 0.975,
            "{}: {scores:?}",
            backtest.model
        );
    }
}

#[test]
fn a_further_column_that_leads_the_demand_is_used() {
    let (demand, leading) =
        (series(1500, |time| 9.0 + noise(time)), series(1500, |time| 2.0 + noise(time + 6.0)));
    let loss = |series: &Series| trained(Model::Autoregressive, series).unwrap().loss;
    assert!(loss(&demand.clone().with_input(&leading)) < 0.5 * loss(&demand));
}

#[test]
fn results_depend_on_neither_the_number_of_threads_nor_later_rows() {
    let run = |threads, length| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let models = [Model::TeTcn, Model::FeedForward];
        let backtests =
            pool.install(|| Backtest::run_all(&models, &Upkeep::DEFAULT, &wave(length, 7.0), 5, || {}));
        backtests.unwrap().iter().map(|backtest| backtest.predictions[..950].to_vec()).collect::<Vec<_>>()
    };
    assert!(run(1, 950) == run(3, 1400));
}

#[test]
fn retraining_mends_a_month_of_drift() {
    let month = &generate::drift();
    let run = |upkeep| {
        let backtest = Backtest::run(Model::Autoregressive, &upkeep, month, 5).unwrap();
        (backtest.score(month, 2016).unwrap().mae, backtest.fits.unwrap().drifting_steps)
    };
    let (frozen, never_on_schedule) = (run(Upkeep::FitOnce(2016)), run(Upkeep::Retrain(365 * DAY)));
    assert!(
        never_on_schedule.0 < 0.5 * frozen.0 && never_on_schedule.1 < frozen.1 / 10,
        "{never_on_schedule:?} {frozen:?}"
    );
}

#[test]
fn a_lesson_falls_due_on_schedule_and_a_worse_one_changes_nothing() {
    let series = &wave(2500, 7.0);
    let mut forecaster = follow(Model::FeedForward, &Upkeep::FitOnce(1000), series, 5, |_, _| {}).unwrap().0;
    let trainee = forecaster.trainee_mut().unwrap();
    assert_eq!([2 * DAY, DAY].map(|every| trainee.due(every)), [None, Some(Occasion::Schedule)]);
    let (before, mut lesson) = (trainee.weights().unwrap().clone(), trainee.lesson());
    assert_eq!(trainee.due(DAY), None);

    lesson.rate = 1e6;
    assert_eq!(study(&lesson).err(), Some(CannotFit::Diverged(1e6)));
    let mut hasty = Lesson::new(Model::FeedForward, series, 20).unwrap();
    hasty.set_incumbent(before.clone()).unwrap();
    let verdict = hasty.run(|_| ControlFlow::Break(())).unwrap();
    assert!(!trainee.conclude(&verdict) && Arc::ptr_eq(trainee.weights().unwrap(), &before));
}

#[test]
fn what_cannot_be_learned_from_is_named() {
    assert_eq!(
        trained(Model::Lstm, &wave(100, 7.0)).err(),
        Some(CannotFit::TooShort { have: 100, need: 304 })
    );
    assert_eq!(trained(Model::Lstm, &series(900, |_| 5.0)).err(), Some(CannotFit::Constant));
    assert_eq!(trained(Model::Auto, &wave(900, 7.0)).err(), Some(CannotFit::NoWeights(Model::Auto)));
}

#[test]
fn a_glitch_is_not_trained_on() {
    let glitched =
        series(
            3000,
            |time| if time == 900.0 { 1e9 } else { 100.0 + 40.0 * (time / 7.0).sin() + noise(time) },
        );
    let verdict = trained(Model::Autoregressive, &glitched).unwrap();
    assert!(verdict.loss < 0.05 * verdict.last_value_loss, "{}", verdict.loss);
}

#[test]
fn offered_weights_are_judged_on_the_workloads_own_newest_rows() {
    let mut forecaster =
        follow(Model::Autoregressive, &Upkeep::FitOnce(400), &wave(2000, 7.0), 5, |_, _| {}).unwrap().0;
    let trainee = forecaster.trainee_mut().unwrap();
    let taken = [2.0, 7.0].map(|period| {
        let offer = trained(Model::Autoregressive, &wave(9000, period)).unwrap().candidate;
        trainee.conclude(&study(&trainee.examination(offer).unwrap()).unwrap())
    });
    assert_eq!(taken, [false, true]);
}

#[test]
fn weights_for_another_model_or_step_are_refused() {
    let weights = trained(Model::Autoregressive, &wave(900, 7.0)).unwrap().candidate;
    for (model, step) in [(Model::FeedForward, 60), (Model::Autoregressive, 15)] {
        let mut forecaster = model.start(Step::from_secs(step));
        forecaster.observe(0, &[1.0]);
        let trainee = forecaster.trainee_mut().unwrap();
        assert!(
            matches!(trainee.adopt(weights.clone()), Err(BadModel::Misfit { .. }))
                && trainee.weights().is_none()
        );
    }
    assert!(matches!(
        Weights::from_file(include_bytes!("../weights/auto.safetensors")),
        Err(BadModel::Settings(_))
    ));
}

/// When this fails, the format has changed: give it a new version, and migrate this file.
#[test]
fn a_model_file_of_version_1_still_forecasts() {
    let (weights, series) =
        (Weights::from_file(include_bytes!("version-1.safetensors")).unwrap(), &wave(900, 7.0));
    let backtest = Backtest::run(Model::TeTcn, &Upkeep::Given(Arc::new(weights)), series, 5).unwrap();
    assert!(backtest.score(series, 300).unwrap().mae < 2.0);
}
