use std::f64::consts::TAU;
use std::ops::Range;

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

/// Two generated days of the load in the PRL paper, in active users at 30 s steps. In each round ten users
/// come for five minutes, thirty more burst in from the third to the ninth, and ten jitter from the tenth to
/// the sixteenth. A pause of random length follows, so that no clock foretells the next round.
pub fn burst_jitter() -> Series {
    let (dice, mut load) = (&mut Dice::new(2379), Vec::new());
    while load.len() < 4 * DAY {
        for step in 0..32 + dice.index(24) {
            let during = |minutes: Range<usize>| f64::from(minutes.contains(&(step / 2)));
            let users = 10.0 * during(0..5) + 30.0 * during(3..9) + dice.between(0.0, 10.0) * during(10..16);
            load.push(Some((100.0 * (2.0 + users) * dice.factor(0.03)).round() / 100.0));
        }
    }
    Series::new(START, Step::from_secs(30), load.into_iter().take(4 * DAY))
}

/// A generated month at five-minute steps. After a steady first week the demand doubles, its daily peak moves
/// by six hours, and a batch job every 95 minutes gives way to a stronger one every 55.
pub fn drift() -> Series {
    let (dice, day) = (&mut Dice::new(2027), DAY as f64 / 5.0);
    let value = |(slot, wander): (usize, f64)| {
        let (time, job) = (slot as f64, |period: usize| f64::from(slot % period < 3));
        let moved = ((time / day - 7.0) / 23.0).max(0.0);
        let daytime = (1.0 - (TAU * (time / day - 0.15 - moved / 4.0)).cos()) / 2.0;
        let switched = ((time / day - 12.0) / 4.0).clamp(0.0, 1.0);
        let jobs = 300.0 * (1.0 - switched) * job(19) + 600.0 * switched * job(11);
        let load = (1.0 + moved) * (600.0 + 1200.0 * daytime) * (0.04 * wander).exp() + jobs;
        Some((load * dice.factor(0.025)).round())
    };
    let wanders = Dice::new(2028).drift(30 * DAY / 5, 36.0);
    Series::new(START, Step::from_secs(300), wanders.into_iter().enumerate().map(value))
}
