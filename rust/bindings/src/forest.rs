//! Growing a forest, and judging it out of bag.

use billhook_core::Result;
use billhook_core::forest::{self, Bootstrap, OutOfBag, Recipe, Rows};
use billhook_core::runtime::Context;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::gate::Gate;
use crate::inputs::BorrowedTraining;
use crate::settings::BorrowedSettings;
use crate::tree::Tree;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

#[derive(FromPyObject)]
pub struct BorrowedRecipe<'py> {
    settings: BorrowedSettings<'py>,
    n_draws: Option<usize>,
    balanced: bool,
    ccp_cost: String,
    ccp_alpha: f64,
}

#[pyfunction]
pub fn grow_forest(
    py: Python<'_>,
    training: BorrowedTraining<'_>,
    recipe: BorrowedRecipe<'_>,
    seeds: Vec<u64>,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Vec<Tree>> {
    let BorrowedRecipe { settings, n_draws, balanced, ccp_cost, ccp_alpha } = recipe;
    let settings = &settings.resolve()?;
    let trees =
        training.run(py, threads, seeds.len(), progress.as_ref(), |data, weights, context| {
            let rows = match n_draws {
                None => Rows::All(weights),
                Some(n_draws) => {
                    let bootstrap = Bootstrap::new(data.table.n_rows(), n_draws, weights)?;
                    Rows::Drawn { bootstrap, balanced }
                }
            };
            let recipe = Recipe { settings, rows, ccp_cost: ccp_cost.parse()?, ccp_alpha };
            forest::grow(data, &recipe, &seeds, context)
        })?;
    Ok(trees.into_iter().map(Tree::from).collect())
}

#[pyfunction]
pub fn drawn_rows<'py>(
    py: Python<'py>,
    n_rows: usize,
    n_draws: usize,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    seed: u64,
) -> PyResult<Array<'py, u32>> {
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    let draw = |context: &Context| Bootstrap::new(n_rows, n_draws, weights)?.rows(seed, context);
    Ok(Gate::new(py, 1, 0).run(draw)?.into_pyarray(py))
}

#[pyfunction]
pub fn oob_predictions<'py>(
    py: Python<'py>,
    members: Vec<(PyRef<'py, Tree>, u64)>,
    training: BorrowedTraining<'py>,
    n_draws: usize,
    threads: usize,
) -> PyResult<Array<'py, f64>> {
    let job = |forest: OutOfBag, context: &Context| forest.predict(context);
    Ok(out_of_bag(py, &members, &training, n_draws, threads, job)?.into_pyarray(py))
}

#[pyfunction]
pub fn oob_importances<'py>(
    py: Python<'py>,
    members: Vec<(PyRef<'py, Tree>, u64)>,
    training: BorrowedTraining<'py>,
    n_draws: usize,
    threads: usize,
) -> PyResult<(Array<'py, f64>, Array<'py, f64>)> {
    let job = |forest: OutOfBag, context: &Context| forest.importances(context);
    let importances = out_of_bag(py, &members, &training, n_draws, threads, job)?;
    Ok((importances.mean.into_pyarray(py), importances.std.into_pyarray(py)))
}

fn out_of_bag<'py, T: Send>(
    py: Python<'py>,
    members: &[(PyRef<'py, Tree>, u64)],
    training: &BorrowedTraining<'py>,
    n_draws: usize,
    threads: usize,
    job: impl FnOnce(OutOfBag, &Context) -> Result<T> + Send,
) -> PyResult<T> {
    let members = Vec::from_iter(members.iter().map(|(tree, seed)| (&*tree.0, *seed)));
    let (table, targets, weights) =
        (training.table.view()?, training.targets()?, training.weights()?);
    training.table.gate(py, threads, 10 * members.len()).run(|context| {
        let bootstrap = Bootstrap::new(table.n_rows(), n_draws, weights)?;
        job(OutOfBag::new(&members, bootstrap, &table, targets)?, context)
    })
}
