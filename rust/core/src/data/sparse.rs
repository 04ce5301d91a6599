//! The ranks of a sparse matrix's stored cells, by row and by column. Zeros stay implicit.

use super::ranking::Ranker;
use super::{SparseRows, Table};
use crate::runtime::Context;
use crate::{Error, Result, memory};

/// Columns sorted by one task.
const SORTED_TOGETHER: usize = 16;

/// All cells are ranked together, so one rank stands for zero in every column.
pub struct SparseRanks<'a> {
    pub rows: SparseRows<'a>,
    /// Beside `rows.values`. The cells of a column that is also given singly count as zero.
    pub ranks: Vec<u32>,
    pub zero: u32,
    starts: Vec<usize>,
    /// Rank in the high half and row in the low, sorted within each column.
    by_column: Vec<u64>,
}

impl<'a> SparseRanks<'a> {
    pub(super) fn new(table: &Table, rows: SparseRows<'a>, context: &Context) -> Result<Self> {
        let n_cells = rows.columns.len();
        if n_cells >= i32::MAX as usize {
            return Err(Error::invalid("a sparse X may store at most 2,147,483,646 cells"));
        }
        let mut values = memory::with_capacity(n_cells + 1)?;
        let mut starts = memory::filled(table.n_columns() + 1, 0)?;
        for (at, &column) in rows.columns.iter().enumerate() {
            let value = rows.values.value(at);
            if value.is_infinite() {
                return Err(Error::infinite(column as usize));
            }
            let is_single = table.has_singles() && table.column(column as usize).is_some();
            let value = if is_single { 0.0 } else { value };
            starts[column as usize] += usize::from(value != 0.0);
            values.push(value);
        }
        values.push(0.0);
        let mut ranks = memory::zeroed(values.len())?;
        Ranker::default().rank(values.as_slice().into(), 0, &mut ranks, context)?;
        let zero = ranks[n_cells];
        drop(values);

        // Each start begins as its column's end, and comes down as the column fills.
        let mut stored = 0;
        for start in &mut starts {
            stored += *start;
            *start = stored;
        }
        let mut by_column = memory::zeroed(stored)?;
        for row in (0..table.n_rows()).rev() {
            for at in rows.span(row).filter(|&at| ranks[at] != zero) {
                let start = &mut starts[rows.columns[at] as usize];
                *start -= 1;
                by_column[*start] = u64::from(ranks[at]) << 32 | row as u64;
            }
        }
        let mut unsorted = &mut by_column[..];
        let batches = (0..table.n_columns()).step_by(SORTED_TOGETHER).filter_map(|first| {
            let starts = &starts[first..=table.n_columns().min(first + SORTED_TOGETHER)];
            Some((starts, unsorted.split_off_mut(..starts[starts.len() - 1] - starts[0])?))
        });
        context.map(batches, |(starts, cells)| {
            for span in starts.windows(2) {
                cells[span[0] - starts[0]..span[1] - starts[0]].sort_unstable();
            }
            Ok(())
        })?;
        Ok(Self { rows, ranks, zero, starts, by_column })
    }

    /// The column's cells other than zero, in order: rank in the high half, row in the low.
    #[inline]
    pub fn column(&self, column: u32) -> &[u64] {
        &self.by_column[self.starts[column as usize]..self.starts[column as usize + 1]]
    }

    #[inline]
    pub fn rank(&self, row: u32, column: u32) -> u32 {
        self.rows.find(row as usize, column as usize).map_or(self.zero, |at| self.ranks[at])
    }
}
