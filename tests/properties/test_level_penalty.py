"""`level_penalty` discounts what many levels gain by chance, and nothing else."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import billhook as bh
from tests.problems import CLASS_CRITERIA, CRITERIA, NUMERIC, assert_same_splits, problems

penalties = st.sampled_from([0.5, 2.0, 50.0, 1e300])


def root_column(criterion, X, y, nominal, weights=None, **parameters):
    classifies = criterion in CLASS_CRITERIA
    kind = bh.DecisionTreeClassifier if classifies else bh.DecisionTreeRegressor
    model = kind(criterion=criterion, max_depth=1, categorical_features=nominal, **parameters)
    return model.fit(X, y > 0 if classifies else y - y.min(), weights).tree_.feature[0]


@pytest.mark.parametrize("n_rows", [1500, 6000])
@pytest.mark.parametrize("signal_has_levels", [False, True])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_useless_column_of_many_levels_loses_to_a_weak_signal(
    criterion, signal_has_levels, n_rows
):
    nominal, wins = [0, 1] if signal_has_levels else [0], 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = np.column_stack([rng.integers(1000, size=n_rows), rng.integers(6, size=n_rows)])
        y = 0.2 * (X[:, 1] > 2) + rng.normal(size=n_rows)
        wins += root_column(criterion, X, y, nominal) == 1
    assert wins >= 19
    if criterion != "absolute_error":
        assert root_column(criterion, X, y, nominal, level_penalty=0) == 0


@pytest.mark.parametrize("rows_per_level", [2, 5])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_a_strong_effect_in_thousands_of_small_levels_is_kept(criterion, rows_per_level):
    rng = np.random.default_rng(0)
    group = rng.integers(3000, size=3000 * rows_per_level)
    x = rng.normal(size=len(group))
    y = 2 * rng.normal(size=3000)[group] + x / 2 + rng.normal(size=len(group))
    assert root_column(criterion, np.column_stack([x, group]), y, [1]) == 1


def test_weights_do_not_make_noise_look_real():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(200, size=8000), rng.normal(size=8000)])
    y = 0.1 * X[:, 1] + rng.normal(size=8000)
    assert root_column("squared_error", X, y, [0], 1000 * rng.lognormal(size=8000)) == 1
    assert root_column("gini", X, y - 1.7, [0], class_weight="balanced") == 1


def test_idle_columns_give_their_places_to_others():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(100, size=(1000, 3)), rng.normal(size=1000)])
    forest = bh.RandomForestRegressor(
        30, max_features=1, max_depth=1, bootstrap=False, categorical_features=[0, 1, 2]
    )

    def roots(level_penalty):
        forest.set_params(level_penalty=level_penalty, random_state=0).fit(X, X[:, 3])
        return {tree.tree_.feature[0] for tree in forest.estimators_}

    assert (roots(0), roots(1.5)) == ({0, 1, 2, 3}, {3})


@given(problems(kinds=(*NUMERIC, "ordered")), penalties, st.sampled_from([None, 1]))
def test_columns_with_an_order_are_never_charged(problem, penalty, max_features):
    problem = problem.using(max_features=max_features, random_state=0)
    assert_same_splits(problem.fit(level_penalty=penalty), problem.fit(level_penalty=0))


@given(problems(kinds=("nominal", "nominal", "few")), penalties, st.sampled_from([None, 1]))
def test_growth_goes_on_until_no_split_is_left(problem, penalty, max_features):
    if problem.criterion == "poisson":
        problem.y[:] += 1
    charged = problem.fit(level_penalty=penalty, max_features=max_features, random_state=0)
    least_costs = [tree.pruning_path().costs[0] for tree in (charged, problem.fit(level_penalty=0))]
    assert least_costs[0] == pytest.approx(least_costs[1], abs=1e-9)


@given(problems(kinds=("nominal",), columns=(1, 1)), penalties)
def test_a_column_keeps_its_best_partition(problem, penalty):
    assert_same_splits(problem.fit(level_penalty=penalty), problem.fit(level_penalty=0))
