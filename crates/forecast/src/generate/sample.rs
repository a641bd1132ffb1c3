use std::f64::consts::TAU;

use foresail_series::{Series, Step};
use jiff::Timestamp;

use super::bursts::Pulse;
use super::dice::Dice;

const DAY: usize = 1440;
/// Monday, 5 January 2026.
const START: Timestamp = Timestamp::constant(1_767_571_200, 0);

/// Two generated weeks of a web shop's requests per second, by the minute: a daily curve, quieter
/// weekends, an hourly feed import, a morning newsletter, and a few surges that nothing announces.
pub fn sample() -> Series {
    let dice = &mut Dice::new(2026);
    let curve = |(minute, drift): (usize, f64)| {
        let phase = TAU * (minute % DAY) as f64 / DAY as f64;
        let daytime = (1.0 - (phase - 0.9).cos()) / 2.0 * (1.0 + 0.12 * (3.0 * phase).sin());
        (500.0 + 2400.0 * daytime * if minute / DAY % 7 >= 5 { 0.65 } else { 1.0 }) * (0.06 * drift).exp()
    };
    let mut load: Vec<f64> = dice.drift(14 * DAY, 180.0).into_iter().enumerate().map(curve).collect();

    let imports = (0..14 * 24).map(|hour| (hour * 60, 300.0, Pulse { rise: 1.0, hold: 4.0, decay: 1.0 }));
    let letters =
        (0..14).map(|day| (day * DAY + 8 * 60 + 30, 1100.0, Pulse { rise: 2.0, hold: 6.0, decay: 15.0 }));
    let surges: Vec<_> =
        (0..8).map(|_| (dice.index(14 * DAY), 700.0, Pulse { rise: 6.0, hold: 5.0, decay: 10.0 })).collect();
    for (start, height, pulse) in imports.chain(letters).chain(surges) {
        let size = height * dice.factor(0.15);
        pulse.over(&mut load, start as f64, |value, share| *value += size * share);
    }
    Series::new(
        START,
        Step::from_secs(60),
        load.into_iter().map(|value| Some((value * dice.factor(0.025)).round())),
    )
}
