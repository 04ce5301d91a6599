//! A pass up one column's ranks, which offers cuts to the scanner as rows join the left side.

use super::scanner::{Place, Scanner};
use super::standings::Cut;
use crate::Result;
use crate::criterion::{COUNT, Criterion, Union, merge};
use crate::data::{MISSING, Row};

/// So many rows are passed over at once where no cut among them could win.
const STRIDE: usize = 16;

pub struct Ascent<'a> {
    column: u32,
    pub left: &'a mut [f64],
    /// The rows whose value is missing. Fill it before the first cut.
    pub missing: &'a mut [f64],
    stride: &'a mut [f64],
}

impl<'a> Ascent<'a> {
    #[inline(always)]
    pub fn new(column: u32, width: usize, cells: &'a mut Vec<f64>) -> Self {
        cells.clear();
        cells.resize(3 * width, 0.0);
        let (left, rest) = cells.split_at_mut(width);
        let (missing, stride) = rest.split_at_mut(width);
        Self { column, left, missing, stride }
    }

    /// Offers the rows so far as the left side, without the missing rows and then with them.
    #[inline(never)]
    pub fn cut<C: Criterion>(&self, scanner: &mut Scanner<C>, cut: Cut) -> Result<()> {
        let (column, left, missing) = (self.column, &*self.left, &*self.missing);
        let has_missing = missing[COUNT] > 0.0;
        scanner.offer(Place { column, cut, missing_left: has_missing.then_some(false) }, left)?;
        if has_missing && left[COUNT] > 0.0 {
            scanner.offer(Place { column, cut, missing_left: Some(true) }, Union(left, missing))?;
        }
        Ok(())
    }

    /// Takes rows in order, cutting after each distinct rank. A key holds a rank in its high half
    /// and an index into `rows` in its low half.
    #[inline(never)]
    pub fn climb<C: Criterion>(
        &mut self,
        scanner: &mut Scanner<C>,
        rows: &[Row],
        keys: &[u64],
    ) -> Result<()> {
        if keys.len() < 2 * STRIDE || scanner.standings.keep_all {
            return self.step(scanner, rows, keys, keys.len());
        }
        let (criterion, width) = (scanner.judge.criterion, scanner.judge.criterion.width());
        for start in (0..keys.len()).step_by(STRIDE) {
            let (keys, count) = (&keys[start..], STRIDE.min(keys.len() - start));
            let (left, stride) = (&mut self.left[..width], &mut self.stride[..width]);
            stride.fill(0.0);
            add_rows(criterion, rows, &keys[..count], stride);
            let mut ceiling: f64 = criterion.ceiling(&*left, stride);
            if self.missing[COUNT] > 0.0 {
                ceiling = ceiling.max(criterion.ceiling(Union(&*left, &*self.missing), stride));
            }
            if ceiling + scanner.standings.tolerance() < scanner.standings.floor() {
                merge(left, stride);
            } else {
                self.step(scanner, rows, keys, count)?;
            }
        }
        Ok(())
    }

    /// Takes the first `count` keys one by one.
    #[inline(never)]
    fn step<C: Criterion>(
        &mut self,
        scanner: &mut Scanner<C>,
        rows: &[Row],
        keys: &[u64],
        count: usize,
    ) -> Result<()> {
        let (judge, direction) = (scanner.judge, scanner.judge.direction(self.column));
        let (has_missing, mut floor) = (self.missing[COUNT] > 0.0, scanner.standings.floor());
        // A narrow cell stays in registers, and is written back only for a cut that could win.
        let mut narrow = [self.left[0], self.left[1], self.left[2], self.left[3]];
        for (at, &key) in keys[..count].iter().enumerate() {
            let left = if C::NARROW { &mut narrow } else { &mut *self.left };
            judge.criterion.add(&rows[key as u32 as usize], left);
            if ends_run(keys, at) && (has_missing || judge.score(&*left, direction) >= floor) {
                if C::NARROW {
                    self.left[..4].copy_from_slice(&narrow);
                }
                self.cut(scanner, Cut::Rank((key >> 32) as u32))?;
                floor = scanner.standings.floor();
            }
        }
        if C::NARROW {
            self.left[..4].copy_from_slice(&narrow);
        }
        Ok(())
    }

    /// Moves the missing rows at the end of sorted keys into their cell, and gives the others.
    pub fn set_aside_missing<'k>(
        &mut self,
        criterion: &impl Criterion,
        rows: &[Row],
        keys: &'k [u64],
    ) -> &'k [u64] {
        let (present, missing) = keys.split_at(count_present(keys));
        add_rows(criterion, rows, missing, self.missing);
        present
    }
}

/// How many of these sorted keys are not of missing values.
pub fn count_present(keys: &[u64]) -> usize {
    keys.partition_point(|key| key >> 32 < MISSING.into())
}

/// Whether the next key, if any, has another rank.
#[inline(always)]
pub fn ends_run(keys: &[u64], at: usize) -> bool {
    keys.get(at + 1).is_none_or(|next| next >> 32 != keys[at] >> 32)
}

/// Adds the rows that these keys index to a cell.
#[inline]
pub fn add_rows<C: Criterion>(criterion: &C, rows: &[Row], keys: &[u64], cell: &mut [f64]) {
    let rows = keys.iter().map(|&key| &rows[key as u32 as usize]);
    if C::NARROW {
        let (narrow_cell, mut sum) = (criterion.narrow_cells(), [0.0; 4]);
        rows.for_each(|row| merge(&mut sum, &narrow_cell(row)));
        merge(cell, &sum);
    } else {
        rows.for_each(|row| criterion.add(row, cell));
    }
}
