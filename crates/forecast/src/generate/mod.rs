//! Generated workloads: what the shared network is fitted on, and the built-in samples.
//!
//! [`workload`] draws from a broad family on purpose. The network learns to tell from a history which
//! kind of workload it is looking at, so every kind that is missing here is one it meets unprepared.

mod bursts;
mod dice;
mod rhythms;
mod sample;

use foresail_series::duration::DAY;
use foresail_series::stats::quantile;
use foresail_series::{Series, Step};
use jiff::Timestamp;

use self::dice::Dice;
pub use self::sample::{burst_jitter, drift, sample};

/// One random workload. The same seed always gives the same series.
pub fn workload(seed: u64) -> Series {
    let dice = &mut Dice::new(seed);
    let step =
        Step::from_secs(dice.pick(&[5, 15, 15, 30, 60, 60, 60, 60, 60, 60, 60, 60, 300, 300, 300, 3600]));
    let day = step.per(DAY);
    if dice.chance(0.12) {
        return Series::new(Timestamp::UNIX_EPOCH, step, scripted(dice, step).into_iter().map(Some));
    }
    let length = ((day * dice.log_between(4.0, 30.0)) as usize).clamp(1500, 30_000);

    let daily = rhythms::daily(dice, length, day);
    let mut load = daily.clone();
    // Large services are far more regular than small ones: everything random about them is smaller.
    let unrest = dice.pick(&[0.15, 0.35, 1.0, 1.0]);
    if dice.chance(0.4) {
        rhythms::add_detail(dice, &mut load, day);
    }
    wander(dice, &mut load, unrest);
    if dice.chance(0.45) {
        rhythms::add_timetable(dice, &mut load, day);
    }
    for chance in [0.45, 0.15] {
        if dice.chance(chance) {
            rhythms::add_cycle(dice, &mut load, step, unrest);
        }
    }
    if dice.chance(0.18 * unrest) {
        let idle = dice.pick(&[0.0, 0.0, 0.01, 0.05]);
        load.iter_mut().for_each(|value| *value *= idle);
        bursts::add(dice, &mut load, &daily, day, None);
    }
    for chance in [0.75, 0.35] {
        if dice.chance(chance * unrest.sqrt()) {
            bursts::add(dice, &mut load, &daily, day, Some(unrest));
        }
    }
    shift_levels(dice, &mut load);
    if dice.chance(0.15 * unrest) {
        switch_off_and_on(dice, &mut load);
    }
    if dice.chance(0.18) {
        saturate(dice, &mut load);
    }
    measure(dice, &mut load, unrest);
    Series::new(Timestamp::UNIX_EPOCH, step, with_gaps(dice, load))
}

/// The first hours of a load test or a machine-driven service: level, stepped or exactly repeating.
fn scripted(dice: &mut Dice, step: Step) -> Vec<f64> {
    let length = dice.log_between(200.0, 2500.0) as usize;
    let mut load = vec![1.0; length];
    match dice.index(4) {
        0 => shift_levels(dice, &mut load),
        1 => rhythms::add_cycle(dice, &mut load, step, 0.0),
        _ => {
            let (period, kinds) =
                (dice.log_between(6.0, length as f64 / 2.0).round() as usize, dice.pick(&[2, 2, 3, 6]));
            let mut stages: Vec<_> = (0..kinds)
                .map(|_| (dice.index(period), dice.pick(&[0.0, 1.0, 1.0, 1.0, 1.0]) * dice.factor(1.2)))
                .collect();
            stages.sort_by_key(|&(start, _)| start);
            let stage = |slot: usize| {
                stages.iter().rfind(|(start, _)| *start <= slot % period).unwrap_or(&stages[kinds - 1]).1
            };
            load = (0..length).map(stage).collect();
            smooth(&mut load, dice.pick(&[1.0, 1.0, 2.0, 4.0]));
        }
    }
    if dice.chance(0.75) {
        let unrest = dice.pick(&[0.1, 0.4]);
        measure(dice, &mut load, unrest);
    }
    load
}

/// Slow, random drift at a few time scales, some of it smooth.
fn wander(dice: &mut Dice, load: &mut [f64], unrest: f64) {
    for (shortest, longest, chance) in [(2.0, 20.0, 0.5), (15.0, 200.0, 0.7), (200.0, 5000.0, 0.8)] {
        if dice.chance(chance) {
            let (memory, size) = (dice.log_between(shortest, longest), unrest * dice.log_between(0.015, 0.5));
            let mut drift = dice.drift(load.len(), memory);
            if dice.chance(0.5) {
                smooth(&mut drift, dice.log_between(1.5, memory.min(40.0)));
            }
            load.iter_mut().zip(drift).for_each(|(value, drift)| *value *= (size * drift).exp());
        }
    }
}

