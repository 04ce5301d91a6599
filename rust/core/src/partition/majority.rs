//! The closed form for misclassification with one output and no leaf limits.
//!
//! Each side predicts a class. Given the two classes, each level does best on the side whose class
//! it has more of, so trying every pair finds the best partition.

use super::problem::{Best, Budget, Problem, zeros};
use crate::criterion::{Criterion, WEIGHT, merge};
use crate::{Result, memory};

/// Class weights closer than this share of their level's differ only by rounding.
const EVEN: f64 = 1e-14;

#[derive(Default)]
pub struct Majority {
    /// The weight that each later class would put right, paired with the current one.
    correct: Vec<f64>,
    sum: Vec<f64>,
}

impl Majority {
    pub fn run<C: Criterion>(
        &mut self,
        problem: &Problem<C>,
        best: &mut Best,
        budget: &mut Budget,
    ) -> Result<()> {
        let (criterion, classes) = (problem.criterion, problem.criterion.axes());
        let weights = (0..classes).map(|class| criterion.moment(criterion.total(), class));
        let unsplit = weights.fold(0.0, f64::max);
        for first in 0..classes {
            let correct = memory::scratch(&mut self.correct, classes)?;
            correct.fill(-unsplit);
            for cell in problem.levels() {
                let own = criterion.moment(cell, first);
                for (second, sum) in correct.iter_mut().enumerate().skip(first + 1) {
                    *sum += own.max(criterion.moment(cell, second));
                }
            }
            budget.pass(problem.cells.len())?;
            for second in first + 1..classes {
                if self.correct[second] > best.bar(criterion) {
                    budget.pass(problem.cells.len())?;
                    self.offer(problem, [first, second], best)?;
                }
            }
        }
        Ok(())
    }

    fn offer<C: Criterion>(
        &mut self,
        problem: &Problem<C>,
        classes: [usize; 2],
        best: &mut Best,
    ) -> Result<()> {
        let goes_left = |cell: &[f64]| {
            let [first, second] = classes.map(|class| problem.criterion.moment(cell, class));
            first - second > EVEN * cell[WEIGHT]
        };
        let sum = zeros(&mut self.sum, problem.width())?;
        problem.levels().filter(|cell| goes_left(cell)).for_each(|cell| merge(sum, cell));
        if best.accept(problem.criterion, problem.score(&*sum), &*sum) {
            best.left
                .iter_mut()
                .zip(problem.levels())
                .for_each(|(left, cell)| *left = goes_left(cell));
        }
        Ok(())
    }
}
