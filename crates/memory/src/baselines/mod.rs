//! Models of the tools that Foresail is compared with.

mod krr;
mod vpa;

pub use krr::Krr;
pub use vpa::Vpa;
