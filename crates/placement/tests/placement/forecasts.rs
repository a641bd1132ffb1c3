use foresail_forecast::Model;
use foresail_forecast::fitted::{Coach, Upkeep};
use foresail_placement::{Forecasting, NodeForecast, Reading};

#[test]
fn a_repeating_overload_is_foreseen_and_a_silent_node_has_no_load() {
    let (settings, busy) = (&Forecasting::DEFAULT, |minute: i64| minute % 60 >= 45);
    let mut forecast = NodeForecast::new(settings);
    let mut step = |minute| {
        let cpu = Some(if busy(minute) { 0.98 } else { 0.3 });
        forecast.step(minute, Reading { rtt: Some(20.0), cpu, memory: Some(0.4), network: None }, settings)
    };
    let outlooks: Vec<_> = (0..600).map(&mut step).collect();
    assert_eq!([570, 582, 590].map(|minute| outlooks[minute].overloaded), [false, true, true]);
    let silent = forecast.step(610, Reading::default(), settings);
    assert!(
        silent.load.is_none() && !silent.overloaded && (silent.rtt.unwrap() - 20.0).abs() < 1.0,
        "{silent:?}"
    );
}

#[test]
fn the_lstm_reads_the_traffic_that_foretells_the_rtt() {
    let settings = &Forecasting { model: Model::Lstm, ..Forecasting::DEFAULT };
    let traffic = |minute: i64| f64::from(((minute / 12 + 3).pow(3) % 101 % 2) as u8);
    let rtt = |minute: i64| 20.0 + 60.0 * traffic(minute - 5);
    let (mut forecast, upkeep) = (NodeForecast::new(settings), Upkeep::FitOnce(900));
    let (mut coach, mut misses) = (Coach::new(Model::Lstm, &upkeep), [0.0; 2]);
    for minute in 0..1200 {
        coach.attend(minute, forecast.forecasters().into_iter().next().unwrap());
        let reading = Reading {
            rtt: Some(rtt(minute)),
            cpu: Some(0.5),
            memory: Some(0.5),
            network: Some(1.0 + traffic(minute)),
        };
        let foreseen = forecast.step(minute, reading, settings).rtt.unwrap();
        if minute > 900 {
            misses = [
                misses[0] + (foreseen - rtt(minute + 5)).abs(),
                misses[1] + (rtt(minute) - rtt(minute + 5)).abs(),
            ];
        }
    }
    assert!(misses[0] < misses[1] / 2.0, "{misses:?}");
}
