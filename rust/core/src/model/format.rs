//! A tree as bytes.

use super::{Node, Ragged, Rule, Test, Tree, Values};
use crate::{Error, Result};

pub fn encode(tree: &Tree) -> Result<Vec<u8>> {
    let mut words = vec![tree.n_features as u64, tree.nodes.len() as u64];
    for node in &tree.nodes {
        words.extend([
            node.right.into(),
            node.rows.into(),
            node.weight.to_bits(),
            node.impurity.to_bits(),
        ]);
        let Some(rule) = node.rule else { continue };
        words.extend(match rule.test {
            Test::AtMost(threshold) => [0, threshold.to_bits()],
            Test::UpToLevel(threshold) => [1, threshold.to_bits()],
            Test::Listed(set) => [2, set.into()],
        });
        words.push(rule.feature.into());
        words.extend(
            [rule.missing_left, rule.saw_missing, rule.unseen_left, rule.exact].map(u64::from),
        );
    }
    words.push(tree.level_sets.len() as u64);
    for set in (0..tree.level_sets.len()).map(|set| tree.level_sets.get(set)) {
        words.push(set.len() as u64);
        words.extend(set.iter().map(|&code| u64::from(code)));
    }
    words.push(tree.values.n_classes().len() as u64);
    words.extend(tree.values.n_classes().iter().map(|&n| u64::from(n)));
    match &tree.values {
        Values::Numbers { n_outputs, values } => {
            words.push(*n_outputs as u64);
            words.extend(values.iter().map(|value| value.to_bits()));
        }
        Values::Classes { shares, .. } => {
            for list in (0..shares.len()).map(|node| shares.get(node)) {
                words.push(list.len() as u64);
                words.extend(list.iter().flat_map(|&(at, share)| [at.into(), share.to_bits()]));
            }
        }
    }
    Ok(words.into_iter().flat_map(u64::to_le_bytes).collect())
}

pub fn decode(bytes: &[u8]) -> Result<Tree> {
    let mut words = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
    let mut next = || words.next().unwrap_or(0);
    let (n_features, n_nodes) = (next() as usize, next() as usize);
    if n_nodes > bytes.len() {
        return Err(Error::invalid("the model is damaged"));
    }
    let mut nodes = Vec::new();
    for _ in 0..n_nodes {
        let (right, rows) = (next() as u32, next() as u32);
        let (weight, impurity) = (f64::from_bits(next()), f64::from_bits(next()));
        let rule = (right != 0).then(|| {
            let test = match (next(), next()) {
                (0, bits) => Test::AtMost(f64::from_bits(bits)),
                (1, bits) => Test::UpToLevel(f64::from_bits(bits)),
                (_, set) => Test::Listed(set as u32),
            };
            let feature = next() as u32;
            let [missing_left, saw_missing, unseen_left, exact] = [(); 4].map(|()| next() != 0);
            Rule { test, feature, missing_left, saw_missing, unseen_left, exact }
        });
        nodes.push(Node { rule, right, rows, weight, impurity });
    }
    let mut level_sets = Ragged::default();
    for _ in 0..next() {
        level_sets.push((0..next() as usize).map(|_| next() as u32))?;
    }
    let n_classes: Vec<u32> = (0..next()).map(|_| next() as u32).collect();
    let values = if n_classes.is_empty() {
        let n_outputs = next() as usize;
        Values::Numbers {
            n_outputs,
            values: (0..n_nodes * n_outputs).map(|_| f64::from_bits(next())).collect(),
        }
    } else {
        let mut shares = Ragged::default();
        for _ in 0..n_nodes {
            shares.push((0..next() as usize).map(|_| (next() as u32, f64::from_bits(next()))))?;
        }
        Values::Classes { n_classes, shares }
    };
    Ok(Tree { n_features, nodes, values, level_sets })
}
