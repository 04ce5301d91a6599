"""How many threads a call may use."""

import os
from functools import cache

from joblib import cpu_count


def thread_count(n_jobs: int | None) -> int:
    """`None` is every usable core; -1 is the same, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return int(min(n_jobs, _MOST_THREADS))
    cores = _usable_cores()
    # joblib sets this in its workers, so that nested use does not oversubscribe.
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if cap.isdecimal() and int(cap) > 0:
        cores = min(cores, int(cap))
    return cores if n_jobs is None else max(1, cores + 1 + int(n_jobs))


_MOST_THREADS = 1024


@cache
def _usable_cores() -> int:
    # Cached because it reads the control group's quota from files.
    return int(cpu_count())
