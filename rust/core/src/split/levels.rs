//! Tallies the levels of nominal columns, in time that follows the node and not the column.

use super::group::Group;
use super::plan::Site;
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
    /// In order, so that [`MISSING`] is last if it is there.
    pub codes: Vec<u32>,
    /// A cell for each.
    pub cells: Vec<f64>,
    /// For each code and then for missing: one more than its index in `codes`. Zero between uses.
    places: Vec<u32>,
    tally: Tally,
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
                self.cells.extend_from_slice(cell);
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
        let codes = memory::scratch(&mut self.codes, site.rows.len().min(places.len() + 1))?;
        let mut found = 0;
        for row in site.rows {
            codes[found] = ranks.of(row.id);
            found += usize::from(std::mem::replace(&mut places[place(codes[found])], 1) == 0);
        }
        self.codes.truncate(found);
        self.codes.sort_unstable();
        (1..).zip(&self.codes).for_each(|(at, &code)| places[place(code)] = at);
        let width = criterion.width();
        self.cells.clear();
        let cells = memory::scratch(&mut self.cells, found * width);
        let filled = cells.map(|cells| {
            for row in site.rows {
                let at = places[place(ranks.of(row.id))] as usize - 1;
                criterion.add(row, &mut cells[at * width..][..width]);
            }
        });
        self.codes.iter().for_each(|&code| places[place(code)] = 0);
        filled
    }

    /// Where a code that is present is in `codes`.
    pub fn index_of(&self, code: u32) -> usize {
        self.codes.partition_point(|&other| other < code)
    }
}
