"""The tables that are timed, and the forms in which they are handed over."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
from sklearn.datasets import make_classification, make_friedman1


@dataclass(frozen=True)
class Data:
    X: Any
    y: np.ndarray
    """Class codes, or floats for regression."""
    X_test: Any
    y_test: np.ndarray
    weights: np.ndarray | None = None
    levels: dict[str, list] = field(default_factory=dict)
    """The labels of each categorical column."""

    @property
    def regression(self) -> bool:
        return self.y.dtype.kind == "f"

    @property
    def n_classes(self) -> int:
        return 0 if self.regression else int(self.y.max()) + 1

    def map(self, change: Callable[[Any], Any]) -> "Data":
        return replace(self, X=change(self.X), X_test=change(self.X_test))

    def score(self, predicted: Any) -> float:
        """Test accuracy, or R² for regression."""
        predicted = np.reshape(predicted, self.y_test.shape)
        if self.regression:
            return float(1 - np.mean((predicted - self.y_test) ** 2) / self.y_test.var())
        return float(np.mean(predicted == self.y_test))

    def codes(self, X: Any) -> Any:
        """`X` as the peers need it: one matrix, with an integer for each level."""
        if isinstance(X, np.ndarray) or scipy.sparse.issparse(X):
            return X
        if isinstance(X, pd.DataFrame):
            codes = {name: pd.Categorical(X[name], self.levels[name]).codes for name in self.levels}
            return X.assign(**codes).to_numpy(np.float32)
        codes = [pl.col(name).cast(pl.Enum(self.levels[name])) for name in self.levels]
        frame = pl.DataFrame(X).with_columns(column.to_physical() for column in codes)
        return frame.cast(pl.Float32).to_numpy()


def _split(X: Any, y: np.ndarray) -> Data:
    """Four fifths to train on, and one to test."""
    n = len(y) * 4 // 5
    names = X.select_dtypes("category") if isinstance(X, pd.DataFrame) else []
    levels = {name: list(X[name].cat.categories) for name in names}
    return Data(X[:n], y[:n], X[n:], y[n:], levels=levels)


def simulated(rows: int, columns: int = 20, classes: int = 2, seed: int = 0) -> Data:
    """Noisy clusters in float32; with no classes, Friedman's first regression problem."""
    if classes == 0:
        X, y = make_friedman1(rows * 5 // 4, columns, noise=1.0, random_state=seed)
    else:
        informative = min(10, columns)
        X, y = make_classification(
            rows * 5 // 4,
            columns,
            n_informative=informative,
            n_redundant=min(2, columns - informative),
            n_classes=classes,
            n_clusters_per_class=4,
            flip_y=0.05,
            random_state=seed,
        )
    return _split(X.astype(np.float32), y)


def with_levels(rows: int, levels: int = 12, classes: int = 2) -> Data:
    """Six numeric and four categorical columns, all with an effect."""
    rng, n = np.random.default_rng(0), rows * 5 // 4
    X = pd.DataFrame(rng.normal(size=(n, 6)), columns=[f"number{j}" for j in range(6)])
    signal = np.sin(X.to_numpy()).sum(axis=1) + rng.normal(size=n)
    for j, count in enumerate([levels, 12, 5, 3]):
        codes = rng.integers(count, size=n)
        X[f"kind{j}"] = pd.Categorical.from_codes(codes, [f"level {i}" for i in range(count)])
        signal += rng.normal(size=count)[codes]
    cuts = np.quantile(signal, np.linspace(0, 1, classes + 1)[1:-1])
    return _split(X, np.digitize(signal, cuts) if classes else signal)


def sparse(rows: int, columns: int = 2000) -> Data:
    """One cell in a hundred is filled."""
    rng, shape = np.random.default_rng(0), (rows * 5 // 4, columns)
    X = scipy.sparse.random_array(shape, density=0.01, format="csr", dtype=np.float32, rng=rng)
    signal = X @ rng.standard_t(1, size=columns)
    return _split(scipy.sparse.csr_matrix(X), (signal > np.median(signal)).astype(int))


def public(path: Path, scale: float) -> Data:
    """A Parquet table whose column `target` is the response, shuffled."""
    table = pd.read_parquet(path).sample(frac=1, random_state=0, ignore_index=True)
    table = table[: max(round(len(table) * scale), 200)]
    y = table.pop("target")
    return _split(table, y.to_numpy() if y.dtype.kind == "f" else pd.factorize(y)[0])


def half_missing(data: Data) -> Data:
    rng = np.random.default_rng(0)
    return data.map(lambda X: np.where(rng.random(X.shape) < 0.5, np.nan, X))


def sorted_rows(data: Data) -> Data:
    order = np.argsort(data.X[:, 0])
    return replace(data, X=data.X[order], y=data.y[order])


def weighted(data: Data) -> Data:
    return replace(data, weights=np.random.default_rng(0).lognormal(size=len(data.y)))


def positive(data: Data) -> Data:
    return replace(data, y=np.abs(data.y), y_test=np.abs(data.y_test))


def two_outputs(data: Data) -> Data:
    y, y_test = (np.column_stack([y, 10 * np.sin(y / 5)]) for y in (data.y, data.y_test))
    return replace(data, y=y, y_test=y_test)


def one_hot(data: Data) -> Data:
    return replace(data.map(pd.get_dummies), levels={})


def as_mixed_frame(X: np.ndarray) -> pd.DataFrame:
    """Each column stored apart, as a CSV reader leaves them, and not all of one dtype."""
    return pd.DataFrame(X).rename(columns=str).astype({"0": np.float64})


def as_objects(X: pd.DataFrame) -> pd.DataFrame:
    return X.astype(dict.fromkeys(X.select_dtypes("category"), object))


def as_polars(X: pd.DataFrame) -> pl.DataFrame:
    return pl.from_pandas(as_objects(X))
