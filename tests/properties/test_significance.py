"""`max_p_value` keeps its level on noise, and still finds what is there."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

import billhook as bh
from tests.problems import assert_same_splits, problems

N_ROWS, N_SEEDS = 300, 300

COLUMNS = {
    "one number": lambda rng: rng.normal(size=(N_ROWS, 1)),
    "numbers": lambda rng: rng.normal(size=(N_ROWS, 10)),
    "gaps": lambda rng: np.where(rng.random((N_ROWS, 3)) < 0.3, np.nan, rng.random((N_ROWS, 3))),
    "few values": lambda rng: rng.poisson(1, size=(N_ROWS, 5)),
    "few levels": lambda rng: rng.integers(5, size=(N_ROWS, 3)),
    "many levels": lambda rng: rng.integers(60, size=(N_ROWS, 1)),
    "uneven levels": lambda rng: rng.geometric(0.3, size=(N_ROWS, 2)),
}
TARGETS = {
    "two classes": lambda rng: rng.integers(2, size=N_ROWS),
    "three classes": lambda rng: rng.integers(3, size=N_ROWS),
    "rare class": lambda rng: rng.random(N_ROWS) < 0.04,
    "normal": lambda rng: rng.normal(size=N_ROWS),
    "skewed": lambda rng: rng.lognormal(size=N_ROWS),
    "two outputs": lambda rng: rng.normal(size=(N_ROWS, 2)),
}


def splits(X, y, weights=None, *, level=0.05, **parameters):
    kind = bh.DecisionTreeRegressor if y.dtype.kind == "f" else bh.DecisionTreeClassifier
    model = kind(max_p_value=level, max_depth=1, **parameters)
    return model.fit(X, y, weights).get_n_leaves() > 1


def false_alarms(columns, target, weighted=False, n_seeds=N_SEEDS, **parameters):
    rng, count = np.random.default_rng(0), 0
    for _ in range(n_seeds):
        X, y = COLUMNS[columns](rng), TARGETS[target](rng)
        weights = 100 * rng.lognormal(size=N_ROWS) if weighted else None
        nominal = np.full(X.shape[1], "levels" in columns)
        count += splits(X, y, weights, categorical_features=nominal, **parameters)
    return count / n_seeds


# Two and a half standard errors above the level.
MOST = 0.05 + 2.5 * np.sqrt(0.05 * 0.95 / N_SEEDS)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("columns", COLUMNS)
def test_noise_seldom_splits(columns, target):
    assert false_alarms(columns, target) <= MOST


@pytest.mark.parametrize("columns", ["numbers", "many levels"])
def test_weights_are_not_evidence(columns):
    assert false_alarms(columns, "normal", weighted=True) <= MOST
    assert false_alarms(columns, "rare class", class_weight="balanced") <= MOST


@pytest.mark.parametrize("target", ["two classes", "normal"])
@pytest.mark.parametrize("columns", ["one number", "many levels"])
def test_the_allowance_for_the_search_is_not_excessive(columns, target):
    assert false_alarms(columns, target, level=0.2) >= 0.08


def test_one_candidate_gets_the_textbook_p_value():
    x = np.repeat([0, 1], 100)
    classes = np.repeat([0, 1, 0, 1], [60, 40, 42, 58])
    numbers = np.random.default_rng(0).normal(size=200) + x / 2
    for y, p in [
        (classes, stats.chi2_contingency([[60, 40], [42, 58]], correction=False).pvalue),
        (numbers, stats.f_oneway(numbers[:100], numbers[100:]).pvalue),
    ]:
        assert splits(x[:, None], y, level=p * 1.1)
        assert not splits(x[:, None], y, level=p * 0.99)


def test_growth_stops_where_the_signal_does():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(1000, 5)), rng.integers(20, size=1000)])
    y = 2 * (X[:, 0] > 0) + X[:, 5] % 2 + rng.normal(size=1000)
    model = bh.DecisionTreeRegressor(max_p_value=0.01, categorical_features=[5]).fit(X, y)
    assert list(model.tree_.feature) == [0, 5, -2, -2, 5, -2, -2]


@given(problems(rows=(2, 120)))
def test_the_test_is_scale_free_and_a_level_of_one_stops_nothing(problem):
    assert_same_splits(problem.fit(max_p_value=1.0), problem.fit())
    scaled = replace(problem, weights=problem.row_weights * 1e-40)
    if problem.y.dtype.kind == "f":
        scaled = replace(scaled, y=problem.y * 1e90)
    assert_same_splits(problem.fit(max_p_value=0.3), scaled.fit(max_p_value=0.3))
