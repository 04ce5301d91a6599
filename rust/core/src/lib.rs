//! Exact decision trees.
//!
//! Imports run one way: forest and cross-validation → grow and prune → split → criterion and
//! model → data.

pub mod allocator;
pub mod criterion;
pub mod cross_validation;
pub mod data;
pub mod error;
pub mod forest;
pub mod grow;
pub mod information;
pub mod memory;
pub mod model;
pub mod partition;
pub mod prune;
pub mod runtime;
pub mod split;
pub mod vector;

pub use error::{Error, Result};
