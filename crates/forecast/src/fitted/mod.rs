//! The models whose weights are fitted to one workload.
//!
//! A [`Trainee`] keeps the recent past, runs the [`Weights`] in use, watches for drift, and hands out a
//! [`Lesson`] when one is due. A lesson owns all that it needs, so it can run on another thread or in
//! another process. In a replay, a [`Coach`] runs each on the spot.

mod coach;
mod design;
mod drift;
mod examples;
mod lesson;
mod trainee;
mod weights;

pub use coach::{Coach, Fits, Untrained, Upkeep};
pub use drift::{Detector, Drift};
pub use lesson::{CannotFit, Lesson, Progress, Verdict};
pub use trainee::{Occasion, Trainee};
pub use weights::{BadModel, Weights};
