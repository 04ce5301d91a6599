"""On tables too large for brute force, every way of searching grows the plain search's tree."""

import numpy as np
import pytest
import scipy.sparse

from billhook import _core
from tests.problems import CRITERIA, KERNELS, assert_same_splits, forced, make_problem

KINDS = ["continuous"] * 5 + ["few", "mostly zero", "copy", "ordered", "nominal"]
VARIANTS = {
    "plain": {"n_values": 2},
    "gaps and weights": {"n_values": 5, "gaps": 0.2, "weighting": "real"},
    "two outputs": {"n_outputs": 2, "weighting": "whole"},
}


@pytest.fixture(scope="module", params=CRITERIA)
def criterion(request):
    return request.param


@pytest.fixture(scope="module", params=VARIANTS)
def plain(request, criterion):
    """A problem, and its tree by sorting every node on one thread."""
    options = VARIANTS[request.param]
    if criterion in ("squared_error", "poisson", "absolute_error") and request.param == "plain":
        options = {"n_values": None}
    problem = make_problem(
        0, criterion, 1000 if criterion == "absolute_error" else 3000, KINDS, **options
    )
    problem = problem.using(min_samples_leaf=3 if request.param == "two outputs" else 1)
    with forced(0, "sorted"):
        return problem, problem.fit(n_jobs=1)


@pytest.mark.parametrize("kernel", KERNELS)
def test_kernels_agree(plain, kernel):
    problem, expected = plain
    with forced(kernel=kernel):
        assert_same_splits(problem.fit(n_jobs=2), expected)


@pytest.mark.parametrize("level", range(len(_core.cpu_levels())), ids=_core.cpu_levels())
def test_cpu_levels_agree(plain, level):
    problem, expected = plain
    with forced(level):
        assert_same_splits(problem.fit(n_jobs=1), expected)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_thread_counts_agree_to_the_bit(criterion):
    n_values = 3 if criterion == "gini" else None
    problem = make_problem(1, criterion, 40_000, KINDS, n_values=n_values, weighting="real")
    expected = problem.fit(n_jobs=1)
    for n_jobs in (2, 5):
        model = problem.fit(n_jobs=n_jobs)
        assert_same_splits(model, expected)
        np.testing.assert_array_equal(model.tree_.value, expected.tree_.value)
        np.testing.assert_array_equal(model.tree_.impurity, expected.tree_.impurity)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_sparse_and_dense_tables_agree(criterion):
    problem = make_problem(2, criterion, 1500, ["mostly zero"] * 9 + ["few"], weighting="whole")
    assert_same_splits(problem.fit(scipy.sparse.csr_array(problem.X)), problem.fit())
