//! Load that arrives unannounced.

use super::dice::Dice;

/// The course of one burst, in steps: a ramp, a plateau and an exponential decay.
#[derive(Clone, Copy)]
pub struct Pulse {
    pub rise: f64,
    pub hold: f64,
    pub decay: f64,
}

impl Pulse {
    /// A pulse that lasts for about `longest` steps at most.
    pub fn random(dice: &mut Dice, longest: f64) -> Self {
        let mut phase = |sharp: f64, longest: f64| {
            dice.log_between(0.3, 1.0)
                * if dice.chance(sharp) { 1.0 } else { dice.log_between(1.0, longest.max(1.5)) }
        };
        Self {
            rise: phase(0.5, longest / 3.0),
            hold: 0.5 + phase(0.45, longest),
            decay: phase(0.35, longest / 2.0),
        }
    }

    pub fn stretched(self, factor: f64) -> Self {
        Self { hold: self.hold * factor, decay: self.decay * factor.sqrt(), ..self }
    }

    /// Gives `apply` each value that a pulse from `start` touches, and the pulse's height there.
    pub fn over(self, load: &mut [f64], start: f64, mut apply: impl FnMut(&mut f64, f64)) {
        let end = start + self.rise + self.hold + 6.0 * self.decay;
        for (slot, value) in load.iter_mut().enumerate().take(end as usize + 1).skip(start.ceil() as usize) {
            let age = slot as f64 - start;
            apply(
                value,
                (age / self.rise).min(1.0) * ((self.rise + self.hold - age) / self.decay).min(0.0).exp(),
            );
        }
    }
}

/// Adds one family of bursts. With no `unrest` they are the workload, rather than something on top of it.
pub fn add(dice: &mut Dice, load: &mut [f64], daily: &[f64], day: f64, unrest: Option<f64>) {
    let spacing =
        unrest.map_or(dice.log_between(8.0, 600.0), |unrest| dice.log_between(12.0, 4000.0) / unrest);
    let height = unrest.map_or(1.0, |unrest| unrest * dice.log_between(0.04, 4.0));
    let (variety, stretch) = (dice.pick(&[0.03, 0.2, 0.4, 0.6, 0.8, 1.1]), dice.between(0.0, 1.0));
    let pulse = Pulse::random(dice, (spacing / 4.0).min(120.0));
    let (by_day, with_load) = (dice.pick(&[0.0, 1.0, 2.0, 4.0]), dice.pick(&[0.0, 0.5, 1.0]));
    let (clustering, rest) =
        (dice.pick(&[0.0, 0.0, 0.0, 0.3, 0.6]), dice.pick(&[0.0, 0.0, 0.0, 0.3, 0.7]) * spacing);
    let (moodiness, memory) = (dice.pick(&[0.0, 0.7, 1.5]), dice.log_between(30.0, 3000.0));
    let (moods, texture) = (dice.drift(load.len(), memory), dice.pick(&[0.0, 0.0, 0.1, 0.35]));

    // Some bursts can begin only on the clock, and most times do not.
    let tick = ((day / 24.0 * dice.pick(&[0.25, 0.5, 1.0, 1.0])) as usize).max(1);
    let (tick, window) = if dice.chance(0.2) { (tick, dice.pick(&[1, 1, 3, 8]).min(tick)) } else { (1, 1) };

    let (mut excitement, mut last) = (0.0, f64::MIN);
    let cooling = 1.0 / dice.log_between(3.0, 60.0);
    for slot in 0..load.len() {
        let rate = daily[slot].powf(by_day).min(4.0) * (moodiness * moods[slot]).exp() / (spacing - rest);
        let rate = if slot % tick < window { rate * tick as f64 / window as f64 } else { 0.0 };
        excitement *= 1.0 - cooling;
        if slot as f64 - last < rest || !dice.chance(rate + excitement.min(0.3)) {
            continue;
        }
        (excitement, last) = (excitement + clustering * cooling, slot as f64);
        let size = height * dice.factor(variety) * daily[slot].powf(with_load);
        let (start, pulse) = (slot as f64 + dice.between(0.0, 1.0), pulse.stretched(dice.factor(stretch)));
        pulse.over(load, start, |value, share| *value += size * share * dice.factor(texture));
    }
}
