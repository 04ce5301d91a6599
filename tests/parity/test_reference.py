"""The reference is the judge of the core, so it answers to known results and to scikit-learn."""

import ast
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn import tree as sklearn_tree

from billhook import reference
from billhook.reference import Search


def test_imports_only_numpy_and_the_standard_library():
    for path in Path(reference.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                modules = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.level != 1:
                modules = [node.module or ""]
            else:
                continue
            for module in modules:
                allowed = module.split(".")[0] in {"numpy", *sys.stdlib_module_names}
                assert allowed or module.startswith("billhook.reference"), (path, module)


@pytest.mark.parametrize(
    "criterion", ["gini", "entropy", "squared_error", "absolute_error", "poisson"]
)
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_grows_the_tree_that_scikit_learn_grows(criterion, n_outputs):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(120, 3)).astype(np.float32), rng.uniform(0.5, 2, 120)
    y = np.exp(X[:, :n_outputs] + rng.normal(size=(120, n_outputs)))
    if criterion in ("gini", "entropy"):
        y, peer = np.digitize(y, [0.5, 2]), sklearn_tree.DecisionTreeClassifier
    else:
        peer = sklearn_tree.DecisionTreeRegressor
    expected = peer(criterion=criterion, max_depth=3, min_samples_leaf=8).fit(X, y, weights).tree_

    root = reference.grow(X, y, Search(criterion, min_samples_leaf=8), weights, max_depth=3)

    assert [node.impurity for node in root.nodes()] == pytest.approx(expected.impurity)
    np.testing.assert_allclose(root.predict(X), expected.predict(X).reshape(120, -1), atol=1e-12)


def test_finds_the_partition_that_orderings_miss():
    counts = np.array(
        [
            [6, 9, 8, 2, 6],
            [7, 4, 9, 9, 1],
            [6, 5, 3, 5, 2],
            [6, 4, 2, 1, 3],
            [1, 6, 7, 7, 8],
            [4, 2, 1, 8, 4],
        ]
    )
    left, gain = reference.best_partition(counts)
    assert np.flatnonzero(left).tolist() == [0, 3, 4]
    remaining = counts.sum() * (reference.impurity(counts.sum(axis=0)) - gain)
    assert remaining == pytest.approx(114.2195, abs=1e-4)


def test_searches_subsets_under_a_leaf_limit():
    search = Search("squared_error", nominal=[0], min_samples_leaf=2)
    split = reference.best_split([[0], [1], [1], [2]], [0.0, 1, 1, 10], search)
    assert (split.left_levels, split.gain * 4) == ({0, 2}, pytest.approx(66 - 50))


def test_a_criterion_can_be_given_by_name():
    X, y = [[0], [1], [2], [3]], list("aabb")
    assert reference.best_split(X, y).gain == 0.5
    assert [split.gain for split in reference.rank_splits(X, y, criterion="entropy")] == [1]
    assert reference.grow(X, [0, 0, 4, 4], "squared_error").predict([[3]]).item() == 4
