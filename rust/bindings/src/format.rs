//! Many trees to bytes and back, on all threads.

use std::collections::BTreeMap;

use billhook_core::Error;
use billhook_core::model::format;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::gate::Gate;
use crate::inputs::kinds;
use crate::tree::Tree;

#[pyfunction]
pub fn encode_trees<'py>(
    py: Python<'py>,
    trees: Vec<PyRef<'py, Tree>>,
    threads: usize,
) -> PyResult<Vec<Bound<'py, PyBytes>>> {
    let trees: Vec<_> = trees.iter().map(|tree| &*tree.0).collect();
    let work = trees.iter().skip(1).map(|tree| 20 * tree.nodes.len()).sum();
    let encoded =
        Gate::new(py, threads, work).working().run(|context| context.map(trees, format::encode))?;
    let copy = |bytes: Vec<u8>| {
        PyBytes::new_with(py, bytes.len(), |copy| {
            copy.copy_from_slice(&bytes);
            Ok(())
        })
    };
    encoded.into_iter().map(copy).collect()
}

#[pyfunction]
pub fn decode_trees(
    py: Python<'_>,
    parts: Vec<PyReadonlyArray1<'_, u8>>,
    n_columns: usize,
    levels: BTreeMap<usize, (u32, bool)>,
    threads: usize,
) -> PyResult<Vec<Tree>> {
    let parts = parts.iter().map(|part| part.as_slice()).collect::<Result<Vec<_>, _>>()?;
    let kinds = kinds(n_columns, &levels);
    let decode = |bytes| match format::decode(bytes)? {
        tree if tree.suits(&kinds) => Ok(Tree::from(tree)),
        _ => Err(Error::invalid("a tree does not suit the columns")),
    };
    let work = parts.iter().skip(1).map(|part| 2 * part.len()).sum();
    Gate::new(py, threads, work).working().run(|context| context.map(parts, decode))
}
