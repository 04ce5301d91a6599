//! Tallies the levels of nominal columns, in time that follows the node and not the column.

use std::hint::select_unpredictable;

use super::group::Group;
use super::plan::Site;
use super::sorted::sort_by_rank;
use super::tally::{Binning, Tally};
use crate::criterion::{COUNT, Criterion};
use crate::data::{MISSING, Ranks};
use crate::vector::LANES;
use crate::{Result, memory};

/// A histogram of levels is kept to about this many entries for each column.
const MOST_ENTRIES: usize = 1 << 11;

/// The levels of one column that are present in a node.
#[derive(Default)]
pub struct Levels {
    /// Once sorted, [`MISSING`] is last if it is there.
    pub codes: Vec<u32>,
    /// A cell for each.
    pub cells: Vec<f64>,
    /// For each code and then for missing: one more than its index in `codes`. Zero between uses.
    places: Vec<u32>,
    tally: Tally,
    met: Vec<u32>,
    keys: Vec<u64>,
    unsorted: Vec<f64>,
}

impl Levels {
    /// Tallies together as many of the first `columns` as have few levels for the node's size, and
    /// says how many that is. Fetch each with [`Self::take_lane`].
    pub fn tally_lanes<C: Criterion>(
        &mut self,
        criterion: &C,
        site: &Site,
        columns: &[u32],
    ) -> Result<usize> {
        let ranked = site.plan.data.ranked;
        let levels = |column: u32| ranked.columns[column as usize].spread.distinct;
        let most = (4 + site.rows.len()).min(MOST_ENTRIES / criterion.width());
        let count =
            columns.iter().take(LANES).take_while(|&&at| levels(at) as usize <= most).count();
        if count > 0 {
            let group = Group::new(ranked, &columns[..count]);
            let binning = Binning::whole(levels(columns[count - 1]).max(1));
            self.tally.fill(criterion, site, (&group, &binning), site.rows)?;
        }
        Ok(count)
    }

    pub fn take_lane<C: Criterion>(&mut self, criterion: &C, lane: usize, levels: u32) {
        let width = criterion.width();
        self.codes.clear();
        self.cells.clear();
        let missing = (MISSING, self.tally.missing_bin(width));
        for (code, bin) in (0..levels).map(|code| (code, code as usize)).chain([missing]) {
            let cell = self.tally.cell(bin, lane, width);
            if cell[COUNT] > 0.0 {
                self.codes.push(code);
                append(&mut self.cells, cell);
            }
        }
    }

    /// Tallies one column, however many levels it has.
    pub fn tally<C: Criterion>(
        &mut self,
        criterion: &C,
        site: &Site,
        ranks: Ranks,
        levels: u32,
    ) -> Result<()> {
        let places = memory::scratch(&mut self.places, levels as usize + 1)?;
        let place = |code: u32| code.min(levels) as usize;
        let (width, most) = (criterion.width(), site.rows.len().min(places.len()));
        let codes = memory::scratch(&mut self.met, most + 1)?;
        // Narrow cells are cheap to clear in advance, which leaves the loop with no branch.
        self.cells.clear();
        memory::scratch(&mut self.cells, if C::NARROW { most * width } else { 0 })?;
        let mut found = 0;
        for row in site.rows {
            codes[found] = ranks.of(row.id);
            let place = &mut places[place(codes[found])];
            found += usize::from(*place == 0);
            *place = select_unpredictable(*place == 0, found as u32, *place);
            if !C::NARROW {
                memory::scratch(&mut self.cells, found * width)?;
            }
            criterion.add(row, &mut self.cells[(*place as usize - 1) * width..][..width]);
        }
        codes[..found].iter().for_each(|&code| places[place(code)] = 0);
        self.cells.truncate(found * width);
        self.codes.clear();
        self.codes.extend_from_slice(&codes[..found]);
        Ok(())
    }

    /// Puts the levels in order of code. It is left until needed, as many columns are dropped first.
    pub fn sort(&mut self, width: usize) -> Result<()> {
        if self.codes.is_sorted() {
            return Ok(());
        }
        let keys = memory::scratch(&mut self.keys, self.codes.len())?;
        for (at, (key, &code)) in (0..).zip(keys.iter_mut().zip(&self.codes)) {
            *key = u64::from(code) << 32 | at;
        }
        sort_by_rank(keys);
        std::mem::swap(&mut self.cells, &mut self.unsorted);
        self.cells.clear();
        memory::reserve(&mut self.cells, self.unsorted.len())?;
        for (code, &key) in self.codes.iter_mut().zip(&*keys) {
            *code = (key >> 32) as u32;
            append(&mut self.cells, &self.unsorted[key as u32 as usize * width..][..width]);
        }
        Ok(())
    }

    /// Where a code that is present is in `codes`.
    pub fn index_of(&self, code: u32) -> usize {
        self.codes.partition_point(|&other| other < code)
    }
}

/// By quads, because a copy of unknown length is a call.
#[inline(always)]
fn append(cells: &mut Vec<f64>, cell: &[f64]) {
    cell.as_chunks::<4>().0.iter().for_each(|quad| cells.extend_from_slice(quad));
}
