//! Prediction.

use std::sync::Arc;

use super::Tree;
use crate::data::Table;
use crate::runtime::Context;
use crate::{Error, Result, memory};

pub struct Predictor {
    trees: Vec<Arc<Tree>>,
}

impl Predictor {
    pub fn new(trees: Vec<Arc<Tree>>) -> Result<Self> {
        let first = trees.first().ok_or_else(|| Error::invalid("a model needs a tree"))?;
        if !trees.iter().all(|tree| tree.is_like(first)) {
            return Err(Error::invalid("the trees differ in their columns or outputs"));
        }
        Ok(Self { trees })
    }

    pub fn trees(&self) -> &[Arc<Tree>] {
        &self.trees
    }

    fn check(&self, table: &Table) -> Result<()> {
        if table.n_columns() != self.trees[0].n_features {
            return Err(Error::invalid("the table's columns do not match the model's"));
        }
        let infinite = |&at: &usize| (0..table.n_rows()).any(|r| table.value(r, at).is_infinite());
        (0..table.n_columns()).find(infinite).map_or(Ok(()), |at| Err(Error::infinite(at)))
    }

    /// Rows × trees: leaf ids.
    pub fn apply(&self, table: &Table, _: &Context) -> Result<Vec<i64>> {
        self.check(table)?;
        let leaves = |row| self.trees.iter().map(move |tree| tree.leaf(table, row) as i64);
        Ok((0..table.n_rows()).flat_map(leaves).collect())
    }

    /// Rows × channels: the trees' mean value.
    pub fn predict(&self, table: &Table, _: &Context) -> Result<Vec<f64>> {
        self.check(table)?;
        let width = self.trees[0].values.n_channels();
        let mut means = memory::filled(table.n_rows() * width, 0.0)?;
        for (row, sums) in means.chunks_mut(width).enumerate() {
            self.trees.iter().for_each(|tree| tree.values.add_to(tree.leaf(table, row), sums));
            sums.iter_mut().for_each(|sum| *sum /= self.trees.len() as f64);
        }
        Ok(means)
    }

    /// Rows × outputs: the first class with the largest mean share.
    pub fn classify(&self, table: &Table, context: &Context) -> Result<Vec<i64>> {
        let means = self.predict(table, context)?;
        let (mut rest, mut classes) = (&means[..], Vec::new());
        for _ in 0..table.n_rows() {
            for &n in self.trees[0].values.n_classes() {
                let shares = rest.split_off(..n as usize).unwrap_or_default();
                let better = |best, at| if shares[at] > shares[best] { at } else { best };
                classes.push((0..shares.len()).fold(0, better) as i64);
            }
        }
        Ok(classes)
    }
}
