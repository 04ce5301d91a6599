"""Runs a full-depth tree of each table as SQL, and counts the rows where it differs from the model.

    python -m benchmarks.sql_agreement --data DIR

Each tree is fitted on 70% of the rows and run on all, so some levels are unseen. PostgreSQL is
included if BILLHOOK_TEST_POSTGRES names a server.
"""

import argparse
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

import billhook as bh
from tests import databases


def check(path: Path, dialects: list[str]) -> int:
    table = parquet.read_table(path)
    X, y = table.drop_columns("target"), table["target"]
    is_regression = pa.types.is_floating(y.type)
    model = bh.DecisionTreeRegressor() if is_regression else bh.DecisionTreeClassifier()
    train = np.random.default_rng(0).permutation(len(X))[: 7 * len(X) // 10]
    model.fit(X.take(train), y.take(train))
    expected = {"leaf": model.apply(X).tolist(), "prediction": model.predict(X).tolist()}
    shape = f"{len(X):,} rows, {model.get_n_leaves():,} leaves, depth {model.get_depth()}"
    print(f"{path.stem:20}{shape:42}", end="", flush=True)
    wrong = dict.fromkeys(dialects, 0)
    for dialect in dialects:
        with closing(databases.connect(dialect)) as connection:
            databases.load(connection, X)
            for output, answers in expected.items():
                found = databases.select(connection, model.to_sql(dialect, output))
                wrong[dialect] += sum(a != b for a, b in zip(found, answers, strict=True))
        print(f" {dialect} {wrong[dialect]}", end="", flush=True)
    print()
    return sum(wrong.values())


def main() -> None:
    available = [name for name in databases.DIALECTS if name != "postgresql" or databases.POSTGRES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of Parquet tables")
    parser.add_argument("--tables", default="*", help="a pattern for their names")
    parser.add_argument("--dialects", nargs="+", default=available, choices=available)
    arguments = parser.parse_args()
    paths = sorted(arguments.data.glob(f"{arguments.tables}.parquet"))
    if not paths:
        parser.error(f"no such tables in {arguments.data}")
    wrong = sum(check(path, arguments.dialects) for path in paths)
    print(f"{wrong} wrong answers on {len(paths)} tables")
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()
