//! Merges levels with the same mean. Without leaf limits, some best partition keeps them together:
//! the gain is convex in how much of a group goes left, so all or none of it does best.

use super::order::coarse;
use super::problem::Problem;
use crate::criterion::{Criterion, merge};
use crate::{Result, memory};

const DROPPED_BITS: u32 = 16;
const VACANT: u32 = u32::MAX;

#[derive(Default)]
pub struct Groups {
    /// One for each group, in order of their first levels.
    pub cells: Vec<f64>,
    /// For each level.
    pub group_of: Vec<u32>,
    means: Vec<u64>,
    /// An open-addressed hash table of groups.
    slots: Vec<u32>,
}

impl Groups {
    pub fn gather<C: Criterion>(&mut self, problem: &Problem<C>) -> Result<()> {
        let (axes, width) = (problem.criterion.axes(), problem.width());
        let slots = memory::scratch(&mut self.slots, (2 * problem.len).next_power_of_two())?;
        slots.fill(VACANT);
        let means = memory::scratch(&mut self.means, problem.len * axes)?;
        let group_of = memory::scratch(&mut self.group_of, problem.len)?;
        self.cells.clear();
        memory::reserve(&mut self.cells, problem.cells.len())?;
        let mut groups = 0;
        for (cell, group) in problem.levels().zip(group_of) {
            let (known, mean) = means.split_at_mut(groups * axes);
            let mut hash = 0u64;
            for (axis, key) in mean[..axes].iter_mut().enumerate() {
                *key = coarse(problem.mean(cell, axis), DROPPED_BITS);
                hash = (hash.rotate_left(23) ^ *key).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            }
            let mut slot = (hash >> (64 - slots.len().trailing_zeros())) as usize;
            let differs = |group: u32| known[group as usize * axes..][..axes] != mean[..axes];
            while slots[slot] != VACANT && differs(slots[slot]) {
                slot = (slot + 1) & (slots.len() - 1);
            }
            if slots[slot] == VACANT {
                slots[slot] = groups as u32;
                groups += 1;
                self.cells.extend_from_slice(cell);
            } else {
                merge(&mut self.cells[slots[slot] as usize * width..][..width], cell);
            }
            *group = slots[slot];
        }
        Ok(())
    }
}
