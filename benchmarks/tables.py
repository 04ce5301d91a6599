"""Times the reading of a table, at the fit and at prediction, from each library.

The peer is scikit-learn's preparation of the same table: `check_array`, after an `OrdinalEncoder`
for text. Run: python benchmarks/tables.py [--peer] [WORD ...], where words select the rows.
"""

import argparse
import time
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils import check_array

from billhook.schema import Schema, read_classes

# Rows, numeric columns, text columns.
SHAPES = {"1": (1, 6, 8), "150": (150, 6, 8), "300k": (300_000, 6, 8), "wide": (200, 4992, 8)}
WORDS = np.array([f"level-{'x' * (at % 13)}{at}" for at in range(20)], dtype=object)


def best_time(call, budget=0.06):
    best, end = np.inf, time.perf_counter() + budget
    for run in range(2000):
        start = time.perf_counter()
        call()
        best = min(best, time.perf_counter() - start)
        if run and time.perf_counter() > end:
            break
    return best


def tables(n_rows, n_numbers, n_texts):
    rng = np.random.default_rng(0)
    matrix = rng.random((n_rows, n_numbers))
    numbers = {f"n{at}": matrix[:, at].copy() for at in range(n_numbers)}
    texts = {f"t{at}": rng.choice(WORDS, n_rows) for at in range(n_texts)}
    yield "numpy floats", matrix
    yield "pandas floats", pd.DataFrame(numbers)
    yield "polars floats", pl.DataFrame(numbers)
    yield "arrow floats", pa.table(numbers)
    frame = pd.DataFrame(numbers | texts)
    yield "pandas str", frame
    yield "pandas category", frame.astype(dict.fromkeys(texts, "category"))
    boxed = {name: pd.Series(text, dtype=object) for name, text in texts.items()}
    yield "pandas object", pd.DataFrame(numbers | boxed)
    yield "polars str", pl.from_pandas(frame)
    yield "polars category", pl.from_pandas(frame).cast({pl.String: pl.Categorical})
    yield "arrow str", pa.table(frame)


def peer_time(name, table):
    if "floats" in name:
        return best_time(partial(check_array, table, dtype=np.float32))
    width = table.shape[1]
    texts = (OrdinalEncoder(), list(range(width - 8, width)))
    table = table.to_pandas() if "arrow" in name else table
    encoder = make_column_transformer(texts, remainder="passthrough").fit(table)
    return best_time(lambda: check_array(encoder.transform(table), dtype=np.float32))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--peer", action="store_true")
    options = parser.parse_args()
    print(f"{'microseconds':24}{'learn':>10}{'encode':>10}{'peer':>10}")
    for size, shape in SHAPES.items():
        for name, table in tables(*shape):
            if all(word in f"{size} {name}".split() for word in options.words):
                schema, _ = Schema.learn(table)
                calls = partial(Schema.learn, table), partial(schema.encode, table)
                times = [best_time(call) for call in calls]
                times += [peer_time(name, table)] if options.peer else []
                print(f"{size:6}{name:18}" + "".join(f"{t * 1e6:10.1f}" for t in times))
    for n_rows in (150, 300_000):
        codes = np.random.default_rng(0).integers(3, size=n_rows)
        labels = {"int": codes, "float": codes * 1.0, "object": WORDS[codes]}
        labels |= {"U": WORDS[codes].astype(str), "str": pd.Series(WORDS[codes])}
        for name, y in labels.items():
            print(f"{n_rows:<7}y {name:15}{best_time(partial(read_classes, y)) * 1e6:10.1f}")


if __name__ == "__main__":
    main()
