//! Numbers a column's distinct values in order of first appearance, by hashing.

use std::hash::Hash;

use hashbrown::HashMap;

use crate::runtime::Context;
use crate::{Error, Result, memory};

const ROWS_BETWEEN_CHECKS: usize = 1 << 16;

/// Each row's position among the distinct keys, and those keys.
pub fn factorize<K: Copy + Hash + Eq>(
    n_rows: usize,
    key: impl Fn(usize) -> K,
    context: &Context,
) -> Result<(Vec<i32>, Vec<K>)> {
    i32::try_from(n_rows).map_err(|_| Error::invalid("too many rows"))?;
    let (mut codes, mut distinct) = (memory::filled(n_rows, 0)?, Vec::new());
    let mut known = HashMap::new();
    for (batch, codes) in codes.chunks_mut(ROWS_BETWEEN_CHECKS).enumerate() {
        for (row, code) in (batch * ROWS_BETWEEN_CHECKS..).zip(codes) {
            let key = key(row);
            *code = match known.get(&key) {
                Some(&code) => code,
                None => add(key, &mut known, &mut distinct)?,
            };
        }
        context.check()?;
    }
    Ok((codes, distinct))
}

#[cold]
fn add<K: Copy + Hash + Eq>(
    key: K,
    known: &mut HashMap<K, i32>,
    distinct: &mut Vec<K>,
) -> Result<i32> {
    let bytes = 2 * known.len() * size_of::<(K, i32)>();
    known.try_reserve(1).map_err(|_| Error::OutOfMemory { bytes })?;
    let code = distinct.len() as i32;
    memory::push(distinct, key)?;
    known.insert(key, code);
    Ok(code)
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
