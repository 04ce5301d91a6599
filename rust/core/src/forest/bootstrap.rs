//! Which rows a tree sees. A draw depends on the tree's seed alone, so it can be made again for
//! out-of-bag estimates, or on another machine, and need never be stored.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::data::{Sample, Targets};
use crate::runtime::Context;
use crate::vector::normaliser;
use crate::{Error, Result, memory};

const DRAWS_BETWEEN_CHECKS: usize = 1 << 16;

/// The uses of one tree's seed, each with random numbers of its own. Growth takes the bare seed.
#[derive(Clone, Copy)]
pub(super) enum Stream {
    Bootstrap = 1,
    Permutation = 2,
}

impl Stream {
    pub(super) fn of(self, seed: u64) -> Xoshiro256PlusPlus {
        Xoshiro256PlusPlus::seed_from_u64(seed ^ (self as u64) << 56)
    }
}

/// Draws rows with replacement, each with a chance in proportion to its weight.
pub struct Bootstrap {
    n_rows: u32,
    n_draws: usize,
    /// `None` if all rows are equally likely.
    chances: Option<Chances>,
}

impl Bootstrap {
    pub fn new(n_rows: usize, n_draws: usize, weights: Option<&[f64]>) -> Result<Self> {
        let counts = 1..=u32::MAX as usize;
        if !counts.contains(&n_rows) || !counts.contains(&n_draws) {
            return Err(Error::invalid("a bootstrap draws 1 to 2^32 - 1 rows; change max_samples"));
        }
        if weights.is_some_and(|weights| weights.len() != n_rows) {
            return Err(Error::invalid("sample_weight must have one entry for each row"));
        }
        let equal = |weights: &[f64]| weights.iter().all(|&w| w > 0.0 && w == weights[0]);
        let chances = weights.filter(|weights| !equal(weights)).map(Chances::new).transpose()?;
        Ok(Self { n_rows: n_rows as u32, n_draws, chances })
    }

    /// The drawn rows, in the order drawn.
    pub fn rows(&self, seed: u64, context: &Context) -> Result<Vec<u32>> {
        let mut rows = memory::with_capacity(self.n_draws)?;
        self.draw(seed, context, |row| rows.push(row as u32))?;
        Ok(rows)
    }

    /// The rows never drawn, in increasing order.
    pub(super) fn left_out(&self, seed: u64, context: &Context) -> Result<Vec<u32>> {
        rows_where(&self.counts(seed, context)?, |count| count == 0)
    }

    /// The drawn rows, each weighing as often as it was drawn. If `balanced`, weights are then
    /// scaled so that the drawn classes weigh the same.
    pub(super) fn sample(
        &self,
        targets: &Targets,
        balanced: bool,
        seed: u64,
        context: &Context,
    ) -> Result<Sample> {
        let counts = self.counts(seed, context)?;
        let rows = rows_where(&counts, |count| count > 0)?;
        let drawn = rows.iter().map(|&row| (row as usize, f64::from(counts[row as usize])));
        let sample = match *targets {
            Targets::Classes { codes, n_classes } if balanced => {
                let classes = |row: usize| &codes[row * n_classes.len()..][..n_classes.len()];
                let factors = balancing_factors(n_classes, drawn.clone(), classes)?;
                let factor = |row| -> f64 {
                    factors.iter().zip(classes(row)).map(|(of, &at)| of[at as usize]).product()
                };
                Sample::new(targets, drawn.map(|(row, count)| (row, count * factor(row))))
            }
            _ => Sample::new(targets, drawn),
        }?;
        Ok(Sample { n_given: self.n_rows as usize, ..sample })
    }

    fn counts(&self, seed: u64, context: &Context) -> Result<Vec<u32>> {
        let mut counts = memory::filled(self.n_rows as usize, 0)?;
        self.draw(seed, context, |row| counts[row] += 1)?;
        Ok(counts)
    }

    fn draw(&self, seed: u64, context: &Context, mut take: impl FnMut(usize)) -> Result<()> {
        let mut random = Stream::Bootstrap.of(seed);
        for start in (0..self.n_draws).step_by(DRAWS_BETWEEN_CHECKS) {
            context.check()?;
            let batch = 0..DRAWS_BETWEEN_CHECKS.min(self.n_draws - start);
            match &self.chances {
                // Scaling 64 random bits is uniform to within 2^-32, with no rejection branch.
                None => batch.for_each(|_| {
                    let scaled = u128::from(random.random::<u64>()) * u128::from(self.n_rows);
                    take((scaled >> 64) as usize);
                }),
                Some(chances) => batch.for_each(|_| take(chances.row_at(random.random()))),
            }
        }
        Ok(())
    }
}

/// The unit interval, shared out among the rows by weight.
struct Chances {
    /// Where each row's share ends. The last is exactly one.
    ends: Vec<f64>,
    /// For each of a power of two of equal slices, the first row that reaches into it. A search
    /// from there takes two steps on average, whatever the weights.
    guide: Vec<u32>,
}

impl Chances {
    fn new(weights: &[f64]) -> Result<Self> {
        let heaviest = weights.iter().copied().fold(0.0, f64::max);
        if heaviest == 0.0 || !weights.iter().all(|weight| (0.0..=1e290).contains(weight)) {
            return Err(Error::invalid(
                "sample_weight must lie in 0 to 1e290, and not be all zero",
            ));
        }
        let (scale, mut total) = (normaliser(heaviest), 0.0);
        let mut ends = memory::with_capacity(weights.len())?;
        ends.extend(weights.iter().map(|weight| {
            total += weight * scale;
            total
        }));
        ends.iter_mut().for_each(|end| *end /= total);
        let (slices, mut row) = (weights.len().next_power_of_two(), 0);
        let mut guide = memory::with_capacity(slices)?;
        for slice in 0..slices {
            row +=
                ends[row..].iter().take_while(|&&end| end <= slice as f64 / slices as f64).count();
            guide.push(row as u32);
        }
        Ok(Self { ends, guide })
    }

    /// `point` lies in [0, 1).
    #[inline]
    fn row_at(&self, point: f64) -> usize {
        let first = self.guide[(point * self.guide.len() as f64) as usize] as usize;
        first + self.ends[first..].iter().take_while(|&&end| end <= point).count()
    }
}

/// Without a branch on each row, which would be mispredicted a third of the time.
fn rows_where(counts: &[u32], keep: impl Fn(u32) -> bool) -> Result<Vec<u32>> {
    let (mut rows, mut kept) = (memory::filled(counts.len(), 0)?, 0);
    for (row, &count) in counts.iter().enumerate() {
        rows[kept] = row as u32;
        kept += usize::from(keep(count));
    }
    rows.truncate(kept);
    Ok(rows)
}

/// For each output and class, what makes its drawn rows weigh as much as the average class's.
fn balancing_factors<'a>(
    n_classes: &[u32],
    drawn: impl Iterator<Item = (usize, f64)> + Clone,
    classes: impl Fn(usize) -> &'a [i32],
) -> Result<Vec<Vec<f64>>> {
    let of_output = |(output, &n_classes): (usize, &u32)| {
        let mut totals = memory::filled(n_classes as usize, 0.0)?;
        drawn.clone().for_each(|(row, count)| totals[classes(row)[output] as usize] += count);
        let present = totals.iter().filter(|&&total| total > 0.0).count();
        let average = totals.iter().sum::<f64>() / present as f64;
        totals.iter_mut().for_each(|total| *total = average / *total);
        Ok(totals)
    };
    n_classes.iter().enumerate().map(of_output).collect()
}
