//! Up to eight dense columns, and the cheapest way to load one row's ranks for all of them.

use fearless_simd::{prelude::*, u8x32, u32x8};

use crate::data::Ranked;
use crate::memory;
use crate::vector::{LANES, PerLane};

#[derive(Clone, Copy)]
enum Layout {
    /// The columns begin one block, in order.
    Block,
    /// They lie in two blocks, whose offsets come first; these are the bytes to take from them.
    TwoBlocks([u8; 32]),
    /// They lie anywhere.
    Scattered,
}

#[derive(Clone, Copy)]
pub struct Group {
    /// Spare lanes repeat the last column, and their results are ignored.
    pub columns: PerLane<u32>,
    pub distinct: PerLane<u32>,
    pub used: usize,
    pub has_missing: bool,
    offsets: PerLane<usize>,
    layout: Layout,
}

impl Group {
    pub fn new(ranked: &Ranked, columns: &[u32]) -> Self {
        let used = columns.len();
        let columns: PerLane<u32> = std::array::from_fn(|lane| columns[lane.min(used - 1)]);
        let facts = columns.map(|column| &ranked.columns[column as usize]);
        let mut offsets = facts.map(|facts| facts.offset.expect("a group holds dense columns"));
        let places = offsets.map(|offset| ranked.place_in_block(offset));
        let blocks: PerLane<usize> = std::array::from_fn(|lane| offsets[lane] - places[lane]);
        let (low, high) =
            blocks.iter().fold((usize::MAX, 0), |(low, high), &at| (low.min(at), high.max(at)));
        let layout = if low == high && (0..used).all(|lane| places[lane] == lane) {
            Layout::Block
        } else if blocks.iter().fold(true, |all, &block| all & (block == low || block == high)) {
            (offsets[0], offsets[1]) = (low, high);
            let bytes = |lane: usize| {
                let word = places[lane] + LANES * usize::from(blocks[lane] != low);
                (0x0404_0404 * word as u32 + 0x0302_0100).to_le_bytes()
            };
            Layout::TwoBlocks(bytemuck::cast::<PerLane<[u8; 4]>, _>(std::array::from_fn(bytes)))
        } else {
            Layout::Scattered
        };
        let distinct = facts.map(|facts| facts.spread.distinct);
        let has_missing = facts.iter().fold(false, |any, facts| any | facts.spread.has_missing);
        Self { columns, distinct, used, has_missing, offsets, layout }
    }

    /// Asks for what [`Self::load`] will read.
    #[inline(always)]
    pub fn prefetch(&self, cells: &[u32], row: u32) {
        let fetch = |offset: &usize| memory::prefetch(cells, offset + row as usize * LANES);
        match (self.layout, self.used) {
            (Layout::Block, _) => fetch(&self.offsets[0]),
            (Layout::TwoBlocks(_), _) => self.offsets[..2].iter().for_each(fetch),
            (_, ..=4) => self.offsets[..4].iter().for_each(fetch),
            _ => self.offsets.iter().for_each(fetch),
        }
    }

    /// One row's ranks, from [`Ranked::cells`].
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, cells: &[u32], row: u32) -> u32x8<S> {
        let row = row as usize * LANES;
        let [a, b, c, d, e, f, g, h] = self.offsets;
        match self.layout {
            Layout::Block => u32x8::from_slice(simd, &cells[a + row..a + row + LANES]),
            Layout::TwoBlocks(bytes) => {
                let low = u32x8::from_slice(simd, &cells[a + row..a + row + LANES]);
                let high = u32x8::from_slice(simd, &cells[b + row..b + row + LANES]);
                low.concat_swizzle_dyn(high, u8x32::load_array(simd, bytes))
            }
            Layout::Scattered => {
                let [a, b, c, d] = [cells[a + row], cells[b + row], cells[c + row], cells[d + row]];
                if self.used <= 4 {
                    return [a, b, c, d, d, d, d, d].simd_into(simd);
                }
                let [e, f, g, h] = [cells[e + row], cells[f + row], cells[g + row], cells[h + row]];
                [a, b, c, d, e, f, g, h].simd_into(simd)
            }
        }
    }
}
