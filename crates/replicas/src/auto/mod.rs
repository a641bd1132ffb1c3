//! The default policy: buy each replica whose expected use is worth its price.
//!
//! The [`Lookout`] forecasts the demand as a distribution, from which follows how much of a step's work
//! each further replica would do. The [`Planner`] holds the replicas that would do more than a
//! threshold, and finds the threshold that just meets the goal. One threshold at all times is what
//! serves the most for a given cost: margin goes where demand is uncertain, and nowhere else.

mod lookout;
mod planner;
mod screen;
mod signal;
mod surprises;
mod worth;

pub use lookout::{Lookout, Outlook, Stance};
pub use planner::Planner;
pub use signal::{BadCheckpoint, Signal};
