//! Which node each pod runs on.
//!
//! A [`Planner`] turns a [`Cluster`] into a [`Plan`] for its pending pods. Its aims, in order: place as many as
//! possible, by priority; put no more than half of a workload on one node; keep off overloaded nodes; and least RTT.
//! `foresail place`, the operator and the [`replay`] all call it, and nothing here does I/O.

mod baselines;
mod checker;
mod cluster;
mod joint;
mod layout;
mod outlook;
mod plan;
mod problem;
mod reason;
mod rebalance;
pub mod replay;
pub mod rules;
pub mod sample;
mod search;
mod tally;

pub use checker::{Violation, check};
pub use cluster::{Amounts, CPU, Cluster, Health, MEMORY, Needs, Node, PODS, Pod, Weight, amount};
pub use joint::{Claim, Grant, share};
pub use outlook::{Forecasting, NodeForecast, Outlook, Reading};
pub use plan::{Baseline, Error, Figures, Plan, Planner};
pub use reason::{Obstacle, Reason};
pub use rebalance::{Move, Rebalancer, Rebalancing};
pub use search::SOLVER;
