//! What the clouds do on their own: how many machines they offer, and at what price.

use std::f64::consts::TAU;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand_distr::{Exp1, StandardNormal};

use crate::{HOUR, Interruptions, Platform, Target};

const DAY: f64 = 24.0 * HOUR;
/// Generated weather repeats after so many interruptions, or so many days of prices.
const SPELLS: usize = 512;
const PRICE_DAYS: usize = 14;

/// A value that changes in steps, and repeats.
#[derive(Clone, Debug, PartialEq)]
pub struct Steps {
    /// Each value, from when it holds, and the integral up to then. The first is at zero.
    steps: Vec<(f64, f64, f64)>,
    period: f64,
}

impl Steps {
    pub fn constant(value: f64) -> Self {
        Self::new([(1.0, value)])
    }

    /// Each value, after how long it lasts. There must be one.
    pub fn new(spells: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let (mut steps, mut period, mut area) = (Vec::<(f64, f64, f64)>::new(), 0.0, 0.0);
        for (length, value) in spells {
            if steps.last().is_none_or(|last| last.1 != value) {
                steps.push((period, value, area));
            }
            (period, area) = (period + length, area + length * value);
        }
        Self { steps, period }
    }

    /// When the step numbered `index`, counted on through the repeats, begins, and its value.
    pub fn step(&self, index: usize) -> Option<(f64, f64)> {
        let (from, value, _) = self.steps[index % self.steps.len()];
        (index == 0 || self.steps.len() > 1)
            .then(|| ((index / self.steps.len()) as f64 * self.period + from, value))
    }

    /// It has no end, unless the value is constant.
    pub fn changes(&self) -> impl Iterator<Item = (f64, f64)> {
        (0..).map_while(|index| self.step(index))
    }

    /// The number of the step that holds at `time`.
    pub fn index(&self, time: f64) -> usize {
        if self.steps.len() == 1 {
            return 0;
        }
        // Searching by the times that `step` gives keeps rounding from making the two disagree.
        let (mut low, mut high) = (0, ((time / self.period) as usize + 2) * self.steps.len());
        while high - low > 1 {
            let middle = low.midpoint(high);
            (low, high) = if self.step(middle).is_some_and(|step| step.0 <= time) {
                (middle, high)
            } else {
                (low, middle)
            };
        }
        low
    }

    pub fn at(&self, time: f64) -> f64 {
        self.steps[self.index(time) % self.steps.len()].1
    }

    /// From zero.
    pub fn integral(&self, time: f64) -> f64 {
        let within = |time: f64| {
            let (from, value, area) = self.steps[self.steps.partition_point(|step| step.0 <= time) - 1];
            area + value * (time - from)
        };
        time.div_euclid(self.period) * within(self.period) + within(time.rem_euclid(self.period))
    }

    pub fn lowest(&self) -> f64 {
        self.steps.iter().map(|step| step.1).fold(f64::INFINITY, f64::min)
    }
}

/// A record of how many spot machines could be had, and perhaps at what price.
#[derive(Clone, Debug, PartialEq)]
pub struct SpotTrace {
    /// Seconds between samples.
    pub gap: f64,
    /// One is above zero.
    pub machines: Vec<f64>,
    /// Empty, or one for each sample.
    pub prices: Vec<f64>,
}

impl SpotTrace {
    /// `values` from the sample `first` on, and round again.
    fn steps(&self, values: &[f64], first: usize, scale: impl Fn(f64) -> f64) -> Steps {
        Steps::new(values[first..].iter().chain(&values[..first]).map(|&value| (self.gap, scale(value))))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Prices {
    #[default]
    Fixed,
    /// The paper's: a daily cycle of a tenth either way, and on spot as much noise again, changing by the hour.
    Daily,
    /// A spot trace's, scaled so that their mean is the target's price.
    Recorded,
}

/// For each target.
#[derive(Clone, Debug, PartialEq)]
pub struct Weather {
    pub limits: Vec<Steps>,
    pub prices: Vec<Steps>,
}

impl Weather {
    pub fn calm(platform: &Platform) -> Self {
        let each =
            |value: fn(&Target) -> f64| platform.targets.iter().map(value).map(Steps::constant).collect();
        Self {
            limits: each(|target| target.max_machines as f64),
            prices: each(|target| target.price_per_hour),
        }
    }

    /// A trace starts at a random point, and its highest count stands for all of the target's machines.
    pub fn draw(
        platform: &Platform,
        traces: &[(usize, SpotTrace)],
        prices: Prices,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let mut weather = Self::calm(platform);
        for (index, target) in platform.targets.iter().enumerate() {
            let most = target.max_machines as f64;
            if let Some((_, trace)) = traces.iter().find(|(traced, _)| *traced == index) {
                let first = rng.random_range(0..trace.machines.len());
                let highest = trace.machines.iter().copied().fold(0.0, f64::max);
                weather.limits[index] =
                    trace.steps(&trace.machines, first, |count| (count / highest * most).ceil());
                if prices == Prices::Recorded && !trace.prices.is_empty() {
                    let scale =
                        target.price_per_hour * trace.prices.len() as f64 / trace.prices.iter().sum::<f64>();
                    weather.prices[index] = trace.steps(&trace.prices, first, |price| price * scale);
                }
            } else if let Some(interruptions) = target.interruptions {
                weather.limits[index] = markov(interruptions, most, rng);
            }
        }
        if prices == Prices::Daily {
            weather.prices = platform.targets.iter().map(|target| daily(target, rng)).collect();
        }
        weather
    }
}

fn markov(Interruptions { every, lasting }: Interruptions, machines: f64, rng: &mut ChaCha8Rng) -> Steps {
    let first = usize::from(rng.random_bool(lasting / (every + lasting)));
    let states = [(every, machines), (lasting, 0.0)].into_iter().cycle().skip(first).take(2 * SPELLS);
    Steps::new(states.map(|(mean, value)| (mean * rng.sample::<f64, _>(Exp1), value)))
}

fn daily(target: &Target, rng: &mut ChaCha8Rng) -> Steps {
    Steps::new((0..24 * PRICE_DAYS).map(|hour| {
        let noise = if target.spot { 0.1 * rng.sample::<f64, _>(StandardNormal) } else { 0.0 };
        (HOUR, target.price_per_hour * (1.0 + 0.1 * (TAU * hour as f64 * HOUR / DAY).sin()) * noise.exp())
    }))
}
