//! How much memory a running container should have.
//!
//! A [`Sizer`] follows one container, and turns each [`Sample`] and its workload's [`Experience`] into
//! [`Advice`]. The [`guard`] turns the advice for a whole node into sizes. The agent, the operator and the
//! [`replay`] make the same two calls. Amounts are bytes, times are seconds, and nothing here does I/O.

mod auto;
pub mod baselines;
mod course;
mod experience;
pub mod guard;
mod reason;
pub mod replay;
mod run;
mod sizer;
pub mod vera;

pub use experience::{Experience, Ledger, Outcome};
pub use reason::Reason;
pub use run::{Run, Sample, stem};
pub use sizer::{Advice, Method, Reclaim, Settings, Sizer};

pub const MIB: f64 = 1_048_576.0;
pub const GIB: f64 = 1024.0 * MIB;
