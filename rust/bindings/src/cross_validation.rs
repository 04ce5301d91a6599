//! Scoring a pruning sequence by cross-validation.

use billhook_core::cross_validation::{CrossValidation, Fold};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::inputs::BorrowedTraining;
use crate::prune::Array;
use crate::settings::BorrowedSettings;
use crate::tree::Tree;

#[derive(FromPyObject)]
pub struct BorrowedFold<'py> {
    train: Option<PyReadonlyArray1<'py, u32>>,
    test: PyReadonlyArray1<'py, u32>,
}

impl BorrowedFold<'_> {
    fn view(&self) -> PyResult<Fold<'_>> {
        let train = self.train.as_ref().map(|rows| rows.as_slice()).transpose()?;
        Ok(Fold { train, test: self.test.as_slice()? })
    }
}

type Scores<'py> = (Tree, Array<'py, f64>, Array<'py, i64>, Array<'py, f64>, Array<'py, f64>);

#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn cross_validate<'py>(
    py: Python<'py>,
    training: BorrowedTraining<'py>,
    settings: BorrowedSettings,
    folds: Vec<BorrowedFold<'py>>,
    cost_and_loss: (String, String),
    seed: u64,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Scores<'py>> {
    let (settings, (cost, loss)) = (&settings.resolve()?, cost_and_loss);
    let folds = folds.iter().map(BorrowedFold::view).collect::<PyResult<Vec<_>>>()?;
    let (n_trees, progress) = (folds.len() + 1, progress.as_ref());
    let (tree, scored) =
        training.run(py, threads, n_trees, progress, |dataset, weights, context| {
            let (cost, loss) = (cost.parse()?, loss.parse()?);
            CrossValidation { dataset, weights, settings, seed, cost, loss }.run(&folds, context)
        })?;
    Ok((
        tree.into(),
        Vec::from_iter(scored.iter().map(|one| one.alpha)).into_pyarray(py),
        Vec::from_iter(scored.iter().map(|one| one.n_leaves as i64)).into_pyarray(py),
        Vec::from_iter(scored.iter().map(|one| one.error)).into_pyarray(py),
        Vec::from_iter(scored.iter().map(|one| one.standard_error)).into_pyarray(py),
    ))
}
