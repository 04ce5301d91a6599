"""A tree 20,000 levels deep, used from a thread with a small stack."""

import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import billhook as bh

DEPTH = 20_000
# Each split of alternating classes can only peel off one row.
X = np.arange(DEPTH + 1.0)[:, None]
y = np.arange(DEPTH + 1) % 2
SOME = slice(None, None, 2000)


def on_small_stack(work):
    """256 KiB is 13 bytes for each level, so any recursion on depth would overflow it."""
    usual = threading.stack_size(256 * 1024)
    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(work).result()
    finally:
        threading.stack_size(usual)


@pytest.fixture(scope="module")
def tree():
    return on_small_stack(lambda: bh.DecisionTreeClassifier(n_jobs=1).fit(X, y))


def test_fits_and_predicts(tree):
    assert tree.get_depth() == DEPTH
    np.testing.assert_array_equal(on_small_stack(lambda: tree.predict(X[::7])), y[::7])
    assert on_small_stack(lambda: tree.decision_path(X[[0, -1]])).sum(axis=1).max() == DEPTH + 1


def test_prunes(tree):
    path = on_small_stack(tree.pruning_path)
    assert (path.n_leaves[0], path.n_leaves[-1]) == (DEPTH + 1, 1)
    assert on_small_stack(lambda: tree.prune(ccp_alpha=1e-9)).get_depth() == DEPTH
    assert on_small_stack(lambda: tree.prune(n_leaves=100)).get_n_leaves() <= 100
    assert on_small_stack(lambda: tree.prune_reduced_error(X[::101], y[::101])).get_depth() > 1000


def test_pickles_copies_and_saves(tree, tmp_path):
    def copies():
        tree.save(tmp_path / "deep")
        return pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree), bh.load(tmp_path / "deep")

    for twin in on_small_stack(copies):
        np.testing.assert_array_equal(twin.tree_.threshold, tree.tree_.threshold)


def test_explains(tree):
    assert len(on_small_stack(tree.rules)) == DEPTH + 1
    assert len(on_small_stack(lambda: tree.explain(X[SOME]))) == len(X[SOME])
    assert on_small_stack(tree.to_dot).count("->") == 2 * DEPTH
    shap = on_small_stack(lambda: tree.shap_values(X[SOME]))
    np.testing.assert_allclose(
        shap.sum(axis=1) + tree.expected_value_, tree.predict_proba(X[SOME]), atol=1e-9
    )
