"""The categorical search: against rpart's enumeration, at its frontier, and inside full trees."""

import argparse
import json
import multiprocessing
import shutil
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import billhook as bh
from benchmarks import datasets
from benchmarks.learners import Rpart, ScikitLearn, Work
from benchmarks.measure import seconds

CLASSES = [3, 4, 5, 6, 7, 8, 16, 32]
LEVELS = [20, 24, 28, 32, 40, 48, 56, 64, 80, 100, 300, 1000, 3000, 10_000, 100_000]


def noise(n_levels, n_classes, seed=0):
    """Fifty rows a level, with shares drawn uniformly. Having no structure makes a proof hard."""
    rng = np.random.default_rng(seed)
    return rng.multinomial(50, rng.dirichlet(np.ones(n_classes), n_levels))


def time_exact(counts):
    return seconds(partial(bh.best_partition, counts, search="exact"))


def as_rows(counts):
    level, y = (np.repeat(index.ravel(), counts.ravel()) for index in np.indices(counts.shape))
    X = pd.DataFrame({"level": pd.Categorical(level)})
    return datasets.Data(X, y, X, y, levels={"level": list(range(len(counts)))})


def against_rpart(arguments):
    """Both fit one split. Returns rpart's time on 24 levels x 4 classes, where R is present."""
    times = []
    for n_levels in (24, 28) if arguments.rscript else ():
        data = as_rows(noise(n_levels, 4))
        rpart = Rpart(data, Work(depth=1))
        rpart.rscript, rpart.with_factors = arguments.rscript, True
        times.append(rpart.time_fit())
        ours = seconds(partial(bh.DecisionTreeClassifier(max_depth=1).fit, data.X, data.y))
        search = time_exact(noise(n_levels, 4))
        print(
            f"{n_levels} x 4: rpart {times[-1]:.3f} s; fit {ours * 1e3:.3f} ms "
            f"({times[-1] / ours:,.0f}x); best_partition {search * 1e3:.3f} ms "
            f"({times[-1] / search:,.0f}x)"
        )
    return times[0] if times else None


def proofs(arguments):
    rpart = against_rpart(arguments)
    tables = json.loads(arguments.tables.read_text()) if arguments.tables else []
    tables.append({"name": "noise 1000x3", "counts": noise(1000, 3), "allowed": 5})
    print(f"\n{'table':34}{'ms':>9}{'ms allowed':>12}  gain")
    for table in tables:
        counts = np.array(table["counts"])
        _, gain, exact = bh.best_partition(counts, search="exact")
        if not exact or abs(gain - table.get("gini_gain", gain)) > 1e-11:
            raise SystemExit(f"{table['name']}: the gain {gain} is not the stated one")
        allowed = f"{rpart * table.get('allowed', 0.5) * 1e3:.0f}" if rpart else "no R"
        print(f"{table['name']:34}{time_exact(counts) * 1e3:9.3f}{allowed:>12}  {gain:.12f}")


def _climb(n_classes, criterion, pipe):
    for n_levels in LEVELS:
        times = []
        for seed in range(3):
            counts = noise(n_levels, n_classes, seed)
            pipe.send(None)
            start = time.perf_counter()
            bh.best_partition(counts, criterion, "exact")
            times.append(time.perf_counter() - start)
        pipe.send((n_levels, max(times)))


def frontier(arguments):
    """A search has no time limit of its own, so each runs in a process that can be ended."""
    print(f"\nThe most levels at which three tables were each proved in {arguments.seconds} s")
    for criterion in ("gini", "entropy"):
        for n_classes in CLASSES:
            ours, theirs = multiprocessing.Pipe()
            child = multiprocessing.Process(target=_climb, args=(n_classes, criterion, theirs))
            child.start()
            reached = ours.recv() or (0, 0.0)
            while reached[0] < LEVELS[-1] and ours.poll(arguments.seconds):
                reached = ours.recv() or reached
            child.kill()
            child.join()
            print(f"{criterion:8}{n_classes:3} classes{reached[0]:8,} levels{reached[1]:8.3f} s")


def trees(arguments):
    paths = sorted(arguments.data.glob(f"{arguments.only}.parquet")) if arguments.data else []
    print(f"\n{'table':20}{'level splits':>13}{'proved':>9}{'fit, s':>9}{'x scikit-learn':>16}")
    for path in paths:
        data = datasets.public(path, 1.0)
        if not data.levels:
            continue
        model = bh.DecisionTreeRegressor() if data.regression else bh.DecisionTreeClassifier()
        ours = seconds(partial(model.fit, data.X, data.y))
        theirs = ScikitLearn(data, Work())
        theirs.is_ready()
        peer = seconds(partial(theirs.estimator().fit, data.codes(data.X), data.y))
        exact = model.tree_.exact[[levels is not None for levels in model.tree_.left_levels]]
        share = f"{exact.mean():.2%}" if len(exact) else ""
        print(f"{path.stem:20}{len(exact):13,}{share:>9}{ours:9.3f}{peer / ours:16.1f}", flush=True)


def main():
    parts = {part.__name__: part for part in (proofs, frontier, trees)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.partitions", description=__doc__)
    add = parser.add_argument
    add("--part", choices=parts, action="append", help="by default, all")
    add("--tables", type=Path, help="a JSON list of tables: name, counts and gini_gain")
    add("--data", type=Path, help="a folder of Parquet tables, each with a column `target`")
    add("--only", default="*", help="a pattern for the names of those tables")
    add("--seconds", type=float, default=1.0, help="the time allowed at the frontier")
    add("--rscript", default=shutil.which("Rscript"), help="R, for rpart")
    arguments = parser.parse_args()
    for name in arguments.part or parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
