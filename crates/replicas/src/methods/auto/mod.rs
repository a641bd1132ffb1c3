//! The default policy: buy each replica whose expected use is worth its price.
//!
//! The demand is forecast as a distribution, from which follows how much of a step's work
//! each further replica would do. The [`Planner`] holds the replicas that would do more than a
//! threshold, and finds the threshold that just meets the goal. One threshold at all times is what
//! serves the most for a given cost: margin goes where demand is uncertain, and nowhere else.

mod planner;
mod worth;

pub use planner::Planner;
