"""Hostile shapes and values get a ValueError or TypeError, or a sane answer, and nothing else.

A panic in the core would surface as a RuntimeError, and so fail these tests.
"""

import contextlib
import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy import sparse

import billhook as bh

pytestmark = pytest.mark.filterwarnings("ignore")

REFUSAL = (ValueError, TypeError)
ESTIMATORS = [name for name in bh.__all__ if name.startswith(("DecisionTree", "RandomForest"))]
CLASS_CRITERIA = ["gini", "entropy", "misclassification"]
NUMBER_CRITERIA = ["squared_error", "absolute_error", "poisson"]

EXTREMES = [0.0, -0.0, 1.0, 1 + 2**-52, -1.0, 5e-324, 1e-300, 1e-20, 1e20, 1e145, 1.7e308, -1.7e308]
ODDITIES = [
    *[None, np.nan, np.inf, pd.NA, pd.NaT, True, 2**53 + 1, 2**64, 10**400, 1j],
    *["", "a", "1", "\0", "\ud800", b"a", (1,), [], {}, decimal.Decimal("NaN")],
    *[datetime.date.min, datetime.datetime.max, datetime.timedelta.max],
]
odd = st.sampled_from(ODDITIES + EXTREMES)
any_array = hnp.arrays(
    hnp.scalar_dtypes() | hnp.unicode_string_dtypes(max_len=2),
    hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3),
)
junk = odd | any_array | st.lists(odd | st.lists(odd, max_size=2), max_size=3)


def mostly(usual, rare=junk):
    """Input that is all junk is refused at the door, and would never try the core."""
    return st.integers(0, 19).flatmap(lambda draw: rare if draw == 7 else usual)


def lists(values, size):
    return st.lists(st.sampled_from(values), min_size=size, max_size=size)


def column(n_rows):
    usual = [
        [0, 1, 2],
        [*EXTREMES, np.nan],
        [*"abcdef", None],
        [np.nan, 1.0],
        [2**63 - 1, -(2**63)],
    ]
    return mostly(st.one_of([lists(each, n_rows) for each in usual]), lists(ODDITIES, n_rows))


@st.composite
def tables(draw, n_rows, n_columns):
    columns = {f"x{at}": draw(column(n_rows)) for at in range(n_columns)}
    layouts = [
        pd.DataFrame,
        lambda cells: pd.DataFrame(cells).astype("category"),
        lambda cells: pd.DataFrame(cells).astype(pd.CategoricalDtype(ordered=True)),
        lambda cells: pl.DataFrame(cells, strict=False),
        lambda cells: np.array([*cells.values()], dtype=float).T[::-1],
        lambda cells: sparse.csc_array(np.array([*cells.values()], dtype=float).T),
    ]
    layout = draw(st.sampled_from(layouts))
    with contextlib.suppress(Exception, pl.exceptions.PanicException):
        return layout(columns)
    return [list(row) for row in zip(*columns.values(), strict=True)]


@st.composite
def problems(draw, classes):
    n_rows, n_columns = draw(st.integers(1, 40)), draw(st.integers(1, 3))
    values = [[0, 1], [*range(5)]] + ([] if classes else [EXTREMES[:-2], [0, 1e-300, 1e145]])
    target = st.one_of([lists(each, n_rows) for each in values])
    y = mostly(target | st.tuples(target, target).map(np.column_stack), column(n_rows) | junk)
    weights = st.none() | lists([0, 1, 5e-324, 1e-300, 1e-20, 1e20, 1e290], n_rows)
    X = mostly(tables(n_rows, n_columns))
    return draw(X), draw(y), draw(mostly(weights, column(n_rows) | junk)), draw(X)


PARAMETERS = {
    "splitter": ["random"],
    "max_depth": [1, 10**30],
    "min_samples_split": [3, 1.0, 10**30],
    "min_samples_leaf": [2, 5e-324, 0.5, 10**30],
    "min_weight_fraction_leaf": [5e-324, 0.5],
    "max_features": [1, 5e-324, "log2", 10**30],
    "max_leaf_nodes": [2, 10**30],
    "min_impurity_decrease": [5e-324, 1e308],
    "ccp_alpha": [5e-324, 0.1, 1e308],
    "ccp_cost": ["error"],
    "class_weight": ["balanced", "balanced_subsample", {0: 0, 1: 1e300}],
    "monotonic_cst": [[1], [-1, 1], {"x0": 1}],
    "categorical_features": [None, [0], ["x0"]],
    "categorical_search": ["exact"],
    "level_penalty": [0, 1e308],
    "max_p_value": [5e-324, 0.5, 1.0],
    "n_jobs": [-(10**30), 10**30],
    "cv": [2, 10**30],
    "rule": ["1se"],
    "bootstrap": [False],
    "max_samples": [1, 100],
    "oob_score": [True],
    "oob_importance": [True],
}


