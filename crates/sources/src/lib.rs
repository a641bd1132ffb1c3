//! Where demand comes from: files, and Prometheus.

pub mod file;
pub mod prometheus;
