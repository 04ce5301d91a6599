"""Jobs that choose a tree's size."""

from functools import partial

import numpy as np
from sklearn import tree as sklearn_tree
from sklearn.model_selection import GridSearchCV

import billhook as bh
from benchmarks.datasets import Data
from benchmarks.learners import Billhook, Rpart, ScikitLearn, Work
from benchmarks.measure import Result, Results, race, seconds


def _tree(library, data: Data, suffix=""):
    task = "Regressor" if data.regression else "Classifier"
    return getattr(library, f"DecisionTree{task}{suffix}")(random_state=0)


def fit_and_path(data: Data) -> Results:
    ours, theirs = (_tree(library, data) for library in (bh, sklearn_tree))
    return race(
        {
            Billhook.name: lambda: ours.cost_complexity_pruning_path(data.X, data.y),
            ScikitLearn.name: lambda: theirs.cost_complexity_pruning_path(
                data.codes(data.X), data.y
            ),
        }
    )


def cross_validate(data: Data) -> Results:
    """Ten folds. scikit-learn tries 20 alphas, which it is given; the others try them all."""
    ours, plain = _tree(bh, data, "CV"), _tree(bh, data)
    taken = seconds(lambda: ours.fit(data.X, data.y))
    results = {
        Billhook.name: Result(
            taken, "s", ours.get_n_leaves(), data.score(ours.predict(data.X_test))
        ),
        "one plain fit": Result(seconds(lambda: plain.fit(data.X, data.y))),
    }

    alphas = plain.pruning_path().ccp_alphas
    grid = {"ccp_alpha": np.geomspace(alphas[1], alphas[-1], 20)}
    search = GridSearchCV(_tree(sklearn_tree, data), grid, cv=10, n_jobs=-1)
    taken = seconds(lambda: search.fit(data.codes(data.X), data.y))
    score = data.score(search.predict(data.codes(data.X_test)))
    results[ScikitLearn.name] = Result(
        taken, "s", int(search.best_estimator_.get_n_leaves()), score
    )

    rpart = Rpart(data, Work())
    rpart.folds = 10
    if rpart.is_ready():
        results[Rpart.name] = Result(rpart.time_fit(), "s", rpart.leaves(), rpart.score())
    return results


def prune_fitted(data: Data) -> Results:
    """To the middle of the path. scikit-learn has to fit again."""
    ours = _tree(bh, data).fit(data.X, data.y)
    alpha = float(np.median(ours.pruning_path().ccp_alphas))
    theirs = _tree(sklearn_tree, data).set_params(ccp_alpha=alpha)
    results = race(
        {
            Billhook.name: partial(ours.prune, ccp_alpha=alpha),
            ScikitLearn.name: partial(theirs.fit, data.codes(data.X), data.y),
        }
    )
    rpart = Rpart(data, Work())
    if rpart.is_ready():
        rpart.time_fit()
        results[Rpart.name] = Result(rpart.prune_seconds)
    return results


def prune_reduced_error(data: Data) -> Results:
    ours = _tree(bh, data).fit(data.X, data.y)
    return race({Billhook.name: partial(ours.prune_reduced_error, data.X_test, data.y_test)})
