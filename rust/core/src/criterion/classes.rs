//! A node's class weights, which the classification criteria share.
//!
//! Cells have a channel only for the classes present in the node, so deep nodes are cheap however
//! many classes the table has.

use std::ops::Range;

use super::{CHANNELS, COUNT, WEIGHT, merge};
use crate::data::Row;

/// Runs of one class would wait on one sum, so rows take turns among this many.
const BANKS: usize = 4;

static UNIT_WEIGHTS: [[f64; 2]; 2] = [[1.0, 0.0], [0.0, 1.0]];

#[derive(Default)]
pub struct ClassSummary<'a> {
    /// Row-major class codes; read only when there are several outputs.
    codes: &'a [i32],
    /// Where each output's classes begin among the model's channels, and where the last ends.
    offsets: Vec<u32>,
    sums: Vec<[f64; BANKS]>,
    axis_of: Vec<u32>,
    /// Each output's range of axes.
    pub(super) outputs: Vec<Range<usize>>,
    /// The model's channel for each axis, in order.
    pub present: Vec<u32>,
    /// For each axis.
    pub shares: Vec<f64>,
    pub total: Vec<f64>,
}

impl<'a> ClassSummary<'a> {
    pub fn new(codes: &'a [i32], n_classes: &[u32]) -> Self {
        let mut offsets = vec![0];
        n_classes.iter().for_each(|classes| offsets.push(offsets[offsets.len() - 1] + classes));
        let channels = offsets[n_classes.len()] as usize;
        let (sums, axis_of) = (vec![[0.0; BANKS]; channels], vec![0; channels]);
        Self { codes, offsets, sums, axis_of, ..Self::default() }
    }

