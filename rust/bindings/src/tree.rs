//! A fitted tree as a Python object.

use std::sync::Arc;

use billhook_core::memory;
use billhook_core::model::{self, Node, Rule, Test, format};
use numpy::{Element, IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyType};

use crate::gate::{Gate, to_python};

/// scikit-learn's marks on a leaf.
const NO_CHILD: i64 = -1;
const NO_SPLIT: i32 = -2;

#[pyclass(frozen, module = "billhook._core")]
pub struct Tree(pub Arc<model::Tree>);

impl From<model::Tree> for Tree {
    fn from(tree: model::Tree) -> Self {
        Self(Arc::new(tree))
    }
}

#[pymethods]
impl Tree {
    #[new]
    fn decode(py: Python<'_>, data: &[u8]) -> PyResult<Self> {
        Gate::new(py, 1, 0).run(|_| format::decode(data)).map(Self::from)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, (Bound<'py, PyBytes>,))> {
        let data = Gate::new(py, 1, 0).run(|_| format::encode(&self.0))?;
        Ok((py.get_type::<Self>(), (PyBytes::new(py, &data),)))
    }

    /// A tree never changes, so it serves as its own copy.
    fn __deepcopy__<'py>(this: Bound<'py, Self>, _memo: Bound<'py, PyAny>) -> Bound<'py, Self> {
        this
    }

    #[getter]
    fn node_count(&self) -> usize {
        self.0.nodes.len()
    }

    #[getter]
    fn n_leaves(&self) -> usize {
        self.0.n_leaves()
    }

    #[getter]
    fn max_depth(&self) -> PyResult<u32> {
        Ok(self.0.depths().map_err(to_python)?.into_iter().max().unwrap_or(0))
    }

    #[getter]
    fn n_features(&self) -> usize {
        self.0.n_features
    }

    #[getter]
    fn n_classes(&self) -> &[u32] {
        self.0.values.n_classes()
    }

    #[getter]
    fn n_outputs(&self) -> usize {
        self.0.values.n_outputs()
    }

    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let threshold = |rule: Rule| match rule.test {
            Test::AtMost(threshold) | Test::UpToLevel(threshold) => threshold,
            Test::Listed(_) => f64::NAN,
        };
        let arrays = NodeArrays { nodes: &self.0.nodes, by_name: PyDict::new(py) };
        arrays.add("children_left", |at, node| node.rule.map_or(NO_CHILD, |_| at as i64 + 1))?;
        arrays
            .add("children_right", |_, node| node.rule.map_or(NO_CHILD, |_| node.right.into()))?;
        arrays.add_rule("feature", i64::from(NO_SPLIT), |rule| rule.feature.into())?;
        arrays.add_rule("threshold", f64::from(NO_SPLIT), threshold)?;
        arrays.add_rule("missing_go_to_left", 0_u8, |rule| rule.missing_left.into())?;
        arrays.add_rule("saw_missing", false, |rule| rule.saw_missing)?;
        arrays.add_rule("unseen_go_to_left", 0_u8, |rule| rule.unseen_left.into())?;
        arrays.add_rule("exact", true, |rule| rule.exact)?;
        arrays.add("impurity", |_, node| node.impurity)?;
        arrays.add("n_node_samples", |_, node| i64::from(node.rows))?;
        arrays.add("weighted_n_node_samples", |_, node| node.weight)?;
        Ok(arrays.by_name)
    }

    fn values<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (n_nodes, width) = (self.node_count(), self.0.values.n_channels());
        let mut dense = memory::filled(n_nodes * width, 0.0).map_err(to_python)?;
        for (node, value) in dense.chunks_mut(width).enumerate() {
            self.0.values.add_to(node, value);
        }
        dense.into_pyarray(py).reshape([n_nodes, width])
    }

    fn listed_levels<'py>(
        &self,
        py: Python<'py>,
        node: usize,
    ) -> PyResult<Option<Bound<'py, PyArray1<i32>>>> {
        let node = self.0.nodes.get(node).ok_or_else(|| PyIndexError::new_err("no such node"))?;
        let Some(Rule { test: Test::Listed(set), .. }) = node.rule else { return Ok(None) };
        let codes = self.0.level_sets.get(set as usize).iter().map(|&code| code as i32);
        Ok(Some(PyArray1::from_iter(py, codes)))
    }

    fn importances<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(self.0.importances().map_err(to_python)?.into_pyarray(py))
    }
}

/// Collects arrays that have an entry for each node.
struct NodeArrays<'a, 'py> {
    nodes: &'a [Node],
    by_name: Bound<'py, PyDict>,
}

impl NodeArrays<'_, '_> {
    fn add<T: Element>(&self, name: &str, entry: impl Fn(usize, &Node) -> T) -> PyResult<()> {
        let mut entries = memory::with_capacity(self.nodes.len()).map_err(to_python)?;
        entries.extend(self.nodes.iter().enumerate().map(|(at, node)| entry(at, node)));
        self.by_name.set_item(name, entries.into_pyarray(self.by_name.py()))
    }

    fn add_rule<T: Element + Copy>(
        &self,
        name: &str,
        on_leaf: T,
        entry: impl Fn(Rule) -> T,
    ) -> PyResult<()> {
        self.add(name, |_, node| node.rule.map_or(on_leaf, &entry))
    }
}
