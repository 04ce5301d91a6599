//! Cutting a grown tree back: by cost-complexity, by its error on held-out rows, or at a depth.

mod heap;
mod loss;
mod reduced_error;
mod sequence;
mod subtree;

pub use loss::{HeldOut, Loss, Tally};
pub use reduced_error::reduced_error;
pub use sequence::{Cost, Sequence, Step, prune, reaches};
pub use subtree::cut_at_depth;

/// Costs that are closer than this share of their node's cost differ only by rounding.
const TIE_SHARE: f64 = 1e-10;
