//! The kernel for large nodes: an exact search at about the cost of a histogram.
//!
//! Rows are tallied into bins of ranks, and the cuts between bins are scored. The criterion also
//! bounds what any cut inside a bin could score. Only the bins whose ceiling reaches the node's
//! best score are opened, and their few rows sorted and scanned.

use fearless_simd::{f64x4, f64x8, prelude::*, u32x8};

use super::lanes::{Group, PerLane, Room, Scores, Sweep};
use super::scanner::{Ascent, Judge, Scanner};
use crate::criterion::{COUNT, Criterion, WEIGHT, merge};
use crate::data::{MISSING, Ranks, Row};
use crate::vector::{LANES, Real};
use crate::{Result, memory};

/// Rows whose bins are worked out together, so that their loads overlap.
const TILE: usize = 64;

/// How each lane's ranks map to bins. The first and last bins also take whatever lies beyond them,
/// and one more bin takes the missing values.
#[derive(Clone, Copy, Default)]
pub struct Binning {
    bins: u32,
    base: PerLane<u32>,
    shift: PerLane<u32>,
    /// Lanes in which each rank has a bin to itself, so that there is nothing to open.
    whole: PerLane<bool>,
}

impl Binning {
    /// A bin for each rank below `bins`.
    pub fn whole(bins: u32) -> Self {
        Self { bins, whole: [true; LANES], ..Self::default() }
    }

    /// Spreads the bins over the range of a few of the rows, about one for each bin.
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, group: &Group, ranks: &[u32], rows: &[Row], bins: u32) -> Self {
        let mut binning =
            Self { bins, whole: group.distinct.map(|n| n <= bins), ..Self::default() };
        if binning.whole == [true; LANES] {
            return binning;
        }
        let (mut least, mut past) = (u32x8::splat(simd, MISSING), u32x8::splat(simd, 0));
        for row in rows.iter().step_by((rows.len() / bins as usize).max(1)) {
            let ranks = group.load(simd, ranks, row.id);
            // Adding one wraps a missing rank to the bottom.
            (least, past) = (least.min(ranks), past.max(ranks + 1));
        }
        for lane in (0..LANES).filter(|&lane| group.distinct[lane] > bins) {
            let (least, span) = match past[lane] {
                0 => (0, group.distinct[lane]),
                past => (least[lane], past - least[lane]),
            };
            let shift = span.div_ceil(bins).next_power_of_two().trailing_zeros();
            let slack = ((u64::from(bins) << shift) - u64::from(span)) / 2;
            (binning.base[lane], binning.shift[lane]) = (least.saturating_sub(slack as u32), shift);
        }
        binning
    }

    #[inline(always)]
    fn bin(&self, lane: usize, rank: u32) -> usize {
        let bin = (rank.saturating_sub(self.base[lane]) >> self.shift[lane]).min(self.bins - 1);
        (bin + u32::from(rank == MISSING)) as usize
    }

    fn last_rank(&self, lane: usize, bin: usize) -> u32 {
        let past = u64::from(self.base[lane]) + ((bin as u64 + 1) << self.shift[lane]);
        let last = if bin + 1 == self.bins as usize { u64::MAX } else { past - 1 };
        last.min(u64::from(MISSING - 1)) as u32
    }
}

/// Cells by bin, then by lane.
#[derive(Default)]
pub struct Tally {
    store: Vec<Line>,
    len: usize,
}

/// Keeps cells from straddling cache lines.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([f64; 8]);

impl Tally {
    #[inline(always)]
    fn quads(&self) -> &[[f64; 4]] {
        bytemuck::cast_slice(&self.store[..self.len])
    }

    #[inline(always)]
    pub fn cell(&self, bin: usize, lane: usize, width: usize) -> &[f64] {
        &self.quads().as_flattened()[(bin * LANES + lane) * width..][..width]
    }

    pub fn missing_bin(&self, width: usize) -> usize {
        self.len / width - 1
    }

