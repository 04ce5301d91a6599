//! Where a level goes that a node never saw.

use crate::split::Split;

/// Whether unseen levels go left, and the sorted codes that go the other way. `levels` are the
/// codes that the node saw, left and right.
pub fn route<'a>(split: &Split, levels: &'a [Vec<u32>; 2]) -> (bool, &'a [u32]) {
    let unseen_left = split.chosen.heavier_left;
    (unseen_left, &levels[usize::from(unseen_left)])
}