@st.composite
def estimators(draw, name):
    model = getattr(bh, name)(random_state=0)
    known = model.get_params()
    changes = {key: value for key, value in [("n_estimators", 3), ("cv", 2)] if key in known}
    criteria = CLASS_CRITERIA if "Classifier" in name else NUMBER_CRITERIA
    changes["criterion"] = draw(st.sampled_from(criteria))
    for key in draw(st.lists(st.sampled_from(sorted(known.keys() & PARAMETERS)), max_size=3)):
        changes[key] = draw(mostly(st.sampled_from(PARAMETERS[key])))
    return model.set_params(**changes)


def attempt(function, *arguments, **options):
    with contextlib.suppress(*REFUSAL):
        return function(*arguments, **options)


@pytest.mark.parametrize("name", ESTIMATORS)
@given(data=st.data())
def test_estimators(name, data):
    model = data.draw(estimators(name))
    X, y, weights, other = data.draw(problems("Classifier" in name))
    if attempt(model.fit, X, y, sample_weight=weights) is None:
        assert not hasattr(model, "n_features_in_")
        return
    method = "predict_proba" if "Classifier" in name else "predict"
    values = getattr(model, method)(X)
    assert all(np.isfinite(part).all() for part in values)
    assert np.isfinite(model.feature_importances_).all()
    np.testing.assert_equal(getattr(pickle.loads(pickle.dumps(model)), method)(X), values)
    for method in ("predict", "apply", "decision_path", "shap_values", "explain"):
        if hasattr(model, method):
            attempt(getattr(model, method), other)
    tree = model[0] if "Forest" in name else model
    path = attempt(tree.pruning_path)  # Refused where squares of the targets underflow.
    assert path is None or path.n_leaves[-1] == 1
    assert tree.to_text()
    for method in ("rules", "to_dict", "to_dot", "to_sql", "to_sklearn"):
        attempt(getattr(tree, method))
    attempt(tree.prune, **{data.draw(st.sampled_from(["ccp_alpha", "n_leaves"])): data.draw(junk)})
    attempt(tree.prune_reduced_error, other, y, weights)


@pytest.mark.parametrize("criterion", CLASS_CRITERIA + NUMBER_CRITERIA)
@given(data=st.data(), every=st.booleans(), least=mostly(st.sampled_from([1, 2, 0.3, 10**30])))
def test_split_search(criterion, data, every, least):
    X, y, weights, _ = data.draw(problems(criterion in CLASS_CRITERIA))
    options = {"sample_weight": weights, "min_samples_leaf": least}
    attempt(bh.best_split, X, y, criterion, **options)
    for split in attempt(bh.rank_splits, X, y, criterion, every=every, **options) or []:
        assert 0 <= split.gain < np.inf


amounts = st.sampled_from([0.0, 1.0, 2.0, 5e-324, 1e-300, 1e20, 1.7e308])
class_criteria = mostly(st.sampled_from(CLASS_CRITERIA))


@given(
    mostly(
        hnp.arrays(float, hnp.array_shapes(min_dims=2, max_dims=2, max_side=9), elements=amounts)
    ),
    class_criteria,
    mostly(st.sampled_from(["auto", "exact"])),
)
def test_best_partition(counts, criterion, search):
    if (found := attempt(bh.best_partition, counts, criterion, search)) is not None:
        assert 0 <= found.gain < np.inf


@given(*[mostly(st.lists(amounts, min_size=3, max_size=3))] * 2, class_criteria, st.just(2) | junk)
def test_impurities(left, right, criterion, base):
    assert np.isfinite(attempt(bh.impurity, left, criterion, base=base) or 0)
    assert np.isfinite(attempt(bh.impurity_decrease, left, right, criterion, base=base) or 0)


@pytest.mark.parametrize("function", [bh.conditional_entropy, bh.information_gain])
@given(x=column(6) | junk, y=column(6) | junk, weights=st.none() | lists(EXTREMES, 6) | junk)
def test_entropies(function, x, y, weights):
    assert 0 <= (attempt(function, x, y, sample_weight=weights) or 0) < np.inf


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "RandomForestRegressor"])
@given(data=st.data(), values=mostly(st.lists(mostly(st.integers(0, 4)), max_size=2)))
def test_decomposition(name, data, values):
    model = data.draw(estimators(name))
    X, y, y_true, other = data.draw(problems("Classifier" in name))
    attempt(bh.bias_variance, model, X, y, other, y, y_true=y_true, n_resamples=2)
    attempt(bh.complexity_curve, model, X, y, X, y, param_range=values, n_resamples=2)


@given(content=st.binary(max_size=200))
def test_load(content, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "hostile.billhook"
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"billhook|damaged"):
        bh.load(path)


@pytest.mark.parametrize("name", ["ccp_alpha", "min_impurity_decrease", "level_penalty"])
def test_an_amount_too_large_for_a_float_is_named(name):
    tree = bh.DecisionTreeRegressor(**{name: 1}).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="ccp_alpha"):
        tree.prune(ccp_alpha=10**400)
    with pytest.raises(ValueError, match=name):
        tree.set_params(**{name: 10**400}).fit([[0], [1]], [0, 1])
