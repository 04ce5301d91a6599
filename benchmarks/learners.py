"""billhook and its peers, each set to do the same work as fast as it can, on every core.

Peers see an integer for each level, and the time to encode a table is part of theirs.
"""

import importlib
import importlib.util
import os
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import scipy.sparse

from benchmarks.datasets import Data
from benchmarks.measure import seconds

CORES = os.cpu_count()


@dataclass(frozen=True)
class Work:
    depth: int | None = None
    trees: int | None = None
    """For a forest: bootstrap samples, and scikit-learn's default share of the columns."""
    criterion: str | None = None


class Learner:
    name: str
    module: str

    def __init__(self, data: Data, work: Work):
        self.data, self.work = data, work
        self.has_gaps = not self.is_sparse and bool(np.isnan(data.codes(data.X)).any())

    @property
    def is_sparse(self):
        return scipy.sparse.issparse(self.data.X)

    @property
    def is_plain(self):
        """Whether the work is Gini or squared error, for one output."""
        return self.work.criterion is None and self.data.y.ndim == 1

    @property
    def has_a_leaf_a_row(self):
        """On a large table. It takes minutes where the cost of a split grows with the leaves."""
        return self.data.regression and not self.work.depth and len(self.data.y) > 10_000

    def can_do(self) -> bool:
        return True

    def is_ready(self) -> bool:
        """Imports the library, so that its loading is not timed."""
        if not (importlib.util.find_spec(self.module.split(".")[0]) and self.can_do()):
            return False
        self.library = importlib.import_module(self.module)
        return True

    def time_fit(self) -> float:
        return seconds(self.fit)

    def time_predict(self) -> float:
        return seconds(lambda: self.predict(self.data.X_test))

    def score(self) -> float:
        return self.data.score(self.predict(self.data.X_test))

    def encode(self, X):
        return self.data.codes(X)

    def fit(self):
        self.model = self.estimator().fit(self.encode(self.data.X), self.data.y, self.data.weights)

    def predict(self, X):
        return self.model.predict(self.encode(X))

    def leaves(self) -> int | None:
        return sum(tree.get_n_leaves() for tree in getattr(self.model, "estimators_", [self.model]))

    def build(self, family, library=None, **parameters):
        """An estimator with scikit-learn's class names and parameters."""
        task = "Regressor" if self.data.regression else "Classifier"
        if self.work.criterion:
            parameters["criterion"] = self.work.criterion
        if self.work.trees:
            parameters |= {"n_estimators": self.work.trees, "n_jobs": -1}
        estimator = getattr(library or self.library, family + task)
        return estimator(max_depth=self.work.depth, random_state=0, **parameters)


class Billhook(Learner):
    name = module = "billhook"

    def estimator(self):
        return self.build("RandomForest" if self.work.trees else "DecisionTree")

    def encode(self, X):
        return X


class ScikitLearn(Learner):
    name, module = "scikit-learn", "sklearn.ensemble"

    def can_do(self):
        return self.work.criterion != "misclassification"

    def estimator(self):
        if self.work.trees:
            return self.build("RandomForest")
        return self.build("DecisionTree", importlib.import_module("sklearn.tree"))

    def as_forest(self):
        """Treelite reads forests only, so a tree becomes a forest of one."""
        if self.work.trees:
            return self.model
        forest = self.build("RandomForest", n_estimators=1)
        vars(forest).update(vars(self.model), estimators_=[self.model])
        return forest


class OneDal(Learner):
    """Binned. It has no single tree, so a forest of one stands in."""

    name, module = "oneDAL", "sklearnex.ensemble"

    def can_do(self):
        # In the other cases it hands the work to scikit-learn.
        return self.is_plain and not self.is_sparse

    def estimator(self):
        one = {"n_estimators": 1, "bootstrap": False, "max_features": None, "n_jobs": -1}
        return self.build("RandomForest", **{} if self.work.trees else one)

    def encode(self, X):
        X = super().encode(X)
        return np.nan_to_num(X, nan=-1e9) if self.has_gaps else X


class FastForest(Learner):
    """Approximate: it scores a node on a sample of its rows."""

    name = module = "fastforest"

    def can_do(self):
        unlimited = self.work.trees and not self.work.depth and self.data.weights is None
        return unlimited and self.is_plain and not self.is_sparse

    def fit(self):
        options = {"n_trees": self.work.trees, "min_node_size": 2, "seed": 0}
        options |= {"bootstrap_max": None, "replacement": True, "target_statistics": False}
        if self.data.regression:
            forest = self.library.FastForest(max_features=1.0, **options)
        else:
            share = self.data.X.shape[1] ** -0.5
            forest = self.library.FastForestClassifier(
                max_features=share, class_weight_power=0, **options
            )
        self.model = forest.fit(self.encode(self.data.X), self.data.y)

    def leaves(self):
        return None


class Ydf(Learner):
    """Exact. It splits classes by entropy."""

    name, module = "YDF", "ydf"

    def can_do(self):
        known = self.work.criterion in (None, "entropy") and self.data.y.ndim == 1
        return known and not self.is_sparse

    def encode(self, X):
        return {f"x{j}": column for j, column in enumerate(super().encode(X).T)}

    def fit(self):
        ydf, data, work = self.library, self.data, self.work
        table = self.encode(data.X) | {"y": data.y}
        if data.weights is not None:
            table["weight"] = data.weights
        n = data.X.shape[1]
        self.model = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.REGRESSION if data.regression else ydf.Task.CLASSIFICATION,
            weights=None if data.weights is None else "weight",
            num_trees=work.trees or 1,
            bootstrap_training_dataset=bool(work.trees),
            num_candidate_attributes=int(n**0.5) if work.trees and not data.regression else -1,
            max_depth=work.depth + 1 if work.depth else -1,  # It counts the root.
            min_examples=1,
            compute_oob_performances=False,
            keep_non_leaf_label_distribution=False,
            num_threads=CORES,
        ).train(table, verbose=0)

    @cached_property
    def is_huge(self):
        """Whether its fast engines refuse the model, as they do trees of very many nodes."""
        try:
            self.model.predict(self.encode(self.data.X_test[:1]))
        except ValueError:
            return True
        return False

    def predict(self, X):
        predicted = self.model.predict(
            self.encode(X), use_slow_engine=self.is_huge, num_threads=CORES
        )
        if self.data.regression:
            return predicted
        best = (predicted > 0.5).astype(int) if predicted.ndim == 1 else predicted.argmax(axis=1)
        return np.array(self.model.label_classes(), dtype=int)[best]

    def leaves(self):
        return (self.model.num_nodes() + self.model.num_trees()) // 2


