//! Thresholds of one column at a time, from its rows in order. This is the plain method, which
//! sparse columns, absolute error and the random splitter use.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::SplitMix64;

use super::draw::mix;
use super::plan::Site;
use super::scanner::{Ascent, Scanner};
use super::standings::Cut;
use crate::criterion::{COUNT, Criterion, Rest, Side, merge};
use crate::data::{MISSING, Ranks, Row};
use crate::{Result, memory};

/// Sorts keys by their high halves.
#[inline(never)]
pub fn sort_by_rank(keys: &mut [u64]) {
    keys.sort_unstable_by_key(|key| (key >> 32) as u32);
}

/// A key for each row: its rank in the high half, its index in the low.
pub fn dense_keys<'k>(ranks: Ranks, rows: &[Row], keys: &'k mut Vec<u64>) -> Result<&'k mut [u64]> {
    let keys = memory::scratch(keys, rows.len())?;
    for (at, (key, row)) in (0u64..).zip(keys.iter_mut().zip(rows)) {
        *key = u64::from(ranks.of(row.id)) << 32 | at;
    }
    Ok(keys)
}

/// The same, from the keys of a sparse column's stored cells.
pub fn with_zeros<'k>(
    stored: &[u64],
    zero: u32,
    n_rows: usize,
    keys: &'k mut Vec<u64>,
) -> Result<&'k mut [u64]> {
    let keys = memory::scratch(keys, n_rows)?;
    (0u64..).zip(keys.iter_mut()).for_each(|(at, key)| *key = u64::from(zero) << 32 | at);
    stored.iter().for_each(|&key| keys[key as u32 as usize] = key);
    Ok(keys)
}

/// Offers every cut. Rows without a key have the rank `zero`.
pub fn scan<C: Criterion>(
    scanner: &mut Scanner<C>,
    mut ascent: Ascent,
    (rows, sorted): (&[Row], &[u64]),
    (zero, cell): (u32, &mut Vec<f64>),
) -> Result<()> {
    let criterion = scanner.judge.criterion;
    let present = ascent.set_aside_missing(criterion, rows, sorted);
    if sorted.len() == rows.len() {
        return ascent.climb(scanner, rows, present);
    }
    let zeros = memory::scratch(cell, criterion.width())?;
    zeros.fill(0.0);
    sorted.iter().for_each(|&key| criterion.add(&rows[key as u32 as usize], zeros));
    for entry in 0..zeros.len() {
        zeros[entry] = Rest(criterion.total(), &*zeros).at(entry);
    }
    let (below, above) = present.split_at(present.partition_point(|key| key >> 32 < zero.into()));
    ascent.climb(scanner, rows, below)?;
    merge(ascent.left, zeros);
    ascent.cut(scanner, Cut::Rank(zero))?;
    ascent.climb(scanner, rows, above)
}

/// One threshold, drawn evenly between the column's least and greatest values in the node. Keys may
/// be in any order.
pub fn draw_cut(site: &Site, column: u32, keys: &[u64]) -> Option<Cut> {
    let value = |key: u64| {
        site.plan.data.table.value(site.rows[key as u32 as usize].id as usize, column as usize)
    };
    let present = || keys.iter().copied().filter(|key| key >> 32 < MISSING.into());
    let (first, last) = (present().min()?, present().max()?);
    if first >> 32 == last >> 32 {
        return Some(Cut::Rank((last >> 32) as u32));
    }
    let share: f64 = SplitMix64::seed_from_u64(mix(site.seed, !u64::from(column))).random();
    let (least, most) = (value(first), value(last));
    let drawn = least * (1.0 - share) + most * share;
    let threshold = if (least..most).contains(&drawn) { drawn } else { least };
    // Ranks order values, so only a key between the two nearest known so far needs looking up.
    let (mut below, mut above) = (first >> 32, last >> 32);
    for key in present() {
        if (key >> 32).wrapping_sub(below + 1) < above - below - 1 {
            *(if value(key) <= threshold { &mut below } else { &mut above }) = key >> 32;
        }
    }
    Some(Cut::Drawn(below as u32, threshold))
}

/// Offers one cut. Keys may be in any order.
pub fn offer_one<C: Criterion>(
    scanner: &mut Scanner<C>,
    ascent: Ascent,
    (rows, keys): (&[Row], &[u64]),
    cut: Cut,
) -> Result<()> {
    let (criterion, at_most) = (scanner.judge.criterion, cut.last_left_rank());
    for (&key, row) in keys.iter().zip(rows) {
        match (key >> 32) as u32 {
            MISSING => criterion.add(row, ascent.missing),
            rank if rank <= at_most => criterion.add(row, ascent.left),
            _ => {}
        }
    }
    debug_assert!(ascent.left[COUNT] > 0.0);
    ascent.cut(scanner, cut)
}
