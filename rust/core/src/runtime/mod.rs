//! Threads, interruption and progress for one call into the core.

mod context;
mod workers;

pub use context::{Context, Poll};
pub use workers::{Caller, Workers};
