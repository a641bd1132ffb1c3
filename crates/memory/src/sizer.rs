//! Follows one container, and says what limit it should have.

use std::sync::Arc;

use serde::Serialize;

use crate::course::Course;
use crate::{Experience, MIB, Outcome, Reason, Sample, auto, vera};

/// Room to grow, as a share of the recent peak. Whoever reclaims has chosen density, and gets the smaller, with
/// the peak's growth for so many reaction times.
const AMPLE: f64 = 0.25;
const LEAN: (f64, f64) = (0.02, 1.25);
/// After a kill: a multiple of that limit, or this much more.
const AFTER_KILL: (f64, f64) = (1.5, 100.0 * MIB);
/// Below this, a runtime's own needs are enough to kill a container.
const SMALLEST: f64 = 16.0 * MIB;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reclaim {
    /// Gives back only what was added.
    #[default]
    Never,
    /// Also what lies above the peak that earlier runs predict.
    Peak,
    /// Also what the run does not need now.
    Live,
}

impl Reclaim {
    pub const ALL: [Self; 3] = [Self::Never, Self::Peak, Self::Live];

    pub fn name(self) -> &'static str {
        ["never", "peak", "live"][self as usize]
    }
}

#[derive(Clone, Default)]
pub enum Method {
    #[default]
    Auto,
    Vera(Arc<vera::Model>),
}

#[derive(Clone)]
pub struct Settings {
    pub method: Method,
    pub reclaim: Reclaim,
    /// The container's own.
    pub limit: f64,
    pub cpu_limit: Option<f32>,
    /// The time between fresh samples.
    pub interval: f64,
}

impl Settings {
    /// A resize that follows another takes a second, and a busy node is slower still.
    pub const QUICKEST_REACTION: f64 = 2.0;

    /// From a change in usage until a new limit can answer it.
    pub fn reaction(&self) -> f64 {
        self.interval.max(Self::QUICKEST_REACTION)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    /// The limit wanted now.
    pub limit: f64,
    /// What the run will probably need later.
    pub likely: f64,
    pub reason: Reason,
}

#[derive(Clone, Default)]
pub struct Sizer {
    course: Course,
    vera: Option<vera::Agent>,
}

impl Sizer {
    /// For a run that someone else has followed so far.
    pub fn resumed(peak: f64, leap: f64) -> Self {
        Self { course: Course::resumed(peak, leap), vera: None }
    }

    pub fn observe(&mut self, sample: Sample, settings: &Settings) {
        self.course.observe(sample, settings.reaction());
        if let Method::Vera(model) = &settings.method {
            self.vera
                .get_or_insert_with(|| vera::Agent::new(settings.limit, settings.cpu_limit))
                .observe(model, sample);
        }
    }

    pub fn latest(&self) -> Sample {
        self.course.latest
    }

    /// What is to be learned from the run, if it ends now.
    pub fn outcome(&self) -> Outcome {
        Outcome::Finished { peak: self.course.peak, leap: self.course.leap }
    }

    /// The published policy's own limit, with none of our rules.
    pub(crate) fn unguarded(&self) -> Option<f64> {
        self.vera.as_ref().map(vera::Agent::limit)
    }

    /// As if the setting were `reclaim`. There must have been a sample.
    pub fn advise(&self, experience: &Experience, settings: &Settings, reclaim: Reclaim) -> Advice {
        let (course, own) = (&self.course, settings.limit);
        let estimate = auto::estimate(course, experience, settings);
        let published = self.unguarded().filter(|_| matches!(settings.method, Method::Vera(_)));
        let earlier = Reason::EarlierRuns { runs: experience.runs, peak: experience.peak };
        let kept = match (reclaim, estimate.whole_run) {
            (Reclaim::Never, _) | (Reclaim::Peak, None) => (own, Reason::Unchanged),
            (Reclaim::Peak, Some(peak)) => (peak, earlier.clone()),
            (Reclaim::Live, _) => {
                (published.unwrap_or(estimate.soon), Reason::InUse { peak: course.recent_peak })
            }
        };
        let kept = if kept.0.max(SMALLEST) < own {
            (kept.0.max(SMALLEST), kept.1)
        } else {
            (own, Reason::Unchanged)
        };

        let (peak, lean) = (course.recent_peak, course.peak_rate * LEAN.1 * settings.reaction());
        let room = match reclaim {
            Reclaim::Never => in_strides(course.heading.max(peak) + AMPLE * peak, own),
            Reclaim::Peak | Reclaim::Live => (1.0 + LEAN.0) * peak + lean,
        };
        let room = room.max(published.filter(|&limit| limit > own).unwrap_or(0.0));
        let growing = (room, Reason::Growing { memory: course.latest.memory, rate: course.rate });
        // Earlier runs that needed more than its own limit may have got there in one leap.
        let outgrown = (experience.peak > own).then(|| (estimate.soon.min(estimate.likely), earlier));
        let killed = Advice::after_kill(experience, own).map(|advice| (advice.limit, advice.reason));
        let wishes = [Some(growing), outgrown, killed];
        let (limit, reason) = wishes.into_iter().flatten().fold(kept, |a, b| if b.0 > a.0 { b } else { a });
        Advice { limit, likely: estimate.likely.min(own).max(limit), reason }
    }
}

/// On a busy node each resize waits seconds for the last, so a few long strides are safer than many short ones.
fn in_strides(wanted: f64, own: f64) -> f64 {
    if wanted <= own { wanted } else { own * (1.0 + AMPLE * ((wanted / own - 1.0) / AMPLE).ceil()) }
}

impl Advice {
    /// What a kill calls for, which needs no sample. It is never less than the container's `own` limit.
    pub fn after_kill(experience: &Experience, own: f64) -> Option<Self> {
        let killed_at = experience.killed_at?;
        let limit = f64::max(AFTER_KILL.0 * killed_at, killed_at + AFTER_KILL.1).max(own);
        Some(Self { limit, likely: limit, reason: Reason::KilledBefore { limit: killed_at } })
    }
}
