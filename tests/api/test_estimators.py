"""Parameters, fitted state and `tree_`."""

import copy
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

import billhook as bh
from billhook import _core
from billhook._threads import thread_count

X, Y = load_iris(return_X_y=True)
FRAME = pd.DataFrame(X, columns=list("abcd"))
TREES = [bh.DecisionTreeClassifier, bh.DecisionTreeRegressor]


@pytest.mark.parametrize("kind", TREES)
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("criterion", "best"),
        ("splitter", None),
        ("max_depth", 0),
        ("max_depth", 2.5),
        ("min_samples_split", 1),
        ("min_samples_split", 2.0),
        ("min_samples_leaf", 1.0),
        ("min_weight_fraction_leaf", 0.6),
        ("max_features", "auto"),
        ("max_leaf_nodes", 1),
        ("min_impurity_decrease", float("nan")),
        ("ccp_alpha", -1),
        ("random_state", -1),
        ("categorical_features", "a"),
        ("categorical_search", "fast"),
        ("level_penalty", float("inf")),
        ("max_p_value", 0),
        ("n_jobs", 0),
        ("monotonic_cst", [1, 0]),
        ("monotonic_cst", [2, 0, 0, 0]),
        ("monotonic_cst", ["a", 0, 0, 0]),
        ("monotonic_cst", [[1], [0, 1], 0, 0]),
        ("monotonic_cst", {"e": 1}),
    ],
)
def test_a_bad_parameter_is_named(kind, name, value):
    with pytest.raises(ValueError, match=name):
        kind(**{name: value}).fit(FRAME, Y > 0)


@pytest.mark.parametrize("name", ["max_depth", "max_leaf_nodes", "max_features"])
def test_a_huge_limit_is_no_limit(name):
    model = bh.DecisionTreeClassifier(**{name: 10**30}).fit(X, Y)
    assert model.get_n_leaves() == bh.DecisionTreeClassifier().fit(X, Y).get_n_leaves()


@pytest.mark.parametrize("name", ["ccp_alpha", "min_impurity_decrease", "level_penalty"])
def test_an_amount_may_be_a_float32(name):
    single, double = (
        bh.DecisionTreeClassifier(**{name: kind(0.125)}).fit(X, Y) for kind in (np.float32, float)
    )
    assert single.to_text() == double.to_text()
    assert single.prune(ccp_alpha=np.float32(1)).get_n_leaves() == 1


@pytest.mark.parametrize(("number", "leaves"), [(np.int8(75), 1), (np.float64(0.3), 3)])
def test_numpy_scalars_keep_their_meaning_as_rows_or_share(number, leaves):
    model = bh.DecisionTreeClassifier(min_samples_leaf=number).fit(X[:149], Y[:149])
    assert model.get_n_leaves() == leaves


def test_monotonic_constraints_by_name_equal_those_by_position():
    by_name = bh.DecisionTreeRegressor(monotonic_cst={"c": -1}).fit(FRAME, Y)
    by_position = bh.DecisionTreeRegressor(monotonic_cst=[0, 0, -1, 0]).fit(FRAME, Y)
    assert_array_equal(by_name.tree_.feature, by_position.tree_.feature)
    assert by_name.tree_.feature[0] != 2


@pytest.mark.parametrize("kind", TREES)
def test_an_unfitted_tree_says_so(kind):
    for call in (lambda m: m.predict(X), lambda m: m.tree_, lambda m: m.get_depth()):
        with pytest.raises(NotFittedError):
            call(kind())
    assert not hasattr(kind(), "feature_importances_")