    pub fn absorb(&mut self, other: &Self) {
        merge(bytemuck::cast_slice_mut(&mut self.store), other.quads().as_flattened());
    }

    #[inline(always)]
    pub fn fill<S: Simd, C: Criterion>(
        &mut self,
        simd: S,
        criterion: &C,
        (group, binning): (&Group, &Binning),
        (ranks, rows): (&[u32], &[Row]),
    ) -> Result<()> {
        self.len = (binning.bins as usize + 1) * criterion.width();
        let lines = memory::scratch(&mut self.store, self.len)?;
        lines.fill(Line::default());
        let quads = bytemuck::cast_slice_mut(lines);
        let base = u32x8::load_array(simd, binning.base);
        let shift = u32x8::load_array(simd, binning.shift);
        let lanes = u32x8::load_array(simd, std::array::from_fn(|lane| lane as u32));
        let gaps = u32x8::splat(simd, binning.bins);
        let mut starts = [[0; LANES]; TILE];
        for rows in rows.chunks(TILE) {
            for (starts, row) in starts.iter_mut().zip(rows) {
                let ranks = group.load(simd, ranks, row.id);
                let bins = ((ranks.max(base) - base) >> shift).min(gaps - 1);
                let cells = (ranks.simd_eq(MISSING).select(gaps, bins) << LANES.ilog2()) + lanes;
                *starts =
                    (if C::NARROW { cells } else { cells * (criterion.width() as u32 / 4) }).into();
            }
            // A fixed count lets the compiler unroll the loop over lanes.
            match group.used {
                ..=2 => add_rows::<2, S, C>(simd, criterion, quads, rows, &starts),
                3..=4 => add_rows::<4, S, C>(simd, criterion, quads, rows, &starts),
                5..=6 => add_rows::<6, S, C>(simd, criterion, quads, rows, &starts),
                _ => add_rows::<LANES, S, C>(simd, criterion, quads, rows, &starts),
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn add_rows<const USED: usize, S: Simd, C: Criterion>(
    simd: S,
    criterion: &C,
    quads: &mut [[f64; 4]],
    rows: &[Row],
    starts: &[PerLane<u32>; TILE],
) {
    for (row, starts) in rows.iter().zip(starts) {
        if C::NARROW {
            let own = f64x4::load_array(simd, criterion.narrow_cell(row));
            for &start in &starts[..USED] {
                let cell = &mut quads[start as usize];
                *cell = (f64x4::load_array_ref(simd, cell) + own).into();
            }
        } else if let Some(entry) = criterion.lone_entry(row) {
            let weight = row.weight;
            for &start in &starts[..USED] {
                let cell = &mut quads[start as usize];
                (cell[COUNT], cell[WEIGHT]) = (cell[COUNT] + 1.0, cell[WEIGHT] + weight);
                quads.as_flattened_mut()[4 * start as usize + entry] += weight;
            }
        } else {
            for &start in &starts[..USED] {
                criterion.add(row, quads[start as usize..].as_flattened_mut());
            }
        }
    }
}

/// One group's bins.
#[derive(Default)]
pub struct Histogram {
    pub binning: Binning,
    pub tally: Tally,
    ceilings: Vec<PerLane<f64>>,
    /// Each lane's highest ceiling.
    pub top: PerLane<f64>,
}

/// Buffers for opening bins.
#[derive(Default)]
pub struct Opener {
    open: Vec<bool>,
    keys: Vec<u64>,
}

impl Histogram {
    /// Scores the cuts between bins, and bounds those inside them.
    #[inline(always)]
    pub fn sweep<S: Simd, C: Criterion>(
        &mut self,
        simd: S,
        judge: &Judge<C>,
        group: &Group,
        scores: &mut Scores,
    ) -> Result<()> {
        let (bins, size) = (self.binning.bins as usize, judge.criterion.width() / 4);
        let (starts, mut room) = (std::array::from_fn(|lane| lane * size), Room::new());
        let mut sweep = Sweep::new(simd, judge, group, &mut room);
        let (quads, missing) = self.tally.quads().split_at(bins * LANES * size);
        if group.has_missing {
            sweep.set_missing(missing, starts);
        }
        let bounded = self.binning.whole != [true; LANES];
        let mut best = f64x8::splat(simd, f64::NEG_INFINITY);
        let mut top = best;
        let edges = memory::scratch(&mut scores.edges, bins)?;
        let ceilings = memory::scratch(&mut self.ceilings, bins)?;
        for ((edge, ceiling), quads) in
            edges.iter_mut().zip(ceilings).zip(quads.chunks_exact(LANES * size))
        {
            sweep.set_bucket(quads, starts);
            if bounded {
                let bound = sweep.ceiling();
                (*ceiling, top) = (bound.into(), top.larger(bound));
            }
            let score = sweep.advance();
            (*edge, best) = (score.into(), best.larger(score));
        }
        (scores.best, self.top) = (best.into(), top.into());
        for lane in (0..LANES).filter(|&lane| self.binning.whole[lane]) {
            self.top[lane] = f64::NEG_INFINITY;
        }
        Ok(())
    }

    /// Offers the lane's cuts that could reach the floor.
    #[inline(always)]
    pub fn settle<C: Criterion>(
        &self,
        scanner: &mut Scanner<C>,
        mut ascent: Ascent,
        (lane, scores): (usize, &Scores),
        (ranks, rows, opener): (Ranks, &[Row], &mut Opener),
    ) -> Result<()> {
        let (bins, width) = (self.binning.bins as usize, scanner.judge.criterion.width());
        let floor = scanner.standings.floor();
        // Ceilings carry rounding of their own.
        let bar = floor - scanner.standings.tolerance();
        let mut keys =
            self.open(lane, bar, width, (ranks, rows), (&mut opener.open, &mut opener.keys))?;
        merge(ascent.missing, self.tally.cell(bins, lane, width));
        for (bin, edges) in scores.edges[..bins].iter().enumerate() {
            let cell = self.tally.cell(bin, lane, width);
            if !keys.is_empty() && opener.open[bin] {
                let (inside, later) = keys.split_at(cell[COUNT] as usize);
                ascent.climb(scanner, rows, inside)?;
                keys = later;
            } else if edges[lane] >= floor && cell[COUNT] > 0.0 {
                ascent.take(scanner, cell, self.binning.last_rank(lane, bin))?;
            } else {
                merge(ascent.left, cell);
            }
        }
        Ok(())
    }

    /// Marks the bins whose ceiling reaches `bar`, and gives their rows' keys in order.
    #[inline(always)]
    fn open<'k>(
        &self,
        lane: usize,
        bar: f64,
        width: usize,
        (ranks, rows): (Ranks, &[Row]),
        (open, keys): (&mut Vec<bool>, &'k mut Vec<u64>),
    ) -> Result<&'k [u64]> {
        if self.top[lane] < bar {
            return Ok(&[]);
        }
        let (binning, bins) = (self.binning, self.binning.bins as usize);
        let (open, mut count) = (memory::scratch(open, bins + 1)?, 0.0);
        for (bin, (open, ceilings)) in open.iter_mut().zip(&self.ceilings[..bins]).enumerate() {
            let single = binning.shift[lane] == 0 && bin > 0 && bin + 1 < bins;
            *open = ceilings[lane] >= bar && !single;
            count += if *open { self.tally.cell(bin, lane, width)[COUNT] } else { 0.0 };
        }
        open[bins] = false;
        if count == 0.0 {
            return Ok(&[]);
        }
        // Every row is written, and only a wanted one is kept, so there is no branch to mispredict.
        let (keys, mut kept) = (memory::scratch(keys, count as usize + 1)?, 0);
        for (at, row) in (0u64..).zip(rows) {
            let rank = ranks.of(row.id);
            keys[kept] = u64::from(rank) << 32 | at;
            kept += usize::from(open[binning.bin(lane, rank)]);
        }
        keys[..kept].sort_unstable_by_key(|key| (key >> 32) as u32);
        Ok(&keys[..kept])
    }
}