class Booster(Learner):
    """One unshrunk round of squared error, which on class indicators grows the Gini tree."""

    many_classes = False

    def can_do(self):
        enough = self.many_classes or self.data.n_classes <= 2
        return self.is_plain and enough and not self.work.trees

    def target(self):
        y, n_classes = self.data.y, self.data.n_classes
        return np.eye(n_classes, dtype=np.float32)[y] if n_classes > 2 else y

    def predict(self, X):
        values = self.values(self.encode(X))
        if self.data.regression:
            return values
        return values > 0.5 if values.ndim == 1 else values.argmax(axis=1)


class XGBoostExact(Booster):
    name, module = "XGBoost exact", "xgboost"
    method, matrix = "exact", "DMatrix"

    def fit(self):
        options = {"tree_method": self.method, "eta": 1, "lambda": 0, "min_child_weight": 1e-9}
        options |= {"max_depth": self.work.depth or 1000, "nthread": CORES}
        if self.data.n_classes > 2:
            options["multi_strategy"] = "multi_output_tree"
        matrix = getattr(self.library, self.matrix)
        rows = matrix(self.encode(self.data.X), self.target(), weight=self.data.weights)
        self.model = self.library.train(options, rows, num_boost_round=1)

    def values(self, X):
        return self.model.inplace_predict(X)

    def leaves(self):
        return self.model.get_dump()[0].count("leaf=")


class XGBoostBinned(XGBoostExact):
    name, method, matrix, many_classes = "XGBoost binned", "hist", "QuantileDMatrix", True

    def can_do(self):
        # Ten classes take it most of a minute, and a run with a hundred ran out of memory.
        return super().can_do() and not self.has_a_leaf_a_row and self.data.n_classes <= 30


class LightGbm(Booster):
    """Binned."""

    name, module = "LightGBM", "lightgbm"

    def can_do(self):
        return super().can_do() and not self.has_a_leaf_a_row

    def fit(self):
        depth, rows = self.work.depth, len(self.data.y)
        options = {"learning_rate": 1, "min_data_in_leaf": 1, "min_sum_hessian_in_leaf": 1e-3}
        leaves = 2**depth if depth else min(rows if self.data.regression else rows // 3, 2**17)
        options |= {"num_leaves": leaves, "max_depth": depth or -1}
        # It keeps a histogram for each leaf unless capped, and otherwise times both layouts.
        options |= {"histogram_pool_size": 32, "force_col_wise": True}
        options |= {"num_threads": CORES, "verbose": -1}
        table = self.library.Dataset(
            self.encode(self.data.X), self.target(), weight=self.data.weights
        )
        self.model = self.library.train(options, table, num_boost_round=1)

    def values(self, X):
        return self.model.predict(X, num_threads=CORES)

    def leaves(self):
        return int(self.model.model_to_string().split("num_leaves=")[1].split()[0])


class Rpart(Learner):
    """Exact, with at most 30 levels of depth. R times it, once the table is in memory."""

    name = "rpart"
    rscript: str | None = None
    folds = 0
    with_factors = False

    def is_ready(self):
        known = self.work.criterion in (None, "entropy") and self.data.y.ndim == 1
        unfit = self.is_sparse or self.work.trees or self.has_a_leaf_a_row
        return bool(self.rscript) and known and not unfit

    def time_fit(self):
        data = self.data
        table = np.vstack([self.encode(data.X), self.encode(data.X_test)])
        weights = np.resize(1.0 if data.weights is None else data.weights, len(table))
        # Ordering by the mean makes factors cheap for two classes. With more, it enumerates.
        names = data.levels if self.folds or self.with_factors else []
        factors = [list(data.X.columns).index(name) + 1 for name in names]
        method = "anova" if data.regression else "information" if self.work.criterion else "gini"
        with tempfile.NamedTemporaryFile() as file:
            np.vstack([table.T, np.r_[data.y, data.y_test], weights]).astype(float).tofile(
                file.name
            )
            arguments = [
                len(table),
                len(data.y),
                method,
                self.work.depth or 30,
                self.folds,
                *factors,
            ]
            command = [
                self.rscript,
                Path(__file__).with_name("rpart.R"),
                file.name,
                *map(str, arguments),
            ]
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        fit, self.predict_seconds, self.prune_seconds, self.n_leaves, *self.predicted = map(
            float, output.split()
        )
        return fit

    def time_predict(self):
        return self.predict_seconds

    def score(self):
        return self.data.score(self.predicted)

    def leaves(self):
        return int(self.n_leaves)


LEARNERS = [
    Billhook,
    ScikitLearn,
    OneDal,
    Ydf,
    XGBoostExact,
    XGBoostBinned,
    LightGbm,
    FastForest,
    Rpart,
]
EXACT_PEERS = [ScikitLearn.name, Ydf.name, XGBoostExact.name, Rpart.name]
