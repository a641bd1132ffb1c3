//! How many replicas a workload should have.
//!
//! Each step, every signal's [`Reading`] becomes [`Advice`] ([`auto`]), and the [`Guard`] turns the
//! advice into one [`Decision`]. The operator and the [`replay`] make the same two calls. Time and
//! settings come in as arguments, and nothing here does I/O.

pub mod auto;
pub mod baselines;
mod decision;
mod guard;
mod pipeline;
mod reason;
pub mod replay;
mod schedule;
mod settings;

pub use decision::{Advice, Decision, Fleet, Reading, Trust};
pub use guard::Guard;
pub use reason::{Blind, Reason};
pub use schedule::Schedule;
pub use settings::{RateLimit, Settings};
