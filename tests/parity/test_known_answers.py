"""Published results, and small inputs on which rounding or a fixed tolerance gives a wrong tree."""

import re

import numpy as np
import pytest

import billhook as bh
from billhook import reference

both = pytest.mark.parametrize("library", [bh, reference], ids=["core", "reference"])


def column(*values):
    return np.array(values, dtype=float)[:, None]


@both
@pytest.mark.parametrize(
    ("criterion", "expected"),
    [("gini", 0.459184), ("entropy", 0.940286), ("misclassification", 0.357143)],
)
def test_impurity_of_nine_against_five(library, criterion, expected):
    assert library.impurity([9, 5], criterion) == pytest.approx(expected, abs=1e-6)


@both
def test_information_gain_of_outlook_in_quinlans_weather_table(library):
    outlook = ["sunny"] * 5 + ["overcast"] * 4 + ["rain"] * 5
    play = list("yynnn" + "yyyy" + "yyynn")
    assert library.information_gain(outlook, play) == pytest.approx(0.246750, abs=1e-6)


@both
@pytest.mark.parametrize(
    ("left", "right", "gini"), [([300, 100], [100, 300], 0.125), ([200, 400], [200, 0], 1 / 6)]
)
def test_gini_ranks_splits_that_misclassification_ties(library, left, right, gini):
    assert library.impurity_decrease(left, right, "misclassification") == pytest.approx(0.25)
    assert library.impurity_decrease(left, right, "gini") == pytest.approx(gini)


@pytest.mark.parametrize(
    ("x", "y", "n_leaves"),
    [
        ([0, 1e-7], [0, 1], 2),
        ([1_700_000_000, 1_700_000_001], [0, 1], 2),
        (range(4), [0, 0, 1e-8, 1e-8], 2),
        (range(4), 1e9 + np.array([0, 0, 1, 1]), 2),
        (range(10), [1.1] * 10, 1),
        ([0, 0, 0, np.nan, np.nan], [0, 0, 0, 1, 1], 2),
    ],
)
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_leaves(x, y, n_leaves, criterion):
    model = bh.DecisionTreeRegressor(criterion=criterion).fit(column(*x), y)
    assert model.get_n_leaves() == n_leaves
    np.testing.assert_allclose(model.predict(column(*x)), y, rtol=1e-15)
    root = reference.grow(column(*x), y, reference.Search(criterion))
    assert sum(not node.children for node in root.nodes()) == n_leaves


def test_the_stored_threshold_goes_left():
    model = bh.DecisionTreeClassifier().fit(column(0.1, 0.2), [0, 1])
    assert model.predict(column(model.tree_.threshold[0])) == [0]


@pytest.mark.parametrize("seed", range(8))
def test_the_first_of_two_identical_columns_wins(seed):
    X = np.tile(column(1, 2, 3, 4), 2)
    assert bh.DecisionTreeClassifier(random_state=seed).fit(X, [0, 0, 1, 1]).tree_.feature[0] == 0


def test_weighted_absolute_error():
    X, y, weights = column(1, 2, 3, 4, 5), [1, 1, 3, 1, 2], [3, 3, 2, 1, 2]
    model = bh.DecisionTreeRegressor(criterion="absolute_error", max_depth=1).fit(X, y, weights)
    assert model.tree_.threshold[0] == 2.5
    assert np.abs(model.predict(X) - y) @ weights == 3


def test_the_printed_threshold_separates_small_values():
    text = bh.DecisionTreeClassifier().fit(column(0.001, 0.002), [0, 1]).to_text()
    assert 0.001 <= float(re.search(r"<= ([-+.\de]+)", text)[1]) < 0.002
