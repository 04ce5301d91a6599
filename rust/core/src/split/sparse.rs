//! Finds a node's stored cells in sparse columns, in time that follows the cells, not the zeros.

use crate::data::{Row, SparseRanks};
use crate::{Result, memory};

#[derive(Default)]
pub struct SparseCells {
    /// For each of the table's rows, its index in the node that last held it.
    index_of: Vec<u32>,
    /// For each column: zero if unwanted, one if wanted, or two more than its place in `lists`.
    list_of: Vec<u32>,
    /// The columns found, and their keys. Lists past `found` are spare.
    lists: Vec<(u32, Vec<u64>)>,
    found: usize,
}

impl SparseCells {
    /// Each wanted column that is not all zero in the node, with the sorted keys of its other
    /// cells: rank in the high half, index in the node in the low. `None` wants every column.
    pub fn collect(
        &mut self,
        (sparse, n_rows, n_columns): (&SparseRanks, usize, usize),
        rows: &[Row],
        wanted: Option<&[u32]>,
    ) -> Result<&[(u32, Vec<u64>)]> {
        self.found = 0;
        let through_rows = rows.len() * sparse.ranks.len().div_ceil(n_rows);
        let through_columns =
            |columns: &[u32]| columns.iter().map(|&at| sparse.column(at).len()).sum::<usize>();
        match wanted {
            Some(columns) if through_columns(columns) < 2 * through_rows => {
                self.by_columns(sparse, n_rows, rows, columns)?;
            }
            _ => self.by_rows(sparse, n_columns, rows, wanted)?,
        }
        Ok(&self.lists[..self.found])
    }

    fn start_list(lists: &mut Vec<(u32, Vec<u64>)>, at: usize, column: u32) -> Result<()> {
        if at == lists.len() {
            memory::push(lists, (column, Vec::new()))?;
        }
        // A list that once held a long column is not kept that long for a short one.
        lists[at].1.clear();
        lists[at].1.shrink_to(64);
        lists[at].0 = column;
        Ok(())
    }

    /// Reads whole columns, which are already sorted, and keeps the node's rows.
    fn by_columns(
        &mut self,
        sparse: &SparseRanks,
        n_rows: usize,
        rows: &[Row],
        columns: &[u32],
    ) -> Result<()> {
        let index_of = memory::scratch(&mut self.index_of, n_rows)?;
        (0..).zip(rows).for_each(|(at, row)| index_of[row.id as usize] = at);
        for &column in columns {
            Self::start_list(&mut self.lists, self.found, column)?;
            let keys = &mut self.lists[self.found].1;
            for &cell in sparse.column(column) {
                let at = index_of[cell as u32 as usize];
                if rows.get(at as usize).is_some_and(|row| row.id == cell as u32) {
                    memory::push(keys, cell >> 32 << 32 | u64::from(at))?;
                }
            }
            self.found += usize::from(!keys.is_empty());
        }
        Ok(())
    }

    /// Reads the node's rows, and keeps the wanted columns.
    fn by_rows(
        &mut self,
        sparse: &SparseRanks,
        n_columns: usize,
        rows: &[Row],
        wanted: Option<&[u32]>,
    ) -> Result<()> {
        let list_of = memory::scratch(&mut self.list_of, n_columns)?;
        wanted.unwrap_or_default().iter().for_each(|&column| list_of[column as usize] = 1);
        for (at, row) in (0u64..).zip(rows) {
            let span = sparse.rows.span(row.id as usize);
            for (&column, &rank) in
                sparse.rows.columns[span.clone()].iter().zip(&sparse.ranks[span])
            {
                let list = &mut list_of[column as usize];
                if (*list == 0 && wanted.is_some()) || rank == sparse.zero {
                    continue;
                }
                if *list < 2 {
                    Self::start_list(&mut self.lists, self.found, column as u32)?;
                    (*list, self.found) = (self.found as u32 + 2, self.found + 1);
                }
                memory::push(&mut self.lists[*list as usize - 2].1, u64::from(rank) << 32 | at)?;
            }
        }
        wanted.unwrap_or_default().iter().for_each(|&column| list_of[column as usize] = 0);
        for (column, keys) in &mut self.lists[..self.found] {
            list_of[*column as usize] = 0;
            super::sorted::sort_by_rank(keys);
        }
        Ok(())
    }
}
