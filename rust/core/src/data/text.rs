//! Strings as hash keys, read in place from Arrow's layouts.

use std::hash::{Hash, Hasher};
use std::hint::select_unpredictable;
use std::ops::Range;

use super::factorize::{Factors, Key};
use crate::Result;
use crate::runtime::Context;

#[derive(Clone, Copy)]
pub enum Layout {
    Offsets32,
    Offsets64,
    /// For each row: a length, then up to 12 bytes, or else a prefix, a buffer and an offset.
    Views,
}

impl Layout {
    /// Bytes for each row in the first buffer.
    pub fn width(self) -> usize {
        match self {
            Self::Offsets32 => 4,
            Self::Offsets64 => 8,
            Self::Views => 16,
        }
    }

    #[inline(always)]
    pub fn offset(self, offsets: &[u8], row: usize) -> usize {
        match self {
            Self::Offsets64 => u64::from_ne_bytes(offsets.as_chunks().0[row]) as usize,
            _ => u32::from_ne_bytes(offsets.as_chunks().0[row]) as usize,
        }
    }
}

pub struct TextChunk<'a> {
    pub layout: Layout,
    pub rows: Range<usize>,
    /// A bit for each row, or empty if none is missing.
    pub validity: &'a [u8],
    /// The offsets or views, then the buffers that they point into.
    pub buffers: Vec<&'a [u8]>,
}

impl<'a> TextChunk<'a> {
    pub fn add_to(&self, factors: &mut Factors<Text<'a>>, context: &Context) -> Result<()> {
        let (rows, validity, buffers) = (self.rows.clone(), self.validity, &self.buffers[..]);
        let is_valid = |row: usize| validity.get(row / 8).is_none_or(|x| x >> (row % 8) & 1 == 1);
        if let Layout::Views = self.layout {
            let (views, _) = buffers[0].as_chunks::<16>();
            let key = |row: usize| {
                if !is_valid(row) {
                    return None;
                }
                let field = |at: usize| Layout::Offsets32.offset(&views[row], at);
                let (len, is_inline) = (field(0), field(0) <= 12);
                let buffer = select_unpredictable(is_inline, 0, field(2) + 1);
                let start = select_unpredictable(is_inline, 16 * row + 4, field(3));
                Some(Text::new(buffers[buffer], start, start + len))
            };
            return factors.extend(rows, key, context);
        }
        let (layout, offsets, data) = (self.layout, buffers[0], buffers[1]);
        let key = |row: usize| {
            if !is_valid(row) {
                return None;
            }
            Some(Text::new(data, layout.offset(offsets, row), layout.offset(offsets, row + 1)))
        };
        factors.extend(rows, key, context)
    }
}

const HEAD: usize = 32;

/// `HEAD` set bytes, then as many clear ones: a window on it masks a prefix of any length.
static MASKS: [u8; 2 * HEAD] = {
    let mut masks = [0; 2 * HEAD];
    let mut at = 0;
    while at < HEAD {
        masks[at] = u8::MAX;
        at += 1;
    }
    masks
};

/// A string as a key. Its first bytes are read as whole words and masked, because a branch on the
/// length of mixed labels is mispredicted, and costs more than the hash does.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    head: [u64; 4],
    pub whole: &'a [u8],
}

impl<'a> Text<'a> {
    /// The bytes `start..end` of `data`, or none if they lie outside it.
    #[inline(always)]
    pub fn new(data: &'a [u8], start: usize, end: usize) -> Self {
        let whole = data.get(start..end).unwrap_or_default();
        let len = whole.len().min(HEAD);
        let head = match data.get(start..).and_then(|rest| rest.get(..HEAD)) {
            Some(window) => {
                let (window, mask) = (words(window), words(&MASKS[HEAD - len..][..HEAD]));
                std::array::from_fn(|at| window[at] & mask[at])
            }
            None => padded(&whole[..len]),
        };
        Self { head, whole }
    }
}

#[inline(always)]
fn words(bytes: &[u8]) -> [u64; 4] {
    std::array::from_fn(|at| u64::from_le_bytes(bytes.as_chunks().0[at]))
}

#[inline(always)]
fn padded(bytes: &[u8]) -> [u64; 4] {
    let mut window = [0; HEAD];
    window[..bytes.len()].copy_from_slice(bytes);
    words(&window)
}

impl Key for Text<'_> {
    #[inline(always)]
    fn scatter(&self) -> u64 {
        let [a, b, c, d] = self.head;
        let last = if self.whole.len() > HEAD { self.whole.last_chunk() } else { None };
        let last = last.map_or(0, |&bytes| u64::from_le_bytes(bytes));
        (a ^ b.rotate_left(13) ^ c.rotate_left(26) ^ d.rotate_left(39) ^ last).scatter()
    }
}

impl Hash for Text<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.whole);
    }
}

impl PartialEq for Text<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (0..4).fold(0, |differs, at| differs | (self.head[at] ^ other.head[at])) == 0
            && self.whole.len() == other.whole.len()
            && (self.whole.len() <= HEAD || self.whole[HEAD..] == other.whole[HEAD..])
    }
}

impl Eq for Text<'_> {}
