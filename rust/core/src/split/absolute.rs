//! Cuts under absolute error, in n log n for a column.
//!
//! One pass from each end gives every prefix's and every suffix's loss. Limits, constraints and ties
//! are the scanner's, as for any other criterion.

use super::scanner::{Place, Scanner, count_present};
use super::standings::Cut;
use crate::criterion::{Criterion, Medians};
use crate::data::Row;
use crate::{Result, memory};

#[derive(Default)]
pub struct Buffers {
    sums: Vec<[f64; 2]>,
    order: Vec<u64>,
    /// By where the missing rows are, then by the number of rows on the left.
    sides: [Vec<Sides>; 2],
    cells: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
struct Sides {
    loss: f64,
    medians: [f64; 2],
}

pub struct Absolute<'a> {
    pub node: &'a Medians,
    pub buffers: &'a mut Buffers,
}

impl Absolute<'_> {
    pub fn gain(&mut self, rows: &[Row], goes_left: impl Fn(&Row) -> bool) -> Result<f64> {
        let mut gain = self.node.loss;
        for (output, side) in (0..self.node.medians.len()).flat_map(|at| [(at, true), (at, false)])
        {
            let mut set = self.node.accumulator(output, rows, &mut self.buffers.sums)?;
            (0..rows.len()).filter(|&at| goes_left(&rows[at]) == side).for_each(|at| set.add(at));
            gain -= set.loss();
        }
        Ok(gain)
    }

    /// Offers every cut between the sorted keys' ranks, or just `only`.
    pub fn scan<C: Criterion>(
        &mut self,
        scanner: &mut Scanner<C>,
        (column, only): (u32, Option<Cut>),
        (rows, sorted): (&[Row], &[u64]),
    ) -> Result<()> {
        let (judge, present) = (scanner.judge, count_present(sorted));
        let (missing, direction) = (sorted.len() - present, judge.direction(column));
        let Buffers { sums, order, sides, cells } = &mut *self.buffers;
        appraise(self.node, (rows, sorted), direction != 0.0, sums, &mut sides[0])?;
        if missing > 0 {
            let order = memory::scratch(order, sorted.len())?;
            order.copy_from_slice(sorted);
            order.rotate_right(missing);
            appraise(self.node, (rows, order), direction != 0.0, sums, &mut sides[1])?;
        }
        let cells = memory::scratch(cells, 2 * judge.criterion.width())?;
        cells.fill(0.0);
        let (alone, with_missing) = cells.split_at_mut(judge.criterion.width());
        sorted[present..]
            .iter()
            .for_each(|&key| judge.criterion.add(&rows[key as u32 as usize], with_missing));
        for (at, &key) in sorted[..present].iter().enumerate() {
            judge.criterion.add(&rows[key as u32 as usize], alone);
            judge.criterion.add(&rows[key as u32 as usize], with_missing);
            let cut = only.unwrap_or(Cut::Rank((key >> 32) as u32));
            if !ends_run(sorted, at) || u64::from(cut.last_left_rank()) != key >> 32 {
                continue;
            }
            let options = [(&*alone, at + 1, false), (&*with_missing, at + 1 + missing, true)];
            for (left, count, missing_left) in
                options.into_iter().take(1 + usize::from(missing > 0))
            {
                if !judge.leaf.score(judge.criterion, left).is_finite() {
                    continue;
                }
                let Sides { loss, medians } = sides[usize::from(missing_left)][count];
                let gain = judge.if_monotonic(self.node.loss - loss, medians, direction);
                if scanner.standings.could_win(column, gain) {
                    let place =
                        Place { column, cut, missing_left: (missing > 0).then_some(missing_left) };
                    scanner.enter(place, left, (gain, 0.0), medians)?;
                }
            }
        }
        Ok(())
    }
}

fn ends_run(keys: &[u64], at: usize) -> bool {
    keys.get(at + 1).is_none_or(|next| next >> 32 != keys[at] >> 32)
}

/// Sets `sides[count]` wherever the first `count` keys end a run of equal ranks.
fn appraise(
    node: &Medians,
    (rows, keys): (&[Row], &[u64]),
    with_medians: bool,
    sums: &mut Vec<[f64; 2]>,
    sides: &mut Vec<Sides>,
) -> Result<()> {
    let sides = memory::scratch(sides, keys.len())?;
    sides.fill(Sides::default());
    for (output, side) in (0..node.medians.len()).flat_map(|output| [(output, 0), (output, 1)]) {
        let mut set = node.accumulator(output, rows, sums)?;
        for step in 1..keys.len() {
            let count = if side == 0 { step } else { keys.len() - step };
            set.add(keys[count - 1 + side] as u32 as usize);
            if ends_run(keys, count - 1) {
                sides[count].loss += set.loss();
                sides[count].medians[side] = if with_medians { set.median() } else { 0.0 };
            }
        }
    }
    Ok(())
}
