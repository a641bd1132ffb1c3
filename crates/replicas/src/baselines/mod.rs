//! Models of the tools that Foresail is measured against. They run as the real ones do, unguarded.

pub mod hpa;
pub mod kpa;
