//! How many replicas a workload should have.
//!
//! Each step, every signal's [`Reading`] becomes [`Advice`] (in a [`signal::Signal`]), and the [`Guard`] turns the
//! advice into one [`Decision`]. The operator and the [`replay`] make the same two calls. Time and
//! settings come in as arguments, and nothing here does I/O.

pub mod baselines;
mod decision;
mod guard;
mod methods;
mod pipeline;
pub mod queue;
mod reason;
pub mod replay;
mod schedule;
mod settings;
pub mod signal;

pub use decision::{Advice, Decision, Fleet, Reading, Room, Trust};
pub use guard::Guard;
pub use methods::{Action, Method, Serving, Supply};
pub use reason::{Blind, Reason};
pub use schedule::Schedule;
pub use settings::{RateLimit, Settings};
