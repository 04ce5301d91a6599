//! Decides which columns a node looks at, and hands each to its generator.

use std::collections::BinaryHeap;

use rand::SeedableRng;
use rand_xoshiro::SplitMix64;

use super::absolute::Absolute;
use super::divide::Split;
use super::draw::{Deck, mix};
use super::plan::{Kernel, Lineup, Site};
use super::scanner::{Judge, Scanner};
use super::sorted::Plain;
use super::sparse::SparseSearch;
use super::standings::{Candidate, Cut, Standings};
use super::subsets::Subsets;
use super::summary::{Summary, with_criterion};
use super::thresholds::Thresholds;
use crate::criterion::{COUNT, Criterion, Measure, Medians};
use crate::data::Kind;
use crate::{Result, memory};

/// With more columns than this, dealing them one by one until one can split is slow on sparse data.
const MOST_DEALT: usize = 256;

/// Replacing idle columns stops at this many times `max_features`.
const MOST_HANDS: usize = 4;

/// One thread's scratch space, reused from node to node.
#[derive(Default)]
pub struct Searcher {
    pub(super) standings: Standings,
    deck: Deck,
    lineup: Lineup,
    generators: Generators,
}

#[derive(Default)]
struct Generators {
    thresholds: Thresholds,
    subsets: Subsets,
    sparse: SparseSearch,
    plain: Plain,
}

impl Searcher {
    /// The best allowed split of an impure node, which `summary` describes. It looks at `only`, if
    /// given, or else at the columns that the method draws.
    pub fn best(
        &mut self,
        site: &Site,
        summary: &Summary,
        only: Option<u32>,
    ) -> Result<Option<Split>> {
        with_criterion!(summary, site.plan.method.measure, site.rows, |criterion| {
            self.search(criterion, site, summary, only)
        })?;
        Ok(self.standings.winner().map(|&winner| {
            let middle = summary.to_value(winner.middle);
            self.describe(site, Candidate { middle, ..winner })
        }))
    }

    pub(super) fn describe(&self, site: &Site, chosen: Candidate) -> Split {
        let pool = |start, end| self.standings.levels[start as usize..end as usize].to_vec();
        let levels = match (chosen.cut, site.plan.data.ranked.columns[chosen.column as usize].kind)
        {
            (Cut::Levels { start, middle, end }, _) => {
                Some(Box::new([pool(start, middle), pool(middle, end)]))
            }
            (_, Kind::Nominal { .. }) => Some(Box::new([vec![0], vec![1]])),
            _ => None,
        };
        let exact = self.standings.exact && !site.plan.method.random_splitter;
        Split {
            chosen,
            levels,
            exact,
            tolerance: self.standings.tolerance(),
            single_level: self.generators.subsets.single_level,
        }
    }

