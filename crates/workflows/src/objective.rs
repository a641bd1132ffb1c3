use std::str::FromStr;

use serde::Serialize;

/// How much each aim counts. The weights add up to one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Objective {
    pub makespan: f64,
    pub cost: f64,
    pub energy: f64,
    pub deadlines: f64,
}

impl Objective {
    pub const NAMES: [&str; 4] = ["makespan", "cost", "energy", "deadlines"];
    pub const DEFAULT: Self = Self { makespan: 0.1, cost: 0.4, energy: 0.1, deadlines: 0.4 };

    /// In the order of [`Self::NAMES`]. One must be positive, and a negative one counts as zero.
    pub fn new(weights: [f64; 4]) -> Self {
        let weights = weights.map(|weight| weight.max(0.0));
        let [makespan, cost, energy, deadlines] = weights.map(|weight| weight / weights.iter().sum::<f64>());
        Self { makespan, cost, energy, deadlines }
    }

    pub fn weights(self) -> [f64; 4] {
        [self.makespan, self.cost, self.energy, self.deadlines]
    }

    pub fn weigh(self, measures: [f64; 4]) -> f64 {
        self.weights().iter().zip(measures).map(|(weight, measure)| weight * measure).sum()
    }
}

impl FromStr for Objective {
    type Err = String;

    /// Reads `cost=3,deadlines=1`. An aim that is not named counts for nothing.
    fn from_str(text: &str) -> Result<Self, String> {
        let mut weights = [0.0; 4];
        for part in text.split(',') {
            let read = part.split_once('=').and_then(|(name, weight)| {
                let aim = Self::NAMES.iter().position(|known| known.eq_ignore_ascii_case(name.trim()))?;
                Some((aim, weight.trim().parse().ok().filter(|weight| (0.0..=1e9).contains(weight))?))
            });
            let (aim, weight) = read.ok_or_else(|| {
                format!(
                    "{part:?} is not AIM=WEIGHT, with a weight of 0 or more and one of {}",
                    Self::NAMES.join(", ")
                )
            })?;
            weights[aim] = weight;
        }
        if weights == [0.0; 4] {
            Err("one weight must be above zero".to_owned())
        } else {
            Ok(Self::new(weights))
        }
    }
}
