import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import ExtraTreeRegressor

import billhook as bh

TERMS = ("loss", "bias", "variance", "noise")


def wave(X):
    return 2 * np.sin(2 * np.pi * X[:, 0])


def simulate(truth=wave, n_train=300, n_test=500, sd=1.0, columns=3):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(n_train + n_test, columns))
    y = truth(X) + sd * rng.normal(size=len(X))
    return X[:n_train], y[:n_train], X[n_train:], y[n_train:]


def three_classes():
    X, y, X_test, y_test = simulate()
    labels = np.array(["low", "middle", "high"])
    return X, labels[np.digitize(y, [-1, 1])], X_test, labels[np.digitize(y_test, [-1, 1])]


def test_least_squares_on_a_parabola_gives_the_known_terms():
    # The best line through 12 x² on [0, 1] misses by 144/180 in mean square. Its variance is
    # (2 σ² + E[residual² * leverage]) / n, and that expectation is 0.8 * (1 + 11/7).
    def parabola(X):
        return 12 * X[:, 0] ** 2

    data = simulate(parabola, n_train=2000, n_test=20_000, sd=2.0, columns=1)
    result = bh.bias_variance(LinearRegression(), *data, y_true=parabola, n_resamples=300)
    assert result.bias == pytest.approx(0.8, rel=0.05)
    assert result.variance == pytest.approx((2 * 4 + 0.8 * 18 / 7) / 2000, rel=0.2)
    assert result.noise == pytest.approx(4.0, rel=0.05)
    assert not result.bias_includes_noise


class Coin(ClassifierMixin, BaseEstimator):
    """Each fit answers 1 everywhere with chance 0.8, and otherwise 0."""

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.answer_ = int(np.random.default_rng([self.random_state, 1]).random() < 0.8)
        return self

    def predict(self, X):
        return np.full(len(X), self.answer_)


def test_zero_one_terms_are_those_of_domingos():
    truth = np.repeat([1, 0], [100, 300])
    observed = np.where(np.arange(400) % 10 == 0, 1 - truth, truth)
    X = np.zeros((400, 1))
    result = bh.bias_variance(Coin(), X, truth, X, observed, y_true=truth, n_resamples=400)
    dissent = (result.predictions[:, 0] == 0).mean()
    assert dissent == pytest.approx(0.2, abs=0.06)
    assert result.bias == 0.75
    # Dissent hurts where the main prediction is right, and helps where it is wrong.
    assert result.variance == pytest.approx(dissent * (0.25 - 0.75))
    chance_right = 0.25 * (1 - dissent) + 0.75 * dissent
    assert result.noise == pytest.approx(0.1 * (2 * chance_right - 1))


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize("classes", [False, True])
def test_terms_add_up_to_the_measured_loss_on_every_row(classes, known):
    data = three_classes() if classes else simulate()
    model = bh.DecisionTreeClassifier() if classes else bh.DecisionTreeRegressor()
    y_true = np.roll(data[3], 1) if known else None
    result = bh.bias_variance(model, *data, y_true=y_true, n_resamples=9)
    rows, refits = result.per_row, result.predictions
    errors = refits != data[3] if classes else (refits - data[3]) ** 2
    np.testing.assert_allclose(rows.loss, errors.mean(axis=0))
    np.testing.assert_allclose(rows.loss, rows.bias + rows.variance + rows.noise, atol=1e-12)
    assert result.loss == pytest.approx(result.bias + result.variance + result.noise)
    assert result.bias_includes_noise == (not known) == (result.noise == 0.0)
    assert ("+ noise)" in str(result)) == (not known)
    if classes:
        assert list(result.main_prediction) == list(pd.DataFrame(refits).mode().iloc[0])


def test_repeats_for_a_seed_at_any_job_count_and_leaves_the_estimator_alone():
    model, data = make_pipeline(ExtraTreeRegressor()), simulate()
    first, again, other = (
        bh.bias_variance(model, *data, n_resamples=4, **options).predictions
        for options in ({}, {"n_jobs": 2}, {"random_state": 1})
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert model[0].random_state is None
    assert not hasattr(model[0], "tree_")


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.DataFrame, sparse.coo_array, np.ndarray.tolist]
)
def test_any_kind_of_table(convert):
    X, y, X_test, y_test = simulate()
    tree, shuffled = bh.DecisionTreeRegressor(), pd.Series(y, index=np.arange(len(y))[::-1])
    result = bh.bias_variance(tree, convert(X), shuffled, convert(X_test), y_test, n_resamples=3)
    assert result.loss == bh.bias_variance(tree, X, y, X_test, y_test, n_resamples=3).loss


