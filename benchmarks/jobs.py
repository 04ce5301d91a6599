"""Jobs that every learner can enter: fitting, prediction and model size."""

import importlib.util
import os
import pickle
import tempfile
from collections.abc import Callable
from copy import copy
from functools import cached_property

import numpy as np

from benchmarks.datasets import Data
from benchmarks.learners import CORES, LEARNERS, Billhook, Learner, ScikitLearn, Work
from benchmarks.measure import Result, Results, seconds

MOST_COMPILED_LEAVES = 6000
"""Past this, compiling a model takes minutes."""


class Contest:
    """One table and one kind of model. The jobs share its fitted models."""

    compiles = bool(importlib.util.find_spec("tl2cgen"))

    def __init__(self, data: Callable[[], Data], work: Work, learners=LEARNERS):
        self._make_data, self.work, self._learners = data, work, learners

    @cached_property
    def data(self) -> Data:
        return self._make_data()

    @cached_property
    def fitted(self) -> dict[str, tuple[Learner, Result]]:
        fitted = {}
        for kind in self._learners:
            learner = kind(self.data, self.work)
            if learner.is_ready():
                taken = learner.time_fit()
                fitted[kind.name] = learner, Result(taken, "s", learner.leaves(), learner.score())
        return fitted

    def model(self, kind: type[Learner]):
        return self.fitted[kind.name][0].model

    def fit(self) -> Results:
        return {name: result for name, (_, result) in self.fitted.items()}

    def predict(self) -> Results:
        results = {
            name: result._replace(value=learner.time_predict())
            for name, (learner, result) in self.fitted.items()
        }
        return results | self._compiled(self.data.X_test)

    def predict_one_row(self) -> Results:
        """From a NumPy row. scikit-learn's forest is set to one thread, which is faster here."""
        row, results = self.data.X_test[:1], {}
        for name, (learner, result) in self.fitted.items():
            if hasattr(learner, "model"):
                if isinstance(learner, ScikitLearn) and self.work.trees:
                    learner = copy(learner)
                    learner.model = copy(learner.model).set_params(n_jobs=1)
                results[name] = result._replace(value=seconds(lambda it=learner: it.predict(row)))
        return results | self._compiled(row, threads=1)

    def size(self) -> Results:
        kinds = (Billhook, ScikitLearn)
        return {kind.name: Result(len(pickle.dumps(self.model(kind))), "B") for kind in kinds}

    def _compiled(self, X, threads=CORES) -> Results:
        """scikit-learn's model, compiled to a library by Treelite and TL2cgen."""
        if not self.compiles or ScikitLearn.name not in self.fitted:
            return {}
        learner, result = self.fitted[ScikitLearn.name]
        if learner.is_sparse or not learner.is_plain or result.leaves > MOST_COMPILED_LEAVES:
            return {}
        import tl2cgen
        import treelite

        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "model.so")
            model = treelite.sklearn.import_model(learner.as_forest())
            tl2cgen.export_lib(model, "gcc", path, params={"parallel_comp": CORES})
            predictor = tl2cgen.Predictor(path, nthread=threads)

        def predict(X):
            rows = np.ascontiguousarray(learner.encode(X), dtype=np.float64)
            values = predictor.predict(tl2cgen.DMatrix(rows))[:, 0]
            return values if self.data.regression else values.argmax(axis=1)

        score = self.data.score(predict(self.data.X_test))
        return {"TL2cgen": result._replace(value=seconds(lambda: predict(X)), score=score)}
