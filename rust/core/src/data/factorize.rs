//! Numbers a column's distinct values in order of first appearance, by hashing.

use std::hash::Hash;
use std::mem::take;
use std::ops::Range;

use hashbrown::HashMap;

use super::MISSING_CODE;
use crate::runtime::Context;
use crate::{Error, Result, memory};

const ROWS_BETWEEN_CHECKS: usize = 1 << 16;
const RECENT_SLOTS: usize = 1 << 12;

pub trait Key: Copy + Hash + Eq {
    /// A hash that is cheap rather than good. Its high bits choose a slot.
    fn scatter(&self) -> u64;
}

impl Key for u64 {
    #[inline(always)]
    fn scatter(&self) -> u64 {
        (self ^ (self >> 32)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    }
}

pub struct Factors<K> {
    /// For each row, a position in `distinct`.
    pub codes: Vec<i32>,
    pub distinct: Vec<K>,
    known: HashMap<K, i32>,
    /// The code last met in each slot. Most columns have few labels, and a guess from here keeps
    /// the key in registers, which a look-up in `known` does not.
    recent: Vec<u32>,
}

impl<K: Key> Factors<K> {
    pub fn with_capacity(n_rows: usize) -> Result<Self> {
        i32::try_from(n_rows).map_err(|_| Error::invalid("too many rows"))?;
        Ok(Self {
            codes: memory::with_capacity(n_rows)?,
            distinct: Vec::new(),
            known: HashMap::with_capacity(n_rows.min(28)),
            recent: vec![0; n_rows.next_power_of_two().min(RECENT_SLOTS)],
        })
    }

    /// Appends a code for each row. A key of `None` is a missing cell.
    pub fn extend(
        &mut self,
        rows: Range<usize>,
        key: impl Fn(usize) -> Option<K>,
        context: &Context,
    ) -> Result<()> {
        let (mut codes, mut recent) = (take(&mut self.codes), take(&mut self.recent));
        for start in rows.clone().step_by(ROWS_BETWEEN_CHECKS) {
            let (done, end) = (codes.len(), rows.end.min(start + ROWS_BETWEEN_CHECKS));
            codes.resize(done + end - start, MISSING_CODE);
            let mask = recent.len() - 1;
            for (row, code) in (start..end).zip(&mut codes[done..]) {
                let Some(key) = key(row) else { continue };
                let guess = &mut recent[(key.scatter() >> 52) as usize & mask];
                if self.distinct.get(*guess as usize) != Some(&key) {
                    *guess = self.look_up(key)? as u32;
                }
                *code = *guess as i32;
            }
            context.check()?;
        }
        (self.codes, self.recent) = (codes, recent);
        Ok(())
    }

    #[cold]
    fn look_up(&mut self, key: K) -> Result<i32> {
        let bytes = 2 * self.known.len() * size_of::<(K, i32)>();
        self.known.try_reserve(1).map_err(|_| Error::OutOfMemory { bytes })?;
        let next = self.distinct.len() as i32;
        let code = *self.known.entry(key).or_insert(next);
        if code == next {
            memory::push(&mut self.distinct, key)?;
        }
        Ok(code)
    }
}

/// Which of the codes `0..n_codes` occur, and last, whether any other does: a missing cell.
pub fn used_codes<C: Copy + Into<i32>>(codes: &[C], n_codes: usize) -> Result<Vec<bool>> {
    let mut used = memory::filled(n_codes.saturating_add(1), false)?;
    for &code in codes {
        used[(code.into() as usize).min(n_codes)] = true;
    }
    Ok(used)
}

/// Each code's entry in `table`, whose last entry serves missing cells.
pub fn recode<C: Copy + Into<i32>>(codes: &[C], table: &[i32]) -> Result<Vec<i32>> {
    let last = table.len().checked_sub(1).ok_or_else(|| Error::invalid("no table of codes"))?;
    let mut recoded = memory::with_capacity(codes.len())?;
    recoded.extend(codes.iter().map(|&code| table[(code.into() as usize).min(last)]));
    Ok(recoded)
}
