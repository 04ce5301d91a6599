//! Impurity and information of plain counts and labels.

use billhook_core::information::{entropies, impurities};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::gate::Gate;

#[pyfunction]
pub fn impurity(py: Python, counts: PyReadonlyArray1<f64>, criterion: &str) -> PyResult<f64> {
    let counts = counts.as_array().to_vec();
    Gate::new(py, 1, 0).run(|_| Ok(impurities(&counts, counts.len(), criterion.parse()?)?.0))
}

#[pyfunction]
pub fn impurity_decrease(
    py: Python,
    table: PyReadonlyArray2<f64>,
    criterion: &str,
) -> PyResult<f64> {
    let table = table.as_array();
    let counts: Vec<f64> = table.iter().copied().collect();
    let (before, after) =
        Gate::new(py, 1, 0).run(|_| impurities(&counts, table.ncols(), criterion.parse()?))?;
    Ok(before - after)
}

#[pyfunction]
pub fn conditional_entropy(
    py: Python,
    x: PyReadonlyArray1<i32>,
    y: PyReadonlyArray1<i32>,
    weights: Option<PyReadonlyArray1<f64>>,
) -> PyResult<(f64, f64)> {
    let (x, y) = (x.as_slice()?, y.as_slice()?);
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    let (before, after) = Gate::new(py, 1, 0).run(|_| entropies(x, y, weights))?;
    Ok((after, before))
}
