//! A radix sort of (key, row) pairs, each packed with its key in the high half.

use crate::Result;
use crate::runtime::Context;

const DIGIT_BITS: u32 = 11;
/// Below this, the counters cost more than comparisons do.
const LEAST_ITEMS: usize = 256;
/// More items than this, with their spare room, do not fit in a core's own cache.
const CACHED_ITEMS: usize = 1 << 16;

/// For each digit, where its next item goes.
type Cursors = [u32; 1 << DIGIT_BITS];

/// Sorts by the lowest `bits` of the keys, whose other bits are equal. The result is in one of the
/// two buffers.
pub fn sort_by_high_half<'a>(
    items: &'a mut [u64],
    spare: &'a mut [u64],
    bits: u32,
    context: &Context,
) -> Result<&'a mut [u64]> {
    let moved = !items.is_sorted() && sort(items, spare, bits, context)?;
    Ok(if moved { spare } else { items })
}

/// Says whether the result is in `spare`.
fn sort<'a>(
    mut items: &'a mut [u64],
    mut spare: &'a mut [u64],
    bits: u32,
    context: &Context,
) -> Result<bool> {
    if items.len() < LEAST_ITEMS {
        items.sort_unstable();
        return Ok(false);
    }
    context.check()?;
    let passes = bits.div_ceil(DIGIT_BITS);
    if items.len() <= CACHED_ITEMS || passes <= 1 {
        for pass in 0..passes {
            distribute(items, spare, pass * DIGIT_BITS, bits);
            std::mem::swap(&mut items, &mut spare);
        }
        return Ok(passes % 2 == 1);
    }
    // The leading digit goes first, so that the other passes work on pieces that stay in cache.
    let (rest, mut start) = ((passes - 1) * DIGIT_BITS, 0);
    for end in distribute(items, spare, rest, bits) {
        let (piece, room) = (&mut spare[start..end as usize], &mut items[start..end as usize]);
        if sort(piece, room, rest, context)? {
            piece.copy_from_slice(room);
        }
        start = end as usize;
    }
    Ok(true)
}

/// A stable pass on the digit that begins at bit `from` of the keys. Gives each digit's end.
fn distribute(items: &[u64], to: &mut [u64], from: u32, bits: u32) -> Cursors {
    let mask = (1 << DIGIT_BITS.min(bits - from)) - 1;
    let digit = |item: u64| ((item >> (32 + from)) & mask) as usize % (1 << DIGIT_BITS);
    let mut cursors: Cursors = [0; _];
    items.iter().for_each(|&item| cursors[digit(item)] += 1);
    cursors.iter_mut().fold(0, |sum, count| sum + std::mem::replace(count, sum));
    for &item in items {
        let cursor = &mut cursors[digit(item)];
        to[*cursor as usize] = item;
        *cursor += 1;
    }
    cursors
}
