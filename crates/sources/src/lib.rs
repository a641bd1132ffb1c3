//! Where demand comes from: files, and Prometheus.

pub mod cgroup;
pub mod file;
pub mod prometheus;
