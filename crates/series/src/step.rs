use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::duration;

/// A position on a regular time grid. Only differences between slots carry meaning.
pub type Slot = i64;

/// The spacing of a time grid, in whole seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Step(NonZeroU32);

impl Step {
    /// At least one second.
    pub const fn from_secs(seconds: u32) -> Self {
        match NonZeroU32::new(seconds) {
            Some(seconds) => Self(seconds),
            None => Self(NonZeroU32::MIN),
        }
    }

    pub fn seconds(self) -> i64 {
        self.0.get().into()
    }

    pub fn duration(self) -> Duration {
        self.times(1)
    }

    pub fn times(self, steps: u64) -> Duration {
        Duration::from_secs(steps * u64::from(self.0.get()))
    }

    /// How many steps fit in `span`, with the fraction.
    pub fn per(self, span: Duration) -> f64 {
        span.as_secs_f64() / f64::from(self.0.get())
    }

    /// The fewest whole steps that last at least `span`.
    pub fn covering(self, span: Duration) -> u32 {
        self.per(span).ceil() as u32
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&duration::show(self.duration()))
    }
}

impl FromStr for Step {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = duration::parse(text).map_err(|error| error.to_string())?;
        if span.is_zero() || span.subsec_nanos() != 0 {
            return Err(format!("{text:?} is not a whole, positive number of seconds"));
        }
        Ok(Self::from_secs(span.as_secs() as u32))
    }
}
