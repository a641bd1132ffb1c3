//! Units, time series with gaps, and the statistics that the other crates share.

pub mod duration;
pub mod quantity;
mod series;
pub mod stats;
mod step;
pub mod text;
mod window;

pub use series::Series;
pub use step::{Slot, Step};
pub use window::SlidingMax;