@pytest.mark.parametrize("fitted", [False, True])
def test_a_failed_or_interrupted_fit_changes_nothing(fitted, monkeypatch):
    model = bh.DecisionTreeClassifier().fit(FRAME, Y) if fitted else bh.DecisionTreeClassifier()
    before = dict(vars(model))
    with pytest.raises(ValueError, match="inf"):
        model.fit([[np.inf], [1.0]], ["a", "b"])

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(_core, "grow", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit([[0.0], [1.0]], ["a", "b"])
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


def test_a_refit_leaves_nothing_of_the_last_fit():
    model = bh.DecisionTreeClassifier().fit(FRAME, Y)
    assert model.predict(FRAME)[0] == 0
    assert model.tree_.node_count > 3
    model.fit([[0.0], [1.0]], ["b", "a"])
    assert not hasattr(model, "feature_names_in_")
    assert model.predict([[0.0]]).tolist() == ["b"]
    assert model.tree_.node_count == 3


def test_copies_are_independent():
    model = bh.DecisionTreeClassifier().fit(X, Y)
    assert_array_equal(model.predict(X), Y)
    copies = copy.copy(model), copy.deepcopy(model)
    model.fit(X, 2 - Y)
    for other in copies:
        assert_array_equal(other.predict(X), Y)


def test_a_plain_tree_leaves_the_generator_alone():
    generator = np.random.RandomState(0)
    bh.DecisionTreeClassifier(random_state=generator).fit(X, Y)
    assert generator.randint(1000) == np.random.RandomState(0).randint(1000)


@pytest.mark.parametrize("options", [{"splitter": "random"}, {"max_features": 1}])
def test_a_seed_repeats_a_random_tree(options):
    def features(seed):
        model = bh.DecisionTreeClassifier(random_state=seed, **options)
        return tuple(model.fit(X, Y).tree_.feature)

    assert features(1) == features(1)
    assert features(np.random.RandomState(1)) == features(np.random.RandomState(1))
    assert len({features(seed) for seed in range(5)}) > 1


@pytest.mark.parametrize("options", [{}, {"splitter": "random"}, {"max_features": 1}])
@pytest.mark.parametrize("n_columns", [8, 400])
def test_sparse_and_dense_give_the_same_tree_for_a_seed(options, n_columns):
    rng = np.random.default_rng(0)
    table = rng.integers(-2, 3, (80, n_columns)) * (rng.random((80, n_columns)) < 0.1)
    y = rng.integers(0, 2, 80)
    dense, stored = (
        bh.DecisionTreeClassifier(random_state=0, **options).fit(form, y).tree_
        for form in (table, sparse.csr_array(table))
    )
    assert_array_equal(dense.feature, stored.feature)
    assert_array_equal(dense.threshold, stored.threshold)


def test_balanced_classes_treat_weights_as_repeated_rows():
    counts = np.random.default_rng(0).integers(0, 3, 150) * Y
    model = bh.DecisionTreeClassifier(class_weight="balanced", max_depth=3)
    weighted = model.fit(X, Y, counts).tree_
    repeated = model.fit(X.repeat(counts, axis=0), Y.repeat(counts)).tree_
    assert_allclose(weighted.value[0], [[0, 0.5, 0.5]])
    assert_allclose(weighted.threshold, repeated.threshold)
    assert_allclose(weighted.weighted_n_node_samples, repeated.weighted_n_node_samples)


def test_several_outputs_keep_their_own_labels():
    targets = pd.DataFrame({"size": np.where(Y > 0, "large", "small"), "kind": Y})
    model = bh.DecisionTreeClassifier().fit(X, targets)
    assert model.predict(X).tolist() == targets.to_numpy().tolist()
    assert [shares.shape for shares in model.predict_proba(X)] == [(150, 2), (150, 3)]
    assert_allclose(model.tree_.value[0], [[2 / 3, 1 / 3, 0], [1 / 3, 1 / 3, 1 / 3]])


def test_node_arrays_are_read_only():
    nodes = bh.DecisionTreeClassifier().fit(X, Y).tree_
    for name in ("threshold", "value", "exact", "children_left"):
        with pytest.raises(ValueError, match="read-only"):
            getattr(nodes, name)[0] = 0
        with pytest.raises(AttributeError):
            setattr(nodes, name, None)


@pytest.mark.parametrize("ordered", [False, True])
def test_left_levels_are_the_labels_that_reach_a_node_and_go_left(ordered):
    levels = [2, 5, 10, 25, 50, 100]
    table = pd.DataFrame({"size": pd.Categorical(levels * 10, levels, ordered=ordered)})
    model = bh.DecisionTreeRegressor().fit(table, 100 * np.array(levels * 10))
    nodes, reached = model.tree_, model.decision_path(table[:6]).toarray().astype(bool)
    assert model.get_n_leaves() == 6
    assert nodes.split_kind[0] == 1
    assert list(nodes.left_levels) == [
        np.array(levels)[reached[:, left]].tolist() if left >= 0 else None
        for left in nodes.children_left
    ]


def test_numeric_splits_have_no_levels():
    nodes = bh.DecisionTreeClassifier(max_depth=1).fit(X, Y).tree_
    assert nodes.left_levels[:] == [None] * 3
    assert nodes.split_kind.tolist() == [0, -1, -1]
    assert nodes.exact[0]


def test_only_a_verbose_fit_shows_progress(capsys):
    bh.DecisionTreeClassifier().fit(X, Y)
    assert capsys.readouterr().err == ""
    bh.DecisionTreeClassifier(verbose=1).fit(X, Y)
    assert "150/150" in capsys.readouterr().err


def test_thread_count(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "nonsense")
    cores = thread_count(None)
    assert 1 <= cores <= os.cpu_count()
    assert [thread_count(n) for n in (-1, -2, -10_000, 3)] == [cores, max(cores - 1, 1), 1, 3]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert [thread_count(n) for n in (None, -1, 3)] == [1, 1, 3]


def test_a_subclass_may_fix_parameters():
    class Stump(bh.DecisionTreeClassifier):
        def __init__(self, depth=1):
            self.depth = depth
            super().__init__(max_depth=depth)

    assert clone(Stump()).fit(X, Y).get_n_leaves() == 2
    with pytest.raises(ValueError, match="max_depth"):
        Stump(-1).fit(X, Y)


def test_importing_loads_nothing_heavy():
    code = (
        "import sys, sklearn.base; before = set(sys.modules); import billhook;"
        "print(*set(sys.modules) - before)"
    )
    added = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"matplotlib", "pandas", "polars", "tqdm", "sklearn.tree", "sklearn.metrics"}
    assert "billhook" in added
    assert not heavy.intersection(added)
