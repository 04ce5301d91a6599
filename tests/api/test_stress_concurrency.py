"""Fitting and predicting after fork, in joblib's workers and from Python threads."""

import multiprocessing
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import billhook as bh

MODELS = [
    bh.DecisionTreeClassifier(n_jobs=2),
    bh.DecisionTreeRegressorCV(cv=3, n_jobs=2),
    bh.RandomForestClassifier(4, random_state=0, n_jobs=2),
]


@pytest.fixture(scope="module")
def data():
    """Enough rows for the core to wake its threads."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(15_000, 7))).add_prefix("x")
    X["town"] = rng.choice(list("pqrstu"), len(X))
    return X, ((X["x0"] > 0) ^ (X["town"] > "r") ^ (rng.random(len(X)) < 0.05)).to_numpy(int)


@pytest.fixture(scope="module")
def expected(data):
    return fit_all(*data)


def fit_all(X, y):
    return np.array([clone(model).fit(X, y).predict(X * 1) for model in MODELS])


def check_fits(X, y, expected):
    np.testing.assert_array_equal(fit_all(X, y), expected)


def run_forked(*arguments):
    child = multiprocessing.get_context("fork").Process(target=check_fits, args=arguments)
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
class TestAfterFork:
    def test_once_the_parent_has_used_its_threads(self, data, expected):
        run_forked(*data, expected)

    def test_while_another_thread_is_fitting(self, data, expected):
        done = threading.Event()

        def keep_fitting():
            while not done.is_set():
                clone(MODELS[2]).fit(*data)

        with ThreadPoolExecutor(1) as pool:
            busy = pool.submit(keep_fitting)
            try:
                for _ in range(3):
                    run_forked(*data, expected)
            finally:
                done.set()
            busy.result()


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_in_joblib_workers(data, expected, backend):
    parallel = joblib.Parallel(2, backend=backend, max_nbytes=1000, timeout=120)
    fitted = parallel(joblib.delayed(clone(model).fit)(*data) for model in MODELS * 2)
    np.testing.assert_array_equal([model.predict(data[0]) for model in fitted], [*expected] * 2)


def test_many_threads_predict_from_one_model_from_its_first_use(data):
    X, y = data
    original = clone(MODELS[2]).fit(X, y)
    fresh, start = pickle.loads(pickle.dumps(original)), threading.Barrier(8)
    sizes = [1, 2, 10, 100, 1000, 5000, 10_000, 15_000]

    def predict(size):
        start.wait()
        return [fresh.predict_proba(X[:size]) for _ in range(5)]

    with ThreadPoolExecutor(8) as pool:
        for size, found in zip(sizes, pool.map(predict, sizes), strict=True):
            np.testing.assert_array_equal(found, [original.predict_proba(X)[:size]] * 5)


def test_a_prediction_during_a_refit_comes_whole_from_one_of_the_fits():
    tables = [pd.DataFrame({"town": list(levels) * 10}) for levels in ("abc", "bcd")]
    labels = [list("xyz") * 10, list("wvu") * 10]
    model, new = bh.DecisionTreeClassifier().fit(tables[0], labels[0]), tables[0][1:3]
    with ThreadPoolExecutor(1) as pool:
        refits = [pool.submit(model.fit, tables[at % 2], labels[at % 2]) for at in range(300)]
        answers = set()
        while not refits[-1].done() or not answers:
            answers.add("".join(model.predict(new)))
    assert answers <= {"yz", "wv"}