    pub fn n_outputs(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn is_pure(&self) -> bool {
        self.present.len() == self.n_outputs()
    }

    /// Whether the node has one output and two classes.
    pub fn is_narrow(&self) -> bool {
        self.n_outputs() == 1 && self.present.len() == 2
    }

    pub fn summarise(&mut self, rows: &[Row]) {
        if self.sums.len() == 2 && self.n_outputs() == 1 {
            return self.summarise_two(rows);
        }
        self.tally(rows);
        self.total.clear();
        self.total.extend([rows.len() as f64, 0.0]);
        for (axis, &channel) in self.present.iter().enumerate() {
            self.axis_of[channel as usize] = axis as u32;
            self.total.push(std::mem::take(&mut self.sums[channel as usize]).iter().sum());
        }
        self.outputs.clear();
        self.shares.clear();
        for &end in &self.offsets[1..] {
            let axes = self.shares.len()..self.present.partition_point(|&channel| channel < end);
            let weights = &self.total[CHANNELS..][axes.clone()];
            let weight: f64 = weights.iter().sum();
            self.shares.extend(weights.iter().map(|class| class / weight));
            self.total[WEIGHT] = weight;
            self.outputs.push(axes);
        }
        self.total.resize(self.total.len().next_multiple_of(4), 0.0);
    }

    /// The same for a table of two classes, whose sums fit in registers.
    fn summarise_two(&mut self, rows: &[Row]) {
        let [first, second] = rows.iter().fold([0.0; 2], |sums, row| {
            let units = UNIT_WEIGHTS[row.class as usize & 1];
            [sums[0] + row.weight * units[0], sums[1] + row.weight * units[1]]
        });
        let (weight, lowest) = (first + second, u32::from(first == 0.0));
        let axes = 1 + usize::from(first > 0.0 && second > 0.0);
        let weights = [[first, second], [second, first]][lowest as usize];
        set(&mut self.total, [rows.len() as f64, weight, weights[0], weights[1]], 4);
        set(&mut self.shares, weights.map(|class| class / weight), axes);
        set(&mut self.present, [lowest, 1], axes);
        set(&mut self.axis_of, [0, 1 - lowest], 2);
        self.outputs.clear();
        self.outputs.push(0..axes);
    }

    /// Fills `sums` and `present`.
    fn tally(&mut self, rows: &[Row]) {
        let outputs = self.n_outputs();
        let ((turns, rest), sums) = (rows.as_chunks::<BANKS>(), &mut self.sums[..]);
        for turn in turns {
            (0..BANKS).for_each(|bank| sums[turn[bank].class as usize][bank] += turn[bank].weight);
        }
        rest.iter()
            .enumerate()
            .for_each(|(bank, row)| sums[row.class as usize][bank] += row.weight);
        let channel = |row: &Row, output: usize| match output {
            0 => row.class,
            _ => self.offsets[output] + self.codes[row.id as usize * outputs + output] as u32,
        };
        for output in 1..outputs {
            rows.iter().for_each(|row| self.sums[channel(row, output) as usize][0] += row.weight);
        }
        self.present.clear();
        if self.sums.len() <= 4 * rows.len() {
            let weighs = |&channel: &u32| self.sums[channel as usize].iter().sum::<f64>() > 0.0;
            self.present.extend((0..self.sums.len() as u32).filter(weighs));
        } else {
            for output in 0..outputs {
                self.present.extend(rows.iter().map(|row| channel(row, output)));
            }
            self.present.sort_unstable();
            self.present.dedup();
        }
    }

    /// Where in a cell one of the model's channels is.
    #[inline(always)]
    pub(super) fn entry(&self, channel: u32) -> usize {
        CHANNELS + self.axis_of[channel as usize] as usize
    }

    #[inline(always)]
    pub(super) fn narrow_cells(&self) -> impl Fn(&Row) -> [f64; 4] + use<> {
        let first_class = self.present[0];
        #[inline(always)]
        move |row| {
            // Read from a table, since a choice here compiles to a mispredicted branch.
            let [first, second] = UNIT_WEIGHTS[usize::from(row.class != first_class)];
            [1.0, row.weight, row.weight * first, row.weight * second]
        }
    }

    #[inline(always)]
    pub(super) fn add<const NARROW: bool>(&self, row: &Row, cell: &mut [f64]) {
        let weight = row.weight;
        if NARROW {
            return merge(&mut cell[..4], &self.narrow_cells()(row));
        }
        cell[COUNT] += 1.0;
        cell[WEIGHT] += weight;
        cell[self.entry(row.class)] += weight;
        let outputs = self.n_outputs();
        for output in 1..outputs {
            let code = self.codes[row.id as usize * outputs + output] as u32;
            cell[self.entry(self.offsets[output] + code)] += weight;
        }
    }

    /// Weight × Gini impurity, summed over outputs.
    pub(super) fn gini_loss(&self) -> f64 {
        if let ([first, second], 1) = (&self.shares[..], self.n_outputs()) {
            return 2.0 * first * second * self.total[WEIGHT];
        }
        self.shares_and_rests().map(|(share, rest)| share * rest).sum::<f64>() * self.total[WEIGHT]
    }

    /// For each axis, its share and the share of its output's other classes. The second is summed,
    /// since one minus a share near one would be mostly rounding.
    pub(super) fn shares_and_rests(&self) -> impl Iterator<Item = (f64, f64)> {
        self.outputs.iter().flat_map(|axes| {
            let shares = &self.shares[axes.clone()];
            let minor = || shares.iter().filter(|&&share| share < 0.75).sum();
            shares
                .iter()
                .map(move |&share| (share, if share < 0.75 { 1.0 - share } else { minor() }))
        })
    }
}

/// Makes `list` the first `len` of `items`, with no branch on `len`.
#[inline(always)]
fn set<T, const N: usize>(list: &mut Vec<T>, items: [T; N], len: usize) {
    list.clear();
    list.extend(items);
    list.truncate(len);
}

/// The methods that every classification criterion takes from its `ClassSummary`.
macro_rules! class_statistics {
    () => {
        #[inline(always)]
        fn total(&self) -> &[f64] {
            &self.node.total
        }

        #[inline(always)]
        fn add(&self, row: &Row, cell: &mut [f64]) {
            if Self::NARROW {
                self.node.add::<true>(row, cell);
            } else {
                self.node.add::<false>(row, cell);
            }
        }

        #[inline(always)]
        fn narrow_cells(&self) -> impl Fn(&Row) -> [f64; 4] {
            self.node.narrow_cells()
        }

        #[inline(always)]
        fn lone_entry(&self, row: &Row) -> Option<usize> {
            (self.node.n_outputs() == 1).then(|| self.node.entry(row.class))
        }

        fn loss(&self) -> f64 {
            self.loss
        }

        #[inline(always)]
        fn axes(&self) -> usize {
            if Self::NARROW { 2 } else { self.node.present.len() }
        }

        fn squares(&self) -> f64 {
            self.node.gini_loss()
        }

        fn freedom(&self) -> usize {
            self.node.present.len() - self.node.n_outputs()
        }

        #[inline(always)]
        fn moment<V: Real>(&self, side: impl Side<V>, axis: usize) -> V {
            side.at(CHANNELS + axis)
        }
    };
}
pub(super) use class_statistics;
