"""A case's results, its targets, and the stopwatch."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

ENOUGH_SECONDS = 0.5


class Result(NamedTuple):
    value: float
    unit: str = "s"
    leaves: int | None = None
    score: float | None = None


Results = dict[str, Result]
"""By contender. The first is the one that targets judge."""


@dataclass(frozen=True)
class Target:
    """The best of the peers takes at least `ratio` times what the first contender does."""

    ratio: float
    peers: Sequence[str] | None = None
    """By default, every other contender."""
    at_most: bool = False
    """If so, the first contender takes at most `ratio` times what the best of the peers does."""

    def judge(self, results: Results) -> dict | None:
        """Nothing if none of the peers ran. A margin under one is a miss."""
        ours, *others = results
        peers = [name for name in others if self.peers is None or name in self.peers]
        if not peers:
            return None
        peer = min(peers, key=lambda name: results[name].value)
        speedup = results[peer].value / results[ours].value
        ratio = 1 / speedup if self.at_most else speedup
        margin = self.ratio / ratio if self.at_most else ratio / self.ratio
        wanted = f"{'at most' if self.at_most else 'at least'} {self.ratio:g}"
        return {"peer": peer, "ratio": ratio, "wanted": wanted, "margin": margin}


class Case(NamedTuple):
    name: str
    run: Callable[[], Results]
    targets: Sequence[Target] = (Target(1),)


def seconds(call: Callable[[], object], least_repeats: int = 1) -> float:
    """The median time of a call, repeated for half a second. A slow call is timed once."""
    times, total = [], 0.0
    while (
        total < ENOUGH_SECONDS
        or (len(times) < 3 and total < 2 * ENOUGH_SECONDS)
        or len(times) < least_repeats
    ):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        total += times[-1]
    return statistics.median(times)


def race(calls: dict[str, Callable[[], object]]) -> Results:
    return {name: Result(seconds(call)) for name, call in calls.items()}
