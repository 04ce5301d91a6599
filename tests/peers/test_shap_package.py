"""The shap package, given the same trees, gives the same values in the same shapes."""

import numpy as np
import pytest

import billhook as bh

shap = pytest.importorskip("shap")


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (bh.DecisionTreeRegressor(), ()),
        (bh.DecisionTreeRegressor(), (2,)),
        (bh.DecisionTreeClassifier(), ()),
        (bh.RandomForestClassifier(5, random_state=0), ()),
        (bh.RandomForestRegressor(5, random_state=0), ()),
    ],
)
def test_values_equal_the_packages(model, shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 12)).astype(np.float32)
    model.fit(X[:350], rng.integers(3, size=(350, *shape)))
    explainer = shap.TreeExplainer(model.to_sklearn())
    theirs = explainer.shap_values(X[300:])
    np.testing.assert_allclose(model.shap_values(X[300:]), theirs, atol=1e-10, strict=True)
    np.testing.assert_allclose(model.expected_value_, explainer.expected_value, atol=1e-10)
