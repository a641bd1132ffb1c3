//! The constants of `auto`, chosen on the benchmark's training half, and how the objective moves them.

use crate::Objective;

/// A task is pressed once the path behind it would only just fit if it took this many times its estimate.
pub const CAUTION: f64 = 1.2;
/// It leaves a slower pool alone unless that path would fit there at this many times its estimate.
pub const SLOW_CAUTION: f64 = 1.45;
/// A graph goes back in the queue by so many times what all machines would take for its work. A deadline counts
/// the same for each, so the small ones are the cheap ones to meet.
pub const SMALL_FIRST: f64 = 8.0;
/// Tasks are grouped if the data between them costs this share of the smaller side's work.
pub const BOND: f64 = 0.2;
/// A task that is not pressed pays at most this share of its own work in egress that it could avoid.
pub const TOLERANCE: f64 = 0.3;
/// A group's site is chosen ahead if it would busy all machines for so many seconds. Others go where there is room.
pub const LARGE_GROUP: f64 = 10.0;
/// The work that is bound to a site is taken to be done over so many seconds.
pub const SITE_HORIZON: f64 = 900.0;
/// How much of a price is the task's share of the machine. The rest is what it adds to the bill.
pub const SHARING: f64 = 0.1;
/// A second of lateness counts as so many core-seconds.
pub const HASTE: f64 = 3.0;
/// A pressed task waits for a cheap machine that frees up within so many seconds of when a dear one could start.
pub const GRACE: f64 = 10.0;
/// The share of the forecast that cheap targets are opened for. The queue calls for the rest.
pub const FORESIGHT: f64 = 0.75;
/// A graph opens targets for so many times the pace that it needs, since it shares them and they must boot.
pub const RUSH: f64 = 2.0;

#[derive(Clone, Copy, Debug)]
pub struct Habits {
    /// The seconds in which the queue should be worked off.
    pub drain: f64,
    /// The seconds more that a graph gets once its deadline is out of reach.
    pub patience: f64,
    /// What meeting a deadline is worth, in the cost of a usual graph.
    pub worth: f64,
}

impl Habits {
    pub fn of(objective: Objective) -> Self {
        let saving = objective.cost + objective.energy;
        // Each is 1 for the default weights.
        let (leisure, care) =
            (saving / objective.makespan.max(1e-9) / 5.0, 1.25 * objective.deadlines / saving.max(1e-9));
        let leisure = leisure.clamp(1e-6, 4.0);
        Self { drain: 3000.0 * leisure, patience: 5400.0 * leisure, worth: care.min(1e6) }
    }

    /// The share of everyone's pace that a graph expects to find in its way.
    pub fn crowding(self) -> f64 {
        (0.05 * self.worth).min(1.0)
    }
}
