//! The root's splits, column by column, for users who want to see the search and not a tree.

use super::divide::{Divider, Split};
use super::midpoint::Threshold;
use super::plan::{Plan, Site};
use super::search::Searcher;
use super::summary::Summary;
use crate::data::{MISSING, Row};
use crate::runtime::Context;
use crate::{Result, memory};

pub struct Reported {
    pub split: Split,
    /// NaN for a nominal column.
    pub threshold: f64,
    /// Per unit of weight, in the user's units.
    pub gain: f64,
}

/// Each column's best split, or `every` threshold, best first. The first is the root's split.
pub fn rank_splits(
    plan: &Plan,
    rows: &[Row],
    every: bool,
    context: &Context,
) -> Result<Vec<Reported>> {
    let mut summary = Summary::new(plan.data.targets, plan.method.measure);
    let facts = summary.summarise(rows, plan.method.measure)?;
    if facts.is_pure {
        return Ok(Vec::new());
    }
    let site = &Site {
        plan,
        rows,
        seed: 0,
        single_level: 0,
        bounds: (f64::NEG_INFINITY, f64::INFINITY),
        context,
    };
    let report = |split: Split, threshold| {
        let gain = if split.chosen.gain > split.tolerance {
            facts.per_weight(split.chosen.gain)
        } else {
            0.0
        };
        Reported {
            threshold: if split.levels.is_some() { f64::NAN } else { threshold },
            split,
            gain,
        }
    };
    type Scratch = (Searcher, Divider, Vec<Row>);
    let columns = 0..plan.data.table.n_columns() as u32;
    let by_column =
        context.map_with(columns, |(searcher, divider, to): &mut Scratch, column| {
            searcher.standings.keep_all = every;
            let Some(best) = searcher.best(site, &summary, Some(column))? else {
                return Ok(Vec::new());
            };
            if !every || best.levels.is_some() {
                let threshold =
                    divider.divide(&plan.data, &best, rows, memory::scratch(to, rows.len())?)?;
                return Ok(vec![report(best, threshold.value(&plan.data, column))]);
            }
            let ladder = ladder(site, column)?;
            let mut reports = memory::with_capacity(searcher.standings.near.len())?;
            reports.extend(searcher.standings.near.iter().map(|&candidate| {
                let above =
                    ladder.partition_point(|&(rank, _)| rank <= candidate.cut.last_left_rank());
                let between = |&(_, row)| {
                    Threshold::Between([ladder[above - 1].1, row]).value(&plan.data, column)
                };
                report(
                    searcher.describe(site, candidate),
                    ladder.get(above).map_or(f64::INFINITY, between),
                )
            }));
            Ok(reports)
        })?;
    let mut reports = memory::with_capacity(by_column.iter().map(Vec::len).sum())?;
    reports.extend(by_column.into_iter().flatten().enumerate());
    order(&mut reports, 0);
    Ok(reports.into_iter().map(|(_, report)| report).collect())
}

/// A row for each rank in the column, in order.
fn ladder(site: &Site, column: u32) -> Result<Vec<(u32, u32)>> {
    let ranked = site.plan.data.ranked;
    let rank = |row| match (ranked.ranks(column), &ranked.sparse) {
        (Some(ranks), _) => ranks.of(row),
        (None, sparse) => sparse.as_ref().map_or(MISSING, |sparse| sparse.rank(row, column)),
    };
    let mut ladder = memory::with_capacity(site.rows.len())?;
    ladder.extend(
        site.rows.iter().map(|row| (rank(row.id), row.id)).filter(|step| step.0 != MISSING),
    );
    ladder.sort_unstable();
    ladder.dedup_by_key(|step| step.0);
    Ok(ladder)
}

/// Sorts by score, then each run of ties by tiebreak, then each run of those by the order found.
fn order(reports: &mut [(usize, Reported)], depth: usize) {
    let key = |(found, report): &(usize, Reported)| {
        [report.split.chosen.score, report.split.chosen.tiebreak, -(*found as f64)][depth]
    };
    reports.sort_unstable_by(|a, b| key(b).total_cmp(&key(a)));
    let mut rest = reports;
    while let Some(first) = rest.first().filter(|_| depth < 2) {
        let floor = key(first) - first.1.split.tolerance;
        let tied = rest.iter().take_while(|report| key(report) >= floor).count().max(1);
        let (tied, later) = rest.split_at_mut(tied);
        order(tied, depth + 1);
        rest = later;
    }
}
