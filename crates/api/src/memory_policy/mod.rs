//! `MemoryPolicy`: how much memory running containers have.

mod rules;
mod spec;
mod status;

pub use rules::Rules;
pub use spec::*;
pub use status::*;
