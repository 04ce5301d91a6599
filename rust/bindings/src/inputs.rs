//! Borrows the records of `billhook._inputs` as the core's types, without copying.

use std::collections::BTreeMap;

use billhook_core::data::{Base, Column, Dataset, Kind, Ranked, SparseRows, Table, Targets};
use billhook_core::runtime::Context;
use billhook_core::split::Kernel;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::gate::{Gate, to_python};

#[derive(FromPyObject)]
struct BorrowedSparse<'py>(
    PyReadonlyArray1<'py, i64>,
    PyReadonlyArray1<'py, i32>,
    BorrowedColumn<'py>,
);

enum BorrowedBase<'py> {
    F32(PyReadonlyArray2<'py, f32>),
    F64(PyReadonlyArray2<'py, f64>),
    I64(PyReadonlyArray2<'py, i64>),
    Sparse(BorrowedSparse<'py>),
}

enum BorrowedColumn<'py> {
    F32(PyReadonlyArray1<'py, f32>),
    F64(PyReadonlyArray1<'py, f64>),
    I64(PyReadonlyArray1<'py, i64>),
    Codes(PyReadonlyArray1<'py, i32>),
}

// A derived extraction would build an exception for each variant that it passes over, which costs
// more than predicting one row.
impl<'py> FromPyObject<'_, 'py> for BorrowedBase<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        (object.extract().map(Self::F64))
            .or_else(|_| object.extract().map(Self::F32))
            .or_else(|_| object.extract().map(Self::I64))
            .or_else(|_| object.extract().map(Self::Sparse))
    }
}

impl<'py> FromPyObject<'_, 'py> for BorrowedColumn<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        (object.extract().map(Self::F64))
            .or_else(|_| object.extract().map(Self::F32))
            .or_else(|_| object.extract().map(Self::I64))
            .or_else(|_| object.extract().map(Self::Codes))
    }
}

impl BorrowedColumn<'_> {
    fn view(&self) -> Column<'_> {
        match self {
            Self::F32(values) => Column::F32(values.as_array()),
            Self::F64(values) => Column::F64(values.as_array()),
            Self::I64(values) => Column::I64(values.as_array()),
            Self::Codes(codes) => Column::Codes(codes.as_array()),
        }
    }
}

#[derive(FromPyObject)]
pub struct BorrowedTable<'py> {
    pub n_rows: usize,
    pub n_columns: usize,
    base: Option<BorrowedBase<'py>>,
    columns: BTreeMap<usize, BorrowedColumn<'py>>,
    names: Option<Bound<'py, PyAny>>,
}

impl<'py> BorrowedTable<'py> {
    pub fn view(&self) -> PyResult<Table<'_>> {
        let base = match &self.base {
            None => Base::None,
            Some(BorrowedBase::F32(matrix)) => Base::F32(matrix.as_array()),
            Some(BorrowedBase::F64(matrix)) => Base::F64(matrix.as_array()),
            Some(BorrowedBase::I64(matrix)) => Base::I64(matrix.as_array()),
            Some(BorrowedBase::Sparse(BorrowedSparse(starts, columns, values))) => {
                let (starts, columns) = (starts.as_slice()?, columns.as_slice()?);
                Base::Sparse(SparseRows { starts, columns, values: values.view() })
            }
        };
        let columns = self.columns.iter().map(|(&at, column)| (at, column.view()));
        Table::new((self.n_rows, self.n_columns), base, columns.collect()).map_err(to_python)
    }

    /// A gate for a job on this table that takes about `steps` for each row.
    pub fn gate(&self, py: Python<'py>, threads: usize, steps: usize) -> Gate<'_, 'py> {
        Gate::new(py, threads, self.n_rows.saturating_mul(steps)).names(self.names.as_ref())
    }
}

#[derive(FromPyObject)]
enum BorrowedTargets<'py> {
    Classes(PyReadonlyArray2<'py, i32>),
    Numbers(PyReadonlyArray2<'py, f64>),
}

#[derive(FromPyObject)]
pub struct BorrowedTraining<'py> {
    pub table: BorrowedTable<'py>,
    levels: BTreeMap<usize, (u32, bool)>,
    y: BorrowedTargets<'py>,
    n_classes: Vec<u32>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
}

impl<'py> BorrowedTraining<'py> {
    /// Ranks the table and runs a job on it that grows about `n_trees` trees.
    pub fn run<T: Send>(
        &self,
        py: Python<'py>,
        threads: usize,
        n_trees: usize,
        progress: Option<&Py<PyAny>>,
        job: impl FnOnce(&Dataset, Option<&[f64]>, &Context) -> billhook_core::Result<T> + Send,
    ) -> PyResult<T> {
        let (table, kinds) = (&self.table.view()?, self.kinds());
        let (targets, weights) = (self.targets()?, self.weights()?);
        let steps = match Kernel::forced() {
            Some(Kernel::Parallel) => usize::MAX,
            _ => n_trees.saturating_mul(8 * kinds.len() + 32),
        };
        self.table.gate(py, threads, steps).progress(progress).run(|context| {
            let ranked = &Ranked::new(table, &kinds, context)?;
            job(&Dataset { table, ranked, targets }, weights, context)
        })
    }

    pub fn kinds(&self) -> Vec<Kind> {
        kinds(self.table.n_columns, &self.levels)
    }

    pub fn targets(&self) -> PyResult<Targets<'_>> {
        let strided = || PyValueError::new_err("y must be C-ordered");
        let targets = match &self.y {
            BorrowedTargets::Classes(codes) => {
                let codes = codes.as_array().to_slice().ok_or_else(strided)?;
                Targets::Classes { codes, n_classes: &self.n_classes }
            }
            BorrowedTargets::Numbers(values) => {
                let n_outputs = values.as_array().ncols();
                Targets::Numbers {
                    values: values.as_array().to_slice().ok_or_else(strided)?,
                    n_outputs,
                }
            }
        };
        targets.validate(self.table.n_rows).map_err(to_python)?;
        Ok(targets)
    }

    pub fn weights(&self) -> PyResult<Option<&[f64]>> {
        let weights = self.weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
        if weights.is_some_and(|weights| weights.len() != self.table.n_rows) {
            return Err(PyValueError::new_err("sample_weight must have one entry for each row"));
        }
        Ok(weights)
    }
}

/// `levels` has the number of levels of each categorical column, and whether they are ordered.
pub fn kinds(n_columns: usize, levels: &BTreeMap<usize, (u32, bool)>) -> Vec<Kind> {
    let kind = |column| match levels.get(&column) {
        None => Kind::Numeric,
        Some(&(levels, true)) => Kind::Ordered { levels },
        Some(&(levels, false)) => Kind::Nominal { levels },
    };
    (0..n_columns).map(kind).collect()
}
