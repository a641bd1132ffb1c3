use std::time::Duration;

use foresail_forecast::Model;
use foresail_series::duration::MINUTE;
use foresail_series::{Step, text};

use crate::{Method, Schedule};

#[derive(Clone, Debug)]
pub struct Settings {
    /// The time between decisions.
    pub step: Step,
    /// From asking for a replica until it serves.
    pub startup: Duration,
    pub method: Method,
    pub model: Model,
    /// For `auto`: the share of demand to serve.
    pub serve: f64,
    /// For `lstm`: the share of each replica's capacity that the forecast may fill.
    pub threshold: f64,
    /// Where response times are modelled: their objective, in service times.
    pub slack: f64,
    /// Zero allows scaling to zero.
    pub min: u32,
    pub max: u32,
    pub growth: Option<RateLimit>,
    pub shrinkage: Option<RateLimit>,
    /// A replica stays for this long after demand last needed it.
    pub scale_down_delay: Duration,
    /// The last replica stays for this long after there was last any demand.
    pub idle_before_zero: Duration,
    pub schedules: Vec<Schedule>,
    pub paused: bool,
}

impl Settings {
    pub const DEFAULT_SERVE: f64 = 0.999;
    pub const DEFAULT_THRESHOLD: f64 = 0.7;
    pub const DEFAULT_SLACK: f64 = 2.0;
    /// Kubernetes takes up to 55 s to notice a lost node, whose pods leave a sum at once.
    pub const DEFAULT_SCALE_DOWN_DELAY: Duration = MINUTE;
    pub const DEFAULT_IDLE_BEFORE_ZERO: Duration = Duration::from_secs(300);

    pub fn new(step: Step, startup: Duration, min: u32, max: u32) -> Self {
        Self {
            step,
            startup,
            method: Method::Auto,
            model: Model::Auto,
            serve: Self::DEFAULT_SERVE,
            threshold: Self::DEFAULT_THRESHOLD,
            slack: Self::DEFAULT_SLACK,
            min,
            max,
            growth: None,
            shrinkage: None,
            scale_down_delay: Self::DEFAULT_SCALE_DOWN_DELAY,
            idle_before_zero: Self::DEFAULT_IDLE_BEFORE_ZERO,
            schedules: Vec::new(),
            paused: false,
        }
    }

    /// The steps until a replica asked for now first serves: the start-up time, and one.
    pub fn lead(&self) -> u32 {
        self.step.covering(self.startup) + 1
    }

    /// The same as a time.
    pub fn ahead(&self) -> Duration {
        self.step.times(self.lead().into())
    }

    /// Reads a goal such as `99.9`, `99.9%` or `0.999`.
    pub fn parse_serve(text: &str) -> Result<f64, String> {
        let share = text::parse_share(text).filter(|share| (0.5..1.0).contains(share));
        share.ok_or_else(|| format!("{text:?} is not a percentage from 50 up to, but not including, 100"))
    }
}

/// The most that a count may change within a period: by `pods` or by `percent`, whichever is more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateLimit {
    pub pods: u32,
    pub percent: u32,
    pub period: Duration,
}

impl RateLimit {
    /// Percentages round towards change, as in the HPA, so that a small fleet can still move.
    /// At zero no percentage is any use, so one replica is allowed.
    pub fn ceiling(self, start: u32) -> u32 {
        let by_percent = (f64::from(start) * (1.0 + f64::from(self.percent) / 100.0)).ceil() as u32;
        by_percent.max(start.saturating_add(self.pods)).max(u32::from(self.percent > 0))
    }

    pub fn floor(self, start: u32) -> u32 {
        let by_percent = (f64::from(start) * (1.0 - f64::from(self.percent) / 100.0)) as u32;
        by_percent.min(start.saturating_sub(self.pods))
    }
}

pub(crate) fn seconds(duration: Duration) -> i64 {
    duration.as_secs() as i64
}
