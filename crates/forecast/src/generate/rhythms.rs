//! Load that repeats.

use std::f64::consts::TAU;

use foresail_series::Step;
use foresail_series::duration::DAY;

use super::bursts::Pulse;
use super::dice::Dice;

/// A daily curve near one, with weekends, and days that differ in size and timing.
pub fn daily(dice: &mut Dice, length: usize, day: f64) -> Vec<f64> {
    let size = if dice.chance(0.15) { 0.0 } else { dice.log_between(0.08, 1.3) };
    let falloff = dice.between(1.0, 2.2);
    let harmonic = |order: i32| {
        (f64::from(order), dice.normal() / f64::from(order).powf(falloff), dice.between(0.0, TAU))
    };
    let harmonics: Vec<_> = (1..=16).map(harmonic).collect();
    let (flattening, weekend) =
        (dice.pick(&[0.0, 0.0, 1.0]), if dice.chance(0.5) { dice.between(0.3, 1.1) } else { 1.0 });
    let shape = |phase: f64| {
        let wave: f64 =
            harmonics.iter().map(|(order, size, shift)| size * (TAU * order * phase + shift).sin()).sum();
        (size * (wave - flattening * 0.8 * wave.max(0.0))).clamp(-5.0, 2.0).exp()
    };
    let curve: Vec<f64> = (0..=1440).map(|minute| shape(f64::from(minute) / 1440.0)).collect();
    let night = curve.iter().copied().fold(f64::MAX, f64::min);
    let dawn = curve.iter().position(|&value| value == night).unwrap_or(0) as f64 / 1440.0;

    let (lateness, start) = (dice.log_between(0.0005, 0.03), dice.between(0.0, 7.0));
    let mut delays = dice.drift(length, day / 2.0);
    super::smooth(&mut delays, (day / 24.0).max(1.0));
    let value = |(slot, delay): (usize, f64)| {
        let days = start + slot as f64 / day + lateness * delay;
        let minute = (days + dawn).rem_euclid(1.0) * 1439.999;
        let (before, after) = (curve[minute as usize], curve[minute as usize + 1]);
        let above_night = before + (after - before) * minute.fract() - night;
        night + above_night * if days.rem_euclid(7.0) >= 5.0 { weekend } else { 1.0 }
    };
    delays.into_iter().enumerate().map(value).collect()
}

/// Fine detail that comes back each day, and changes slowly.
pub fn add_detail(dice: &mut Dice, load: &mut [f64], day: f64) {
    let (memory, size) = (dice.log_between(3.0, 150.0), dice.log_between(0.02, 0.5));
    let (kept, smoothing) = (dice.pick(&[1.0, 0.98, 0.9_f64]), dice.log_between(1.0, memory.min(15.0)));
    let mut detail = dice.drift(load.len(), memory);
    for slot in day as usize..load.len() {
        detail[slot] = kept * detail[slot - day as usize] + (1.0 - kept * kept).sqrt() * detail[slot];
    }
    super::smooth(&mut detail, smoothing);
    load.iter_mut().zip(detail).for_each(|(value, detail)| *value *= (size * detail).exp());
}

/// Things that happen at set times of day or week: batch jobs, openings, broadcasts.
pub fn add_timetable(dice: &mut Dice, load: &mut [f64], day: f64) {
    let (typical, jitter) = (dice.log_between(0.04, 1.5), dice.pick(&[0.0, 0.0, 0.0, 0.0, 0.5, 2.0, 8.0]));
    for _ in 0..dice.pick(&[1, 2, 3, 6, 12, 24]) {
        let period = day * dice.pick(&[1.0, 1.0, 1.0, 1.0, 1.0, 7.0]);
        let (pulse, height) = (
            Pulse::random(dice, day / 12.0),
            typical * dice.factor(0.7) * dice.pick(&[1.0, 1.0, 1.0, 1.0, -0.5]),
        );
        repeat(dice, load, period, pulse, height, jitter);
    }
}

/// A cycle of any length: a wave, a train of pulses, or an arbitrary pattern.
pub fn add_cycle(dice: &mut Dice, load: &mut [f64], step: Step, unrest: f64) {
    let minutes =
        dice.pick(&[1.0, 2.0, 5.0, 5.0, 10.0, 15.0, 20.0, 30.0, 60.0, 60.0, 60.0, 60.0, 120.0, 360.0]);
    let on_the_clock = 60.0 * minutes / step.seconds() as f64;
    let period = match dice.index(9) {
        0..5 if on_the_clock >= 2.0 => on_the_clock,
        0..7 => dice.log_between(3.0, 400.0).round(),
        7 => dice.log_between(5.0, 3000.0),
        _ => (load.len() as f64 / dice.between(3.0, 20.0)).round(),
    };
    let height = dice.log_between(0.03, 6.0);
    if dice.chance(0.55) {
        let (pulse, jitter) =
            (Pulse::random(dice, (period / 2.0).min(300.0)), dice.pick(&[0.0, 0.0, 0.0, 0.3, 1.0]));
        return repeat(dice, load, period, pulse, height, jitter);
    }
    let corners: Vec<f64> =
        (0..dice.pick(&[2, 2, 3, 5, 12, 30])).map(|_| dice.between(0.0, 1.0).powi(2)).collect();
    let (stepped, memory) = (dice.chance(0.3), period * dice.log_between(1.0, 30.0));
    let (unsteadiness, swells) = (unrest * dice.pick(&[0.0, 0.1, 0.3, 0.7]), dice.drift(load.len(), memory));
    // The size of a short cycle often depends on the time of day.
    let (by_day, dawn) = (dice.pick(&[0.0, 0.0, 0.5, 1.0]), dice.between(0.0, TAU));
    for (slot, (value, swell)) in load.iter_mut().zip(swells).enumerate() {
        let position = (slot as f64 / period).fract() * corners.len() as f64;
        let (from, to) = (corners[position as usize], corners[(position as usize + 1) % corners.len()]);
        let eased = if stepped { 0.0 } else { (1.0 - (position.fract() * TAU / 2.0).cos()) / 2.0 };
        let daytime = 1.0 + by_day * (TAU * slot as f64 / step.per(DAY) + dawn).sin();
        *value *= 1.0 + height * daytime * (unsteadiness * swell).exp() * (from + (to - from) * eased);
    }
}

fn repeat(dice: &mut Dice, load: &mut [f64], period: f64, pulse: Pulse, height: f64, jitter: f64) {
    let (variety, turnout) = (dice.pick(&[0.0, 0.05, 0.15, 0.3, 0.6]), dice.pick(&[1.0, 1.0, 1.0, 0.9, 0.6]));
    let (stretch, with_load) = (dice.pick(&[0.0, 0.0, 0.1, 0.4]), dice.pick(&[0.0, 1.0, 1.0]));
    // Schedules are added and withdrawn.
    let mut bound =
        |otherwise: usize| if dice.chance(0.12) { dice.index(load.len()) } else { otherwise } as f64;
    let (first, last) = (bound(0), bound(load.len()));
    let mut start = first + dice.between(0.0, period);
    while start < last {
        if dice.chance(turnout) {
            let (size, pulse) = (height * dice.factor(variety), pulse.stretched(dice.factor(stretch)));
            let start = (start + jitter * dice.normal()).max(0.0);
            pulse.over(load, start, |value, share| {
                *value = (*value + size * share * (1.0 + with_load * (*value - 1.0))).max(0.2 * *value)
            });
        }
        start += period;
    }
}
