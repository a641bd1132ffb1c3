//! The default policy: room for the largest leap that could come before a resize would.
//!
//! With no history, a program may nearly double what it holds at any time, and a young one may also make its
//! first large allocation. That reserve is bounded in bytes as well as by the container's limit, since
//! memory can be touched only so fast. Earlier runs replace both guesses with measurements.

use crate::course::Course;
use crate::{Experience, GIB, Settings};

const DOUBLING: f64 = 0.8;
/// Shares of the limit, or of the most: at the start and in the end. It is halfway after so many seconds.
const RESERVE: (f64, f64) = (0.34, 0.015);
const MOST_RESERVED_FROM: f64 = 4.0 * GIB;
const YOUTH: f64 = 19.0;
/// Over the highest earlier peak: always, and divided by the number of runs.
const MARGIN: (f64, f64) = (0.02, 0.5);
const SPREAD_WEIGHT: f64 = 0.5;
const LEAP_MARGIN: f64 = 1.2;
/// With no history, a run is thought likely to reach this many times its peak, and more while it is young.
const LIKELY_GROWTH: f64 = 2.5;
const LIKELY_RESERVES: f64 = 3.0;

pub struct Estimate {
    /// What it may need before the next resize.
    pub soon: f64,
    /// What earlier runs say it will need at its peak. `None` if there are none, or it has outgrown them.
    pub whole_run: Option<f64>,
    /// The same, or else a guess.
    pub likely: f64,
}

pub fn estimate(course: &Course, experience: &Experience, settings: &Settings) -> Estimate {
    // Slower data leaves more time for a leap, and shows less of a run's youth.
    let slowness = (settings.reaction() / Settings::QUICKEST_REACTION).sqrt();
    let youth = 1.0 / (1.0 + (course.age() / (YOUTH * slowness)).powi(2));
    let base = slowness * settings.limit.min(MOST_RESERVED_FROM * slowness);
    let reserve = base * (RESERVE.1 + (RESERVE.0 - RESERVE.1) * youth);
    let peak = course.recent_peak;
    let unknown = peak * (1.0 + DOUBLING * slowness) + reserve;

    let runs = f64::from(experience.runs);
    let familiar = experience.runs > 0 && course.peak <= experience.peak * (1.0 + MARGIN.0 / 2.0);
    let whole_run = familiar.then(|| {
        let margin = slowness * (MARGIN.0 + MARGIN.1 / runs);
        let unforeseen = base * RESERVE.1 / 2.0 + reserve / (1.0 + runs).powi(2);
        experience.peak * (1.0 + margin) + SPREAD_WEIGHT * experience.spread + unforeseen
    });
    let soon = unknown.max(peak + LEAP_MARGIN * experience.leap);
    let guess = (LIKELY_GROWTH * course.peak + LIKELY_RESERVES * reserve)
        .max(settings.limit * youth)
        .max(experience.peak);
    Estimate {
        soon: whole_run.map_or(soon, |whole| soon.min(whole)),
        whole_run,
        likely: whole_run.unwrap_or(guess),
    }
}