@pytest.mark.parametrize(
    ("model", "name", "values"),
    [
        (bh.DecisionTreeRegressor(), "max_depth", [1, 4, 2, None]),
        (bh.DecisionTreeRegressor(max_leaf_nodes=6), "max_depth", [2, 3]),
        (bh.DecisionTreeRegressor(ccp_alpha=0.05), "max_depth", [2, 4]),
        (bh.DecisionTreeRegressor(max_features=1), "max_depth", [2, 4]),
        (bh.DecisionTreeRegressor(max_depth=5), "max_leaf_nodes", [2, 7, 20, None]),
        (bh.DecisionTreeRegressor(ccp_alpha=1.0), "ccp_alpha", [0.0, 0.01, 0.2]),
        (bh.DecisionTreeClassifier(), "max_depth", [1, 3, 6]),
        (bh.DecisionTreeClassifier(), "max_leaf_nodes", [2, 5, 12]),
        (bh.RandomForestClassifier(), "n_estimators", [1, 5, 2]),
        (KNeighborsRegressor(), "n_neighbors", [1, 9]),
    ],
)
def test_curve_equals_separate_refits(model, name, values):
    data = three_classes() if "Classifier" in str(model) else simulate()
    curve = bh.complexity_curve(model, *data, param_name=name, param_range=values, n_resamples=3)
    for value, result in zip(values, curve.results, strict=True):
        changed = type(model)(**{**model.get_params(), name: value})
        expected = bh.bias_variance(changed, *data, n_resamples=3)
        for term in TERMS:
            assert getattr(result, term) == pytest.approx(getattr(expected, term))


@pytest.mark.parametrize("name", ["max_depth", "max_leaf_nodes", "n_leaves", "ccp_alpha"])
def test_a_tree_is_grown_once_for_each_resample_and_the_best_size_is_inside(name, monkeypatch):
    fits, fit = [], bh.DecisionTreeRegressor.fit
    monkeypatch.setattr(bh.DecisionTreeRegressor, "fit", lambda *a: fits.append(1) or fit(*a))
    tree = bh.DecisionTreeRegressor()
    curve = bh.complexity_curve(tree, *simulate(), param_name=name, y_true=wave, n_resamples=20)
    assert len(fits) == 20
    assert 0 < curve.best_index < len(curve.param_range) - 1
    assert curve.loss[curve.param_range.index(curve.best)] == curve.loss.min()
    assert curve.bias[0] > 2 * curve.bias[curve.best_index]
    assert curve.variance[-1] > 2 * curve.variance[curve.best_index]


def test_bagging_cuts_variance():
    forest = bh.RandomForestRegressor()
    options = {"param_name": "n_estimators", "param_range": [1, 20], "n_resamples": 10}
    curve = bh.complexity_curve(forest, *simulate(), **options)
    assert curve.variance[1] < 0.4 * curve.variance[0]


def test_copies_of_a_row_do_not_fool_a_cross_validated_tree():
    data = simulate(lambda X: 0 * X[:, 0])
    assert bh.bias_variance(bh.DecisionTreeRegressorCV(), *data, n_resamples=10).variance < 0.3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_resamples": 1}, "n_resamples"),
        ({"loss": "hinge"}, "loss must be"),
        ({"loss": "zero_one"}, "needs a classifier"),
        ({"y_true": [1.0]}, "inconsistent"),
        ({"y_true": np.full(500, np.nan)}, "y_true"),
        ({"y_true": np.zeros((500, 2))}, "y_true"),
        ({"param_range": []}, "param_range"),
        ({"param_range": [0]}, "max_depth"),
        ({"param_range": 5}, "param_range"),
        ({"param_name": "colour"}, "param_range"),
        ({"param_name": "colour", "param_range": [1]}, "colour"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        bh.complexity_curve(bh.DecisionTreeRegressor(), *simulate(), **change)


def test_bullseye_distances_are_the_terms():
    result = bh.bias_variance(bh.DecisionTreeRegressor(), *simulate(), n_resamples=12)
    shots = np.asarray(result.plot(Figure().add_subplot()).collections[0].get_offsets())
    assert len(shots) == 12
    assert (shots.mean(axis=0) ** 2).sum() == pytest.approx(result.bias)
    assert shots.var(axis=0).sum() == pytest.approx(result.variance)


def test_bullseye_of_classes_and_of_a_perfect_model():
    result = bh.bias_variance(bh.DecisionTreeClassifier(), *three_classes(), n_resamples=5)
    shots = np.asarray(result.plot(Figure().add_subplot()).collections[0].get_offsets())
    dissent = (result.predictions != result.main_prediction).mean()
    assert shots.var(axis=0).sum() == pytest.approx(dissent)
    flat = simulate(lambda X: 0 * X[:, 0], sd=0)
    ax = bh.bias_variance(DummyRegressor(), *flat, n_resamples=2).plot(Figure().add_subplot())
    assert not ax.collections[0].get_offsets().any()


@pytest.mark.parametrize(
    ("name", "values"), [("max_depth", [1, 3, None]), ("ccp_alpha", [0.0, 1e-3, 0.1])]
)
def test_curve_plot_shows_each_term(name, values):
    tree = bh.DecisionTreeRegressor()
    curve = bh.complexity_curve(
        tree, *simulate(), param_name=name, param_range=values, n_resamples=3
    )
    ax = curve.plot(Figure().add_subplot())
    ax.figure.draw_without_rendering()
    lines = {line.get_label(): line.get_ydata() for line in ax.lines}
    np.testing.assert_array_equal(lines["bias² + noise"], curve.bias)
    np.testing.assert_array_equal(lines["variance"], curve.variance)
    assert f"{name} = {curve.best}" in ax.get_title("left")