    fn search<C: Criterion>(
        &mut self,
        criterion: &C,
        site: &Site,
        summary: &Summary,
        only: Option<u32>,
    ) -> Result<()> {
        let (plan, method, ranked) = (site.plan, site.plan.method, site.plan.data.ranked);
        let medians = match summary {
            Summary::Numbers(_, medians) => medians.as_ref(),
            Summary::Classes(_) => None,
        };
        let loss = medians.map_or(criterion.loss(), |medians| medians.loss);
        // Absolute error's losses are differences of sums of many terms of either sign.
        let tolerance = medians.map_or(0.0, |_| 1e-12 * loss * criterion.total()[COUNT].log2());
        let shuffle = method.random_ties.then_some(site.seed);
        self.standings.reset(
            tolerance + criterion.tolerance(),
            C::MEASURE == Measure::Misclassification,
            shuffle,
        );
        let bounds = (summary.to_axis(site.bounds.0), summary.to_axis(site.bounds.1));
        let judge = &Judge {
            criterion,
            loss,
            leaf: plan.leaf,
            columns: &ranked.columns,
            directions: &method.monotonic,
            bounds,
        };
        let scanner = &mut Scanner { judge, standings: &mut self.standings };

        self.generators.subsets.reset(site);
        let n_columns = ranked.columns.len();
        let Some(count) =
            only.map(|_| 0).or(method.max_features.filter(|&count| count < n_columns))
        else {
            match sole_contender(site, scanner.standings) {
                Some(column) if ranked.columns[column as usize].takes_subsets() => {
                    self.generators.run_levels(scanner, site, &[column], medians)?;
                }
                Some(column) => {
                    self.generators.plain.search_dense(scanner, site, column, medians)?
                }
                None => self.generators.run(scanner, site, (&plan.all, true), medians)?,
            }
            return self.generators.last_resort(scanner, site, medians).map(drop);
        };
        let mut look_among = |scanner: &mut Scanner<C>,
                              generators: &mut Generators,
                              columns: &[u32],
                              subsets: Option<bool>| {
            let takes_subsets = |column: u32| ranked.columns[column as usize].takes_subsets();
            let wanted = |&column: &u32| subsets.is_none_or(|it| it == takes_subsets(column));
            self.lineup.set(ranked, columns.iter().copied().filter(wanted));
            generators.run(scanner, site, (&self.lineup, false), medians)?;
            Ok(!scanner.standings.near.is_empty())
        };
        let generators = &mut self.generators;
        if let Some(column) = only {
            look_among(scanner, generators, &[column], None)?;
            return generators.last_resort(scanner, site, medians).map(drop);
        }
        let mut rng = SplitMix64::seed_from_u64(site.seed);
        self.deck.gather(n_columns)?;
        // A column that the penalty finds idle gives its place to another, unless some split is
        // already perfect.
        let (mut dealt, mut wanted) = (0, count);
        // Where levels need only sorting they go first, so that all thresholds share one pass.
        let levels_first = criterion.freedom() == 1 && !plan.all.nominal.is_empty();
        while dealt < wanted
            && scanner.standings.floor() < loss - 2.0 * scanner.standings.tolerance()
        {
            look_among(
                scanner,
                generators,
                self.deck.deal(wanted - dealt, &mut rng),
                levels_first.then_some(true),
            )?;
            dealt = wanted;
            wanted = (count + generators.subsets.n_idle).min(MOST_HANDS * count).min(n_columns);
        }
        if levels_first {
            look_among(scanner, generators, self.deck.dealt(), Some(false))?;
        }
        if generators.last_resort(scanner, site, medians)? {
            return Ok(());
        }
        // As in scikit-learn, the search goes on past `max_features` until some column can split.
        if n_columns <= MOST_DEALT {
            while let hand @ [_] = self.deck.deal(1, &mut rng)
                && !look_among(scanner, generators, hand, None)?
            {}
            return Ok(());
        }
        // Each column draws its own turn, so a sparse table can pass over those that the node does
        // not store, and still grow the same tree as a dense one.
        let turn = |column: u32| (mix(!site.seed, column.into()), column);
        let mut turns = Vec::new();
        if let Some(sparse) = &ranked.sparse {
            let found = generators.sparse.present(site, sparse)?;
            memory::reserve(&mut turns, found.len() + ranked.stored.len())?;
            turns.extend(found.chain(ranked.stored.iter().copied()).map(turn));
        } else {
            memory::reserve(&mut turns, n_columns)?;
            turns.extend((0..n_columns as u32).map(turn));
        }
        let mut turns = BinaryHeap::from(turns);
        while let Some((_, column)) = turns.pop()
            && !look_among(scanner, generators, &[column], None)?
        {}
        Ok(())
    }
}

/// A third of a full regression tree's splits are of two rows. Every column that tells those apart
/// does so perfectly, which leaves only the tie rule.
fn sole_contender(site: &Site, standings: &Standings) -> Option<u32> {
    let ([first, second], ranked) = (site.rows, site.plan.data.ranked) else { return None };
    if ranked.sparse.is_some()
        || !site.plan.method.monotonic.is_empty()
        || site.plan.kernel.is_some()
    {
        return None;
    }
    let differs =
        |&column: &u32| ranked.ranks(column).is_some_and(|it| it.of(first.id) != it.of(second.id));
    let mut contenders = (0..ranked.columns.len() as u32).filter(differs);
    match site.plan.method.random_ties {
        true => contenders.min_by_key(|&column| standings.order(column)),
        false => contenders.next(),
    }
}

impl Generators {
    /// Whether the node has a split, once the columns passed over are tried if it had none.
    fn last_resort<C: Criterion>(
        &mut self,
        scanner: &mut Scanner<C>,
        site: &Site,
        medians: Option<&Medians>,
    ) -> Result<bool> {
        if scanner.standings.near.is_empty() {
            let mut absolute =
                medians.map(|node| Absolute { node, buffers: &mut self.plain.absolute });
            self.subsets.search_passed_over(scanner, site, absolute.as_mut())?;
        }
        Ok(!scanner.standings.near.is_empty())
    }

    fn run<C: Criterion>(
        &mut self,
        scanner: &mut Scanner<C>,
        site: &Site,
        (lineup, is_all): (&Lineup, bool),
        medians: Option<&Medians>,
    ) -> Result<()> {
        let plan = site.plan;
        let by_cells = medians.is_none() && !plan.method.random_splitter;
        if by_cells && plan.kernel != Some(Kernel::Sorted) && !scanner.standings.keep_all {
            self.thresholds.search(scanner, site, &lineup.groups)?;
        } else {
            for &column in &lineup.dense {
                self.plain.search_dense(scanner, site, column, medians)?;
            }
        }
        self.sparse.search(scanner, site, (&lineup.sparse, is_all), medians)?;
        self.run_levels(scanner, site, &lineup.nominal, medians)
    }

    fn run_levels<C: Criterion>(
        &mut self,
        scanner: &mut Scanner<C>,
        site: &Site,
        columns: &[u32],
        medians: Option<&Medians>,
    ) -> Result<()> {
        let mut absolute = medians.map(|node| Absolute { node, buffers: &mut self.plain.absolute });
        self.subsets.search(scanner, site, columns, absolute.as_mut())
    }
}
