"""The same data gives the same tree and the same predictions, whatever holds it."""

import io

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency

import billhook as bh


def make_frame(n_rows=400):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "port": rng.choice(["Leith", "Hull", "Cork", "Århus", "Brest"], n_rows),
            "tonnes": rng.normal(20, 5, n_rows).round(2),
            "crates": rng.integers(50, size=n_rows),
            "insured": rng.random(n_rows) < 0.5,
            "shipped": pd.to_datetime(rng.integers(10**9, 2 * 10**9, n_rows), unit="s"),
            "constant": 1.0,
            "unfilled": np.nan,
        }
    )
    score = frame["port"].isin(["Hull", "Brest"]) * 2 + frame["insured"] + frame["crates"] / 25
    score += (frame["shipped"].dt.year > 2015) + frame["tonnes"] / 5 + rng.normal(size=n_rows)
    for name in ("port", "tonnes", "shipped"):
        frame[name] = frame[name].mask(rng.random(n_rows) < 0.1)
    return frame, score.to_numpy()


def through_csv(frame):
    return io.StringIO(frame.to_csv(index=False))


def chunked(frame):
    return pa.concat_tables([pa.table(frame).slice(0, 1), pa.table(frame).slice(1)])


FORMS = {
    "object": lambda frame: frame.astype(object),
    "category": lambda frame: frame.astype(
        {"port": pd.CategoricalDtype(["Hull", "Oban", "Århus", "Leith", "Cork", "Brest"])}
    ),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "nanoseconds": lambda frame: frame.astype({"shipped": "datetime64[ns]"}),
    "pandas csv": lambda frame: pd.read_csv(through_csv(frame), parse_dates=["shipped"]),
    "polars": pl.from_pandas,
    "polars categorical": lambda frame: pl.from_pandas(frame).cast({"port": pl.Categorical}),
    "polars csv": lambda frame: pl.read_csv(through_csv(frame), try_parse_dates=True),
    "arrow": chunked,
    "duckdb": duckdb.from_df,
}


@pytest.mark.parametrize("form", FORMS)
def test_same_tree_from_every_library(form):
    frame, score = make_frame()
    for estimator, y in (bh.DecisionTreeRegressor, score), (bh.DecisionTreeClassifier, score > 7):
        expected = estimator().fit(frame, y)
        model = estimator().fit(FORMS[form](frame), y)
        assert set(expected.tree_.feature) == {-2, 0, 1, 2, 3, 4}
        assert model.to_text() == expected.to_text()
        np.testing.assert_array_equal(model.tree_.threshold, expected.tree_.threshold)
        np.testing.assert_array_equal(expected.apply(FORMS[form](frame)), expected.apply(frame))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.from_pandas, pa.table])
def test_a_rows_leaf_does_not_depend_on_its_batch(make):
    frame, score = make_frame()
    frame = frame.drop(columns="shipped")
    frame["size"] = pd.qcut(score, 4, labels=["S", "M", "L", "XL"])
    model = bh.DecisionTreeRegressor(categorical_features=["crates"]).fit(frame, score)
    later = frame[:40].replace({"port": {"Hull": "Oban"}})
    alone = [model.apply(make(later[row : row + 1]))[0] for row in range(len(later))]
    assert alone == model.apply(make(later)).tolist()


def test_same_tree_from_every_array_layout(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.integers(-3, 4, (200, 5)).astype(float), rng.normal(size=200)
    np.save(tmp_path / "X.npy", X)
    layouts = [np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], X[::-1].copy()[::-1]]
    layouts += [np.load(tmp_path / "X.npy", mmap_mode="r"), X.tolist(), sp.csc_array(X)]
    layouts += [X.astype(dtype) for dtype in ("f4", ">f8", "i1", "i8", ">i8", object)]
    layouts += [np.asfortranarray(X, np.int64), sp.csr_array(X, dtype=np.int64)]
    expected = bh.DecisionTreeRegressor(categorical_features=[2]).fit(X, y)
    for other in layouts:
        model = bh.DecisionTreeRegressor(categorical_features=[2]).fit(other, y)
        assert model.to_text() == expected.to_text()
        np.testing.assert_array_equal(expected.apply(other), expected.apply(X))


@pytest.mark.parametrize("start", [2**24, -(2**40), 2**52])
def test_integers_too_fine_for_float32_keep_their_sides(start):
    values, y = start + np.arange(3000), np.arange(3000) % 7
    mixed = pd.DataFrame({"a": values, "b": 0.5})
    for X in (values[:, None], mixed, pl.from_pandas(mixed), sp.csr_array(values[:, None])):
        np.testing.assert_array_equal(bh.DecisionTreeRegressor().fit(X, y).predict(X), y)


def test_a_pandas_frame_predicts_alike_however_its_columns_are_stored():
    rng = np.random.default_rng(0)
    dtypes = ["f8", "f4", "i8", "bool", "u1", "category", "Int64"] * 4
    cells = rng.integers(3, size=(400, len(dtypes)))
    mixed = pd.DataFrame(cells).astype(dict(enumerate(dtypes))).rename(columns=str)
    model = bh.DecisionTreeRegressor(categorical_features=["2"]).fit(mixed, rng.normal(size=400))
    expected = model.apply(mixed.astype(object))
    merged = mixed.copy()
    for frame in (mixed, merged, merged.iloc[:, ::-1].copy().iloc[:, ::-1]):
        np.testing.assert_array_equal(model.apply(frame), expected)
        np.testing.assert_array_equal(model.apply(frame[5::3]), expected[5::3])


def test_a_forest_grows_on_from_integers():
    rng = np.random.default_rng(0)
    X, y = rng.integers(-50, 50, (300, 4)), rng.normal(size=300)
    grown = bh.RandomForestRegressor(2, warm_start=True, random_state=0).fit(X, y)
    grown.set_params(n_estimators=4).fit(X, y)
    whole = bh.RandomForestRegressor(4, random_state=0).fit(X.astype(float), y)
    np.testing.assert_array_equal(grown.predict(X + 0.25), whole.predict(X + 0.25))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("other", [[1.0, 2.0], ["a", "b"]])
def test_infinity_is_named(make, other):
    with pytest.raises(ValueError, match="'tonnes' contains infinity"):
        bh.DecisionTreeRegressor().fit(make({"port": other, "tonnes": [1.0, np.inf]}), [0, 1])


def test_column_names_are_checked_as_scikit_learn_does():
    check_dataframe_column_names_consistency("tree", bh.DecisionTreeClassifier())


def test_every_reader_of_rows_names_the_estimator():
    X, y = np.arange(12.0).reshape(4, 3), [0, 0, 1, 1]
    tree = bh.DecisionTreeClassifier().fit(X, y)
    for read in (tree.predict, tree.explain, tree.tree_.apply, tree.tree_.decision_path):
        with pytest.raises(ValueError, match="DecisionTreeClassifier is expecting 3"):
            read(X[:, :2])
    forest = bh.RandomForestClassifier(2, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="RandomForestClassifier is expecting 3"):
        forest.set_params(n_estimators=3).fit(X[:, :2], y)


def test_a_warning_about_names_points_at_the_caller():
    tree = bh.DecisionTreeClassifier().fit(pd.DataFrame({"a": [0, 1]}), [0, 1])
    for read in (tree.predict, tree.tree_.apply):
        with pytest.warns(UserWarning, match="valid feature names") as caught:
            read([[0]])
        assert caught[0].filename == __file__
