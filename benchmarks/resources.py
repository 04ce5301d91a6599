"""How time and memory grow, and what importing costs. Memory is read from Linux's /proc."""

import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import billhook as bh
from benchmarks.datasets import Data
from benchmarks.measure import Result, Results, race, seconds

# In a new process, so that memory which earlier work freed does not hide the peak.
PEAK = """
import pickle, re, sys
import numpy as np
import billhook as bh

def status(field):
    return 1024 * int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])

X, y = np.load(sys.argv[1]), np.load(sys.argv[2])
model = bh.DecisionTreeClassifier(max_depth=int(sys.argv[3]) or None).fit(X[:100], y[:100])
before = status("VmRSS")
model.fit(X, y)
print(status("VmHWM") - before - len(pickle.dumps(model)))
"""

IMPORT = """
import time
import sklearn.base
start = time.perf_counter()
import billhook
print(time.perf_counter() - start)
"""


def _measure(script: str, *arguments: object) -> float:
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def _peak(data: Data, depth: int | None, rows: int | None = None) -> Result:
    """The most memory that a fit adds, besides the tree."""
    with tempfile.TemporaryDirectory() as folder:
        X, y = Path(folder, "X.npy"), Path(folder, "y.npy")
        np.save(X, data.X[:rows])
        np.save(y, data.y[:rows])
        return Result(max(_measure(PEAK, X, y, depth or 0), 1), "B")


def memory(data: Data, depth: int | None = None) -> Results:
    bound = Result(3 * data.X.nbytes + 64 * len(data.y), "B")
    return {"billhook": _peak(data, depth), "3 x input + 64 B a row": bound}


def memory_by_rows(data: Data) -> Results:
    return {"billhook": _peak(data, 8), "a tenth of the rows": _peak(data, 8, len(data.y) // 10)}


def time_by_rows(data: Data) -> Results:
    fit, tenth = bh.DecisionTreeClassifier(max_depth=8).fit, len(data.y) // 10
    calls = {
        "billhook": partial(fit, data.X, data.y),
        "a tenth of the rows": partial(fit, data.X[:tenth], data.y[:tenth]),
    }
    # The smaller table is fitted many times over, so the larger must not be timed only cold.
    return {name: Result(seconds(call, least_repeats=5)) for name, call in calls.items()}


def time_by_threads(data: Data) -> Results:
    return race(
        {
            name: partial(bh.DecisionTreeClassifier(n_jobs=threads).fit, data.X, data.y)
            for name, threads in [("two threads", 2), ("one thread", 1)]
        }
    )


def import_time() -> Results:
    """What importing adds to importing scikit-learn's base classes."""
    taken = statistics.median(_measure(IMPORT) for _ in range(5))
    return {"billhook": Result(taken), "the allowance": Result(0.05)}
