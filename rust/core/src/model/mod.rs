//! A fitted tree, and all that can be done with it without the training code.

pub mod format;
mod predict;
mod ragged;
mod rule;
mod tree;

pub use predict::Predictor;
pub use ragged::Ragged;
pub use rule::{Rule, Test};
pub use tree::{Node, Tree, Values};
