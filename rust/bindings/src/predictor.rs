//! Predictions and explanations of one or more trees.

use billhook_core::data::Table;
use billhook_core::runtime::Context;
use billhook_core::{Result, model};
use numpy::ndarray::Array2;
use numpy::{Element, IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::gate::Gate;
use crate::inputs::BorrowedTable;
use crate::tree::Tree;

#[pyclass(frozen, module = "billhook._core")]
pub struct Predictor(model::Predictor);

type Matrix<'py, T> = PyResult<Bound<'py, PyArray2<T>>>;

#[pymethods]
impl Predictor {
    #[new]
    fn new(py: Python<'_>, trees: Vec<PyRef<'_, Tree>>) -> PyResult<Self> {
        let trees = trees.iter().map(|tree| tree.0.clone()).collect();
        Gate::new(py, 1, 0).run(|_| model::Predictor::new(trees)).map(Self)
    }

    fn __getnewargs__(&self) -> (Vec<Tree>,) {
        (self.0.trees().iter().cloned().map(Tree).collect(),)
    }

    fn apply<'py>(
        &self,
        py: Python<'py>,
        table: BorrowedTable<'py>,
        threads: usize,
    ) -> Matrix<'py, i64> {
        self.by_row(py, &table, threads, self.0.trees().len(), model::Predictor::apply)
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        table: BorrowedTable<'py>,
        threads: usize,
    ) -> Matrix<'py, f64> {
        self.by_row(
            py,
            &table,
            threads,
            self.0.trees()[0].values.n_channels(),
            model::Predictor::predict,
        )
    }

    fn classify<'py>(
        &self,
        py: Python<'py>,
        table: BorrowedTable<'py>,
        threads: usize,
    ) -> Matrix<'py, i64> {
        self.by_row(
            py,
            &table,
            threads,
            self.0.trees()[0].values.n_classes().len(),
            model::Predictor::classify,
        )
    }
}

impl Predictor {
    /// Runs a job that gives `width` results for each row.
    fn by_row<'py, T: Element>(
        &self,
        py: Python<'py>,
        table: &BorrowedTable<'py>,
        threads: usize,
        width: usize,
        job: fn(&model::Predictor, &Table, &Context) -> Result<Vec<T>>,
    ) -> Matrix<'py, T> {
        let view = table.view()?;
        let gate = table.gate(py, threads, 10 * self.0.trees().len());
        let results = gate.run(|context| job(&self.0, &view, context))?;
        let matrix = Array2::from_shape_vec((table.n_rows, width), results);
        Ok(matrix.expect("a job gives `width` results for each row").into_pyarray(py))
    }
}
