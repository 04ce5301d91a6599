"""Refits an estimator on bootstrap resamples of the training set."""

from collections.abc import Iterable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.utils import _safe_indexing, check_random_state, check_scalar
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_consistent_length

from billhook.decomposition.results import BiasVariance, ComplexityCurve
from billhook.decomposition.scoring import Judge, TrueTargets, choose_loss
from billhook.decomposition.sweep import Sweep, default_range, plan_sweep, refit_each


def bias_variance(
    estimator: Any,
    X_train: Any,
    y_train: Any,
    X_test: Any,
    y_test: Any,
    *,
    y_true: TrueTargets = None,
    loss: str = "auto",
    n_resamples: int = 100,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> BiasVariance:
    """Split an estimator's test loss into bias, variance and noise.

    Parameters
    ----------
    estimator : any scikit-learn classifier or regressor
        It is cloned, and left as it was.
    X_train, y_train, X_test, y_test : tables and single targets
    y_true : array-like or callable, optional
        The noise-free test targets, or a function that gives them from ``X_test``. Without it,
        noise cannot be told from bias, and ``bias`` includes it.
    loss : {"auto", "squared_error", "zero_one"}
        "auto" is 0-1 loss for classifiers and squared loss for the rest.
    n_resamples : int
        How many bootstrap resamples to refit on.
    random_state : int, RandomState or None
        Draws the resamples, and seeds each refit whose own ``random_state`` is None.
    n_jobs : int, optional
        Refits at once, through joblib. billhook's estimators use all cores without it.
    verbose : int
        Show a progress bar.

    Returns
    -------
    BiasVariance
    """
    judge = Judge.read(choose_loss(loss, estimator), y_train, X_test, y_test, y_true)
    study = _Study(estimator, X_train, y_train, X_test, judge, partial(refit_each, [{}]))
    return study.run(n_resamples, random_state, n_jobs, verbose)[0]


def complexity_curve(
    estimator: Any,
    X_train: Any,
    y_train: Any,
    X_test: Any,
    y_test: Any,
    *,
    param_name: str = "max_depth",
    param_range: Iterable[Any] | None = None,
    y_true: TrueTargets = None,
    loss: str = "auto",
    n_resamples: int = 100,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> ComplexityCurve:
    """Trace bias, variance and noise along a parameter, and find where their sum is least.

    Parameters
    ----------
    param_name : str
        Any parameter of the estimator, or "n_leaves" for a billhook tree pruned to that size.
        A billhook tree is grown once for each resample and cut back along "max_depth",
        "max_leaf_nodes", "n_leaves" and "ccp_alpha", as is a forest along "n_estimators".
    param_range : iterable, optional
        The values to try. Those five parameters have a default range.

    The other parameters are those of :func:`bias_variance`.

    Returns
    -------
    ComplexityCurve
    """
    judge = Judge.read(choose_loss(loss, estimator), y_train, X_test, y_test, y_true)
    if not isinstance(param_name, str):
        raise TypeError(f"param_name must be the name of a parameter, not {param_name!r}")
    if param_range is None:
        param_range = default_range(param_name, y_train, judge.loss)
    if isinstance(param_range, str) or not np.iterable(param_range):
        raise ValueError(f"param_range must be a list of values to try, not {param_range!r}")
    values = [value.item() if isinstance(value, np.generic) else value for value in param_range]
    if not values:
        raise ValueError("param_range is empty; give at least one value")
    sweep = plan_sweep(estimator, param_name, values)
    study = _Study(estimator, X_train, y_train, X_test, judge, sweep)
    return ComplexityCurve(
        param_name, values, study.run(n_resamples, random_state, n_jobs, verbose)
    )


class _Study:
    def __init__(
        self, estimator: Any, X: Any, y: Any, X_test: Any, judge: Judge, sweep: Sweep
    ) -> None:
        check_consistent_length(X, y)
        self.estimator, self.X, self.y = estimator, X.tocsr() if issparse(X) else X, y
        self.X_test, self.judge, self.sweep = X_test, judge, sweep

    def run(
        self, n_resamples: int, random_state: Any, n_jobs: int | None, verbose: int
    ) -> list[BiasVariance]:
        from tqdm.auto import tqdm

        check_scalar(n_resamples, "n_resamples", Integral, min_val=2)
        seeds = check_random_state(random_state).randint(2**31 - 1, size=n_resamples)
        jobs = Parallel(n_jobs, return_as="generator")(map(delayed(self.refit), seeds.tolist()))
        refits = list(tqdm(jobs, total=n_resamples, unit="resample", disable=not verbose))
        return [self.judge.decompose(np.stack(coded)) for coded in zip(*refits, strict=True)]

    def refit(self, seed: int) -> list[NDArray[Any]]:
        """One resample's coded predictions at each point of the sweep."""
        rows = np.random.default_rng(seed).integers(len(self.y), size=len(self.y))
        model = clone(self.estimator)
        unseeded = [
            name
            for name, value in model.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        model.set_params(**dict.fromkeys(unseeded, seed))
        weights = {}
        if _cross_validates(model):
            # Copies of a row on both sides of a fold would reward the tree that memorises it.
            rows, weights["sample_weight"] = np.unique(rows, return_counts=True)
        X, y = _safe_indexing(self.X, rows), _safe_indexing(self.y, rows)
        predictions = self.sweep(model, lambda unfitted: unfitted.fit(X, y, **weights), self.X_test)
        return [self.judge.encode(predicted) for predicted in predictions]


def _cross_validates(model: Any) -> bool:
    return "cv" in model.get_params(deep=False) and hasattr(model, "pruning_path")
