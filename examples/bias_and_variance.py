"""A tree overfits, pruning mends it, and bagging cuts its variance.

The data are simulated, so the true function is known and noise can be told from bias.
Run `python examples/bias_and_variance.py [figure.png]`; it needs matplotlib.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import billhook as bh


def true_function(X):
    return 2 * np.sin(2 * np.pi * X[:, 0]) + 2 * (X[:, 1] > 0.5)


def simulate(n_rows, rng):
    X = rng.uniform(size=(n_rows, 5))  # the last three columns mean nothing
    return X, true_function(X) + rng.normal(size=n_rows)


rng = np.random.default_rng(0)
data = (*simulate(600, rng), *simulate(2000, rng))
study = {"y_true": true_function, "n_resamples": 60}

tree = bh.DecisionTreeRegressor()
pruning = bh.complexity_curve(tree, *data, param_name="n_leaves", **study)
bagging = bh.complexity_curve(
    bh.RandomForestRegressor(max_features=None),
    *data,
    param_name="n_estimators",
    param_range=[1, 2, 3, 5, 10, 20, 50],
    **study,
)
models = {
    "Pruned to 2 leaves: underfits": pruning.results[0],
    "Full tree: overfits": bh.bias_variance(tree, *data, **study),
    f"Pruned to {pruning.best} leaves": pruning.results[pruning.best_index],
    "50 full trees, bagged": bagging.results[-1],
}
for name, result in models.items():
    print(f"{name:<32}{result}")

figure, axes = plt.subplot_mosaic("PPBB;abcd", figsize=(13, 8), layout="constrained")
pruning.plot(axes["P"])
bagging.plot(axes["B"])
axes["B"].sharey(axes["P"])
for panel, (name, result) in zip("abcd", models.items(), strict=True):
    result.plot(axes[panel], radius=2).set_title(name)
path = sys.argv[1] if len(sys.argv) > 1 else "bias_and_variance.png"
figure.savefig(path, dpi=110)
print(f"Wrote {path}")
