//! Pruning a fitted tree.

use billhook_core::data::Sample;
use billhook_core::prune::{self, HeldOut, Sequence};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::gate::Gate;
use crate::inputs::BorrowedTraining;
use crate::tree::Tree;

pub type Array<'py, T> = Bound<'py, PyArray1<T>>;

#[pyfunction]
pub fn pruning_path<'py>(
    py: Python<'py>,
    tree: &Tree,
    cost: &str,
) -> PyResult<(Array<'py, f64>, Array<'py, i64>, Array<'py, f64>)> {
    let steps = Gate::new(py, 1, 0).run(|_| Sequence::new(&tree.0, cost.parse()?))?.steps;
    Ok((
        Vec::from_iter(steps.iter().map(|step| step.alpha)).into_pyarray(py),
        Vec::from_iter(steps.iter().map(|step| step.n_leaves as i64)).into_pyarray(py),
        Vec::from_iter(steps.iter().map(|step| step.cost)).into_pyarray(py),
    ))
}

#[pyfunction(name = "prune")]
pub fn prune_at(py: Python<'_>, tree: &Tree, cost: &str, alpha: f64) -> PyResult<Tree> {
    Gate::new(py, 1, 0).run(|_| {
        let sequence = Sequence::new(&tree.0, cost.parse()?)?;
        sequence.subtree(&tree.0, sequence.step_at(alpha)).map(Tree::from)
    })
}

#[pyfunction]
pub fn cut_at_depth(py: Python<'_>, tree: &Tree, depth: usize) -> PyResult<Tree> {
    Gate::new(py, 1, 0).run(|_| prune::cut_at_depth(&tree.0, depth).map(Tree::from))
}

#[pyfunction]
pub fn prune_reduced_error(
    py: Python<'_>,
    tree: &Tree,
    validation: BorrowedTraining<'_>,
    loss: &str,
) -> PyResult<Tree> {
    let (table, targets) = (validation.table.view()?, validation.targets()?);
    let weights = validation.weights()?;
    validation.table.gate(py, 1, 0).run(|context| {
        let held_out = HeldOut::new(&table, targets, loss.parse()?)?;
        let sample = Sample::all(&targets, table.n_rows(), weights)?;
        prune::reduced_error(&tree.0, &held_out, &sample, context).map(Tree::from)
    })
}
