//! A discrete-event replay of arriving graphs, on clouds that boot slowly, bill while idle and take machines back.

mod arrivals;
mod bound;
mod comparison;
mod scenario;
mod score;
mod significance;
mod weather;
mod world;

pub use arrivals::{Stream, Stress};
pub use comparison::{Comparison, Contender, Failure, Outcome, Timing};
pub use scenario::{Arrival, BadScenario, Deadlines, Scenario, Setting, Submission};
pub use score::Score;
pub use significance::{Contrast, Interval};
pub use weather::{Prices, SpotTrace, Steps, Weather};
pub use world::{Attempt, Schedule, Stuck, World};
