use std::str::FromStr;
use std::time::Duration;

use anyhow::ensure;
use foresail_series::{Step, duration};

/// Over a week of minutes.
const MOST_STEPS: u32 = 50_000;

#[derive(Clone, Copy)]
pub enum Horizon {
    Steps(u32),
    Span(Duration),
}

impl FromStr for Horizon {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let span = || duration::parse(text).ok().map(Self::Span);
        text.parse()
            .ok()
            .map(Self::Steps)
            .or_else(span)
            .ok_or("give a number of steps, or a duration such as 30m")
    }
}

impl Horizon {
    pub fn steps(self, step: Step) -> anyhow::Result<u32> {
        let steps = match self {
            Self::Steps(steps) => steps,
            Self::Span(span) => step.covering(span),
        };
        ensure!(
            (1..=MOST_STEPS).contains(&steps),
            "--horizon must be from 1 to {MOST_STEPS} steps of {step}"
        );
        Ok(steps)
    }
}