/// Releases, migrations and outages.
fn shift_levels(dice: &mut Dice, load: &mut [f64]) {
    let size = dice.log_between(0.05, 1.0);
    for _ in 0..dice.pick(&[0, 0, 0, 1, 1, 2, 4, 10]) {
        let (start, factor) = (dice.index(load.len()), (size * dice.normal()).exp());
        let length = dice.log_between(100.0, 50_000.0) as usize;
        load[start..].iter_mut().take(length).for_each(|value| *value *= factor);
    }
    for _ in 0..dice.pick(&[0, 0, 0, 1, 2, 8]) {
        let (start, left) = (dice.index(load.len()), dice.pick(&[0.0, 0.1, 0.5]));
        let length = dice.log_between(1.0, 100.0) as usize;
        load[start..].iter_mut().take(length).for_each(|value| *value *= left);
    }
}

/// Campaigns and batch runs, with little or nothing between them.
fn switch_off_and_on(dice: &mut Dice, load: &mut [f64]) {
    let (on, off) = (dice.log_between(10.0, 1500.0), dice.log_between(30.0, 4000.0));
    let (idle, variety) = (dice.pick(&[0.0, 0.0, 0.02, 0.2]), dice.pick(&[0.0, 0.4, 0.9]));
    let (mut running, mut left, mut factor) = (dice.chance(0.5), 0.0, 1.0);
    for value in load {
        if left < 1.0 {
            running = !running;
            left = dice.factor(1.0) * if running { on } else { off };
            factor = if running { dice.factor(variety) } else { idle };
        }
        *value *= factor;
        left -= 1.0;
    }
}

/// A rate limit or a full pool, reached softly or sharply.
fn saturate(dice: &mut Dice, load: &mut [f64]) {
    let ceiling = quantile(&mut load.to_vec(), dice.between(0.3, 0.99)).unwrap_or(1.0).max(0.1);
    let sharpness = dice.pick(&[2.0, 5.0, 20.0]);
    load.iter_mut()
        .for_each(|value| *value /= (1.0 + (*value / ceiling).powf(sharpness)).powf(sharpness.recip()));
}

/// Turns a true rate into what a monitoring system records: noisy, counted, or averaged over a window.
fn measure(dice: &mut Dice, load: &mut [f64], unrest: f64) {
    if dice.chance(0.35 * unrest) {
        let (events, clumping) =
            (dice.log_between(0.5, 3000.0), dice.pick(&[0.0, 0.1, 0.3]) * dice.between(0.0, 1.5));
        load.iter_mut().for_each(|value| {
            let rate = *value * events * (clumping * dice.normal()).exp();
            *value = dice.poisson(rate);
        });
    } else if dice.chance(0.96) {
        let (size, growth) = (unrest * dice.log_between(0.005, 0.25), dice.between(0.5, 1.0));
        let (moodiness, memory) = (dice.between(0.0, 0.6), dice.log_between(10.0, 1000.0));
        let (moods, freedom) = (dice.drift(load.len(), memory), dice.pick(&[3.0, 5.0, 8.0, 30.0, 30.0]));
        for (value, mood) in load.iter_mut().zip(moods) {
            let relative = size * (moodiness * mood).exp() * value.max(0.02).powf(growth - 1.0);
            *value *= (relative.min(0.6) * dice.student(freedom)).clamp(-3.0, 2.0).exp();
        }
    }
    if dice.chance(0.3) {
        let window = dice.pick(&[2, 2, 3, 4, 5]);
        for end in (window..load.len()).rev() {
            load[end] = load[end + 1 - window..=end].iter().sum::<f64>() / window as f64;
        }
    }
}

fn with_gaps(dice: &mut Dice, load: Vec<f64>) -> Vec<Option<f64>> {
    let mut values: Vec<_> = load.into_iter().map(Some).collect();
    for _ in 0..dice.pick(&[0, 0, 0, 0, 2, 10, 60]) {
        let (start, longest) = (dice.index(values.len()), dice.pick(&[3.0, 3.0, 30.0, 600.0]));
        values[start..]
            .iter_mut()
            .take(dice.log_between(1.0, longest) as usize)
            .for_each(|value| *value = None);
    }
    values
}

fn smooth(values: &mut [f64], memory: f64) {
    for index in 1..values.len() {
        values[index] = values[index - 1] + (values[index] - values[index - 1]) / memory;
    }
}
