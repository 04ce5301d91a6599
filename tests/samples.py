"""Tables and trees on which exports are tested."""

from datetime import date, datetime, time, timedelta
from functools import cache

import numpy as np
import pyarrow as pa

import billhook as bh

AWKWARD = [
    "it's",
    'say "hi"',
    "back\\slash\\",
    "<b>&amp;</b>",
    "$x^2$ \\frac{",
    "two\nlines",
    "Привет, λόγος",
    "tick`s; -- /* %s ?",
    "true",
]

_NOON = datetime(2021, 3, 27, 12)
# For each kind of column: its Arrow type, and its value at a step along it.
KINDS = {
    "float64": (pa.float64(), lambda step: step / 10 - 2),
    "float32": (pa.float32(), lambda step: step / 10 - 2),
    "tiny": (pa.float64(), lambda step: (step - 9) * 1.2345678901234567e-300),
    "huge": (pa.float64(), lambda step: (step - 9) * 1.2345678901234567e300),
    "adjacent": (pa.float64(), lambda step: 0.1 + step * 2.0**-56),
    "integer": (pa.int64(), lambda step: 2**52 + step),
    "boolean": (pa.bool_(), lambda step: step % 4 == 0),
    "date": (pa.date32(), lambda step: date(1969, 12, 1) + timedelta(3 * step)),
    "datetime": (pa.timestamp("us"), lambda step: _NOON + timedelta(microseconds=99_980 * step)),
    "zoned": (pa.timestamp("s", "Europe/Paris"), lambda step: _NOON + timedelta(hours=step)),
    "time": (pa.time64("us"), lambda step: time(step // 2, 0, 0, 999_999 * (step % 2))),
    "duration": (pa.duration("us"), lambda step: timedelta(hours=7, microseconds=1) * (step - 20)),
    "text": (pa.string(), lambda step: f"level {step}"),
}


def column(kind, steps):
    """A step of -1 is null, and -2 is NaN where there is such a thing. Odd steps lie between."""
    if kind == "ordered":
        levels = sorted(set(steps[steps >= 0].tolist()))
        codes = pa.array(np.searchsorted(levels, steps).astype(np.int32), mask=steps < 0)
        labels = [f"grade {level}" for level in levels]
        return pa.DictionaryArray.from_arrays(codes, labels, ordered=True)
    dtype, value = KINDS[kind]
    gaps = {-1: None, -2: float("nan") if pa.types.is_floating(dtype) else None}
    return pa.array([value(step) if step >= 0 else gaps[step] for step in steps.tolist()], dtype)


def tables(kinds, seed=0, gaps=True):
    """A table of even steps to fit on, and one that adds gaps, midpoints and unseen levels."""
    rng = np.random.default_rng(seed)
    fitted = [*range(0, 40, 2), *[-1, -2] * gaps]
    return tuple(
        pa.table({kind: column(kind, rng.choice(steps, n_rows)) for kind in kinds})
        for steps, n_rows in ((fitted, 150), (range(-2, 42), 400))
    )


def noise(n_rows, seed=0):
    return np.random.default_rng(seed).choice(["a", "b", "c"], n_rows)


@cache
def awkward_tree():
    """A tree that uses every awkward word as a column's name, a level and a class."""
    rng = np.random.default_rng(0)
    X = pa.table({name: rng.choice(AWKWARD, 60) for name in AWKWARD})
    y = rng.choice(AWKWARD, 60)
    return bh.DecisionTreeClassifier(max_features=1, random_state=0).fit(X, y), X


@cache
def deep_tree(depth):
    """Alternate classes along a line, so that each split peels off one row."""
    X = np.arange(depth + 1.0).reshape(-1, 1)
    model = bh.DecisionTreeClassifier().fit(X, np.arange(depth + 1) % 2)
    assert model.get_depth() == depth
    return model, X
