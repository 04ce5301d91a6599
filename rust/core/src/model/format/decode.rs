//! Reads a tree, trusting nothing.
//!
//! Whatever is allocated is paid for by bytes of the input, so time and memory follow its length.
//! Nodes are gathered in the order of the file, and turned round at the end.

use super::bytes::{Reader, damaged};
use super::forecast::{self, Blend, Share};
use super::{VERSION, flag, kind};
use crate::model::{MAX_LEVELS, Node, Ragged, Rule, Test, Tree, Values};
use crate::{Error, Result, memory};

/// A node has at least a first byte, rows, a weight, a value and an impurity.
const LEAST_NODE_BYTES: usize = 5;

pub fn decode(bytes: &[u8]) -> Result<Tree> {
    let mut input = Reader(bytes);
    if input.byte()? != VERSION {
        return Err(Error::invalid("the tree is damaged, or needs a newer release of billhook"));
    }
    let n_features = input.whole()?;
    let (n_nodes, n_outputs, n_shares) = (input.count()?, input.count()?, input.count()?);
    require(n_features > 0 && n_outputs > 0, "a tree has no columns or no outputs")?;
    let n_numbers = if n_shares == 0 { n_nodes.saturating_mul(n_outputs) } else { 0 };
    let least = n_numbers.max(n_nodes.saturating_mul(LEAST_NODE_BYTES));
    require(least <= input.0.len(), "a tree ends too early")?;
    let mut n_classes = Vec::new();
    for _ in 0..if n_shares == 0 { 0 } else { n_outputs } {
        memory::push(&mut n_classes, input.whole()?)?;
    }
    let n_channels =
        n_classes.iter().try_fold(0_u32, |sum, &n| sum.checked_add(n).filter(|_| n > 0));
    let mut decoder = Decoder {
        input,
        n_features,
        n_nodes,
        n_outputs,
        n_channels: n_channels.ok_or_else(|| damaged("a tree's classes are out of range"))?,
        nodes: memory::with_capacity(n_nodes)?,
        numbers: memory::with_capacity(n_numbers)?,
        shares: Ragged::with_capacity(if n_shares == 0 { 0 } else { n_nodes }, n_shares)?,
        level_sets: Ragged::default(),
        orphans: Vec::new(),
        list: Vec::new(),
        codes: Vec::new(),
    };
    (0..n_nodes).try_for_each(|_| decoder.node())?;
    let Decoder { input, mut nodes, mut numbers, mut shares, level_sets, orphans, .. } = decoder;
    require(orphans.len() == 1, "the nodes do not make one tree")?;
    require(input.0.is_empty() && shares.items().len() == n_shares, "a tree's counts are wrong")?;
    nodes.reverse();
    let values = if n_shares == 0 {
        numbers.reverse();
        numbers.chunks_exact_mut(n_outputs).for_each(<[f64]>::reverse);
        Values::Numbers { n_outputs, values: numbers }
    } else {
        shares.reverse();
        Values::Classes { n_classes, shares }
    };
    Ok(Tree { n_features: n_features as usize, nodes, values, level_sets })
}

#[inline(always)]
fn require(holds: bool, problem: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(damaged(problem)) }
}

struct Decoder<'a> {
    input: Reader<'a>,
    n_features: u32,
    n_nodes: usize,
    n_outputs: usize,
    /// Zero for regression.
    n_channels: u32,
    nodes: Vec<Node>,
    numbers: Vec<f64>,
    shares: Ragged<Share>,
    level_sets: Ragged<u32>,
    /// The nodes whose parent is yet to come.
    orphans: Vec<usize>,
    list: Vec<Share>,
    codes: Vec<u32>,
}

/// A split's left and right children.
type Children = Option<[usize; 2]>;

