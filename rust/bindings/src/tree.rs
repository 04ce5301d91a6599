//! A fitted tree as a Python object.

use std::sync::Arc;

use billhook_core::model;
use pyo3::prelude::*;

#[pyclass(frozen, module = "billhook._core")]
pub struct Tree(pub Arc<model::Tree>);

impl From<model::Tree> for Tree {
    fn from(tree: model::Tree) -> Self {
        Self(Arc::new(tree))
    }
}
