"""The progress bar of long work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[int], object] | None
"""Told how many units are done so far."""


@contextmanager
def progress_bar(verbose: int, total: int, unit: str) -> Iterator[Progress]:
    if not verbose:
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(total=total, unit=unit) as bar:
        yield lambda done: bar.update(done - bar.n)
        # The core reports only now and then, so the last units may not have been counted.
        bar.update(total - bar.n)
