//! Streaming quantile forecasts of demand.
//!
//! A [`Forecaster`] sees one row at a time and never the future, so the same code serves a live
//! operator and an honest backtest. Fitting weights is a separate step, in [`fitted`]. Scoring sits
//! outside the models, in [`backtest`] and [`Accuracy`].

mod accuracy;
pub mod auto;
pub mod backtest;
pub mod fitted;
pub mod generate;
mod model;
mod point;
mod quantiles;
mod scores;

pub use accuracy::{Accuracy, Errors};
pub use model::{BadState, Cycle, Forecaster, Model};
pub use quantiles::{Odds, Quantiles};
pub use scores::{Difference, Rated, Scores};
