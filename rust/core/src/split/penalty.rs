//! What a column is charged for the advantage that many levels give it by chance alone.

use crate::criterion::{Criterion, WEIGHT};
use crate::data::Row;

/// About what the best threshold of a useless numeric column gains, in units of one row's variance.
const NUMERIC_CHANCE: f64 = 2.0;

/// Kish's effective sample size: the number of rows, when weights are equal.
pub fn effective_rows(rows: &[Row], weight: f64) -> f64 {
    1.0 / rows.iter().map(|row| (row.weight / weight).powi(2)).sum::<f64>()
}

/// How much more than a numeric column a useless one with these levels is expected to gain.
/// `cells` has a cell for each level present, and `loss` is the node's.
pub fn chance_gain<C: Criterion>(
    criterion: &C,
    cells: &[f64],
    loss: f64,
    effective_rows: f64,
) -> f64 {
    debug_assert!(criterion.total()[WEIGHT] > 0.0);
    let levels = (cells.len() / criterion.width()) as f64;
    let variance = loss / (effective_rows * criterion.freedom() as f64);
    variance * (std::f64::consts::FRAC_2_PI * (levels - 1.0) - NUMERIC_CHANCE).max(0.0)
}