impl Decoder<'_> {
    #[inline(always)]
    fn node(&mut self) -> Result<()> {
        let head = self.input.byte()?;
        let (mut node, children) = if head & kind::MASK == kind::LEAF {
            require(head == kind::LEAF, "a leaf has flags")?;
            let rows = self.input.whole()?;
            let weight = self.input.float(rows.into())?;
            (Node { rule: None, right: 0, rows, weight, impurity: 0.0 }, None)
        } else {
            let (Some(left), Some(right)) = (self.orphans.pop(), self.orphans.pop()) else {
                return Err(damaged("a split lacks a child"));
            };
            let rule = Some(self.rule(head)?);
            let (a, b) = (&self.nodes[left], &self.nodes[right]);
            let rows = self.input.whole()?.wrapping_add(a.rows).wrapping_add(b.rows);
            let weight = self.input.float(a.weight + b.weight)?;
            let position = (self.n_nodes - 1 - right) as u32;
            (Node { rule, right: position, rows, weight, impurity: 0.0 }, Some([left, right]))
        };
        let impurity = match self.n_channels {
            0 => self.numbers(children)?,
            _ => self.shares(children.filter(|_| head & flag::INHERITS != 0))?,
        };
        node.impurity = self.input.float(impurity)?;
        require(node.weight >= 0.0 && !node.impurity.is_nan(), "a node's statistics are invalid")?;
        memory::push(&mut self.orphans, self.nodes.len())?;
        self.nodes.push(node);
        Ok(())
    }

    #[inline(always)]
    fn rule(&mut self, head: u8) -> Result<Rule> {
        let feature = self.input.whole()?;
        require(feature < self.n_features, "a split's column is out of range")?;
        let test = if head & kind::MASK == kind::LISTED {
            Test::Listed(self.levels(head & flag::BITMAP != 0)?)
        } else {
            let threshold = self.input.float(0.0)?;
            require(threshold > f64::NEG_INFINITY, "a threshold is invalid")?;
            let numeric = head & kind::MASK == kind::AT_MOST;
            if numeric { Test::AtMost(threshold) } else { Test::UpToLevel(threshold) }
        };
        Ok(Rule {
            test,
            feature,
            missing_left: head & flag::MISSING_LEFT != 0,
            saw_missing: head & flag::SAW_MISSING != 0,
            unseen_left: head & flag::UNSEEN_LEFT != 0,
            exact: head & flag::EXACT != 0,
        })
    }

    /// Gives the index of the set.
    fn levels(&mut self, is_bitmap: bool) -> Result<u32> {
        let (len, mut next) = (self.input.count()?, 0);
        require(!is_bitmap || len <= MAX_LEVELS as usize / 8, "a level is out of range")?;
        self.codes.clear();
        memory::reserve(&mut self.codes, if is_bitmap { 8 * len } else { len })?;
        for at in 0..len as u32 {
            if is_bitmap {
                let mut bits = self.input.byte()?;
                while bits != 0 {
                    self.codes.push(8 * at + bits.trailing_zeros());
                    bits &= bits - 1;
                }
            } else {
                self.codes.push(increasing(&mut self.input, &mut next, MAX_LEVELS)?);
            }
        }
        Ok(self.level_sets.push(self.codes.iter().copied())? as u32)
    }

    /// Gives the forecast of the impurity.
    #[inline(always)]
    fn numbers(&mut self, children: Children) -> Result<f64> {
        let width = self.n_outputs;
        let blend = children.map(|[a, b]| (Blend::new(&self.nodes[a], &self.nodes[b]), a, b));
        for output in 0..width {
            let below = |node: usize| self.numbers[node * width + output];
            let near =
                blend.map_or(0.0, |(blend, left, right)| blend.mean(below(left), below(right)));
            let mean = self.input.float(near)?;
            require(mean.is_finite(), "a node's value is not finite")?;
            self.numbers.push(mean);
        }
        let value = |node: usize| &self.numbers[node * width..][..width];
        Ok(blend.map_or(0.0, |(blend, left, right)| {
            let variances = [self.nodes[left].impurity, self.nodes[right].impurity];
            blend.variance(variances, value(left), value(right))
        }))
    }

    /// Gives the forecast of the impurity.
    #[inline(always)]
    fn shares(&mut self, inherits_from: Children) -> Result<f64> {
        self.list.clear();
        if let Some([left, right]) = inherits_from {
            let below = [self.shares.get(left), self.shares.get(right)];
            memory::reserve(&mut self.list, below[0].len() + below[1].len())?;
            let blend = Blend::new(&self.nodes[left], &self.nodes[right]);
            blend.shares(below[0], below[1], &mut self.list);
        } else {
            let (len, mut next) = (self.input.count()?, 0);
            memory::reserve(&mut self.list, len)?;
            for _ in 0..len {
                self.list.push((increasing(&mut self.input, &mut next, self.n_channels)?, 1.0));
            }
        }
        for (_, share) in &mut self.list {
            *share = self.input.float(*share)?;
            require((0.0..=1.0).contains(share), "a class's share is out of range")?;
        }
        require(!self.list.is_empty(), "a node has no class")?;
        self.shares.push(self.list.iter().copied())?;
        Ok(forecast::gini(&self.list, self.n_outputs))
    }
}

/// Reads a number from `next..end`, and moves `next` past it.
#[inline(always)]
fn increasing(input: &mut Reader, next: &mut u32, end: u32) -> Result<u32> {
    let number = next.saturating_add(input.whole()?);
    require(number < end, "a level or class is out of range")?;
    *next = number + 1;
    Ok(number)
}
