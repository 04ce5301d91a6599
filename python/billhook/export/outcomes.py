"""What nodes predict, and how many rows stand behind that."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from billhook.export.words import label_words, percent_words, rounded_words

Classes = Sequence[Sequence[Any]]
"""Each output's labels; empty for regression."""

SHARES_SHOWN = 3


def by_output(values: NDArray[np.float64], classes: Classes) -> list[NDArray[np.float64]]:
    """Cuts nodes x channels into each output's class shares."""
    edges = accumulate(map(len, classes), initial=0)
    return [values[:, start:stop] for start, stop in pairwise(edges)]


def answers(values: NDArray[np.float64], classes: Classes) -> NDArray[Any]:
    """Nodes x outputs: the mean, or the code of the first class with the largest share."""
    if not classes:
        return values
    return np.array([shares.argmax(axis=1) for shares in by_output(values, classes)]).T


def predictions(values: NDArray[np.float64], classes: Classes) -> list[Any]:
    """For each node, a label or a number; a list of them if there are several outputs."""
    outputs = answers(values, classes).T.tolist()
    for at, labels in enumerate(classes):
        outputs[at] = [labels[code] for code in outputs[at]]
    return list(outputs[0] if len(outputs) == 1 else map(list, zip(*outputs, strict=True)))


def prediction_words(values: NDArray[np.float64], classes: Classes, digits: int) -> list[str]:
    outputs = answers(values, classes).T.tolist()
    for at, output in enumerate(outputs):
        if classes:
            words = {code: label_words(classes[at][code]) for code in set(output)}
            outputs[at] = [words[code] for code in output]
        else:
            outputs[at] = [rounded_words(mean, digits) for mean in output]
    if len(outputs) == 1:
        return list(outputs[0])
    return [f"[{', '.join(node)}]" for node in zip(*outputs, strict=True)]


def telling_digits(values: NDArray[np.float64]) -> int:
    """Four significant digits, and those that all nodes' means have in common."""
    low, high = values.min(axis=0).tolist(), values.max(axis=0).tolist()
    ratios = [max(-a, b) / (b - a) for a, b in zip(low, high, strict=True) if b > a]
    return min(17, 4 + int(math.log10(max([1.0, *ratios]))))


def share_words(values: NDArray[np.float64], classes: Classes) -> list[str]:
    """For each node, its largest classes."""
    outputs = map(_largest_shares, by_output(values, classes), classes)
    return list(map("; ".join, zip(*outputs, strict=True)))


def _largest_shares(shares: NDArray[np.float64], labels: Sequence[Any]) -> list[str]:
    order = (-shares).argsort(axis=1, kind="stable").T[: SHARES_SHOWN + 1]
    codes, largest = order.tolist(), shares[np.arange(len(shares)), order].tolist()
    words = [label_words(label) for label in labels]
    # "1 7.7%" would read as one number.
    form = "{1} class {0}" if any(word[-1].isdigit() for word in words) else "{0} {1}"
    texts = [""] * len(shares)
    for rank in range(min(SHARES_SHOWN, len(labels))):
        comma = ", " if rank else ""
        texts = [
            text + comma + form.format(words[code], percent_words(share)) if share > 0 else text
            for text, code, share in zip(texts, codes[rank], largest[rank], strict=True)
        ]
    if len(labels) <= SHARES_SHOWN:
        return texts
    return [text + ", ..." * (rest > 0) for text, rest in zip(texts, largest[-1], strict=True)]


def support_words(rows: list[int], weights: list[float] | None) -> list[str]:
    counts = ["1 row" if count == 1 else f"{count:,} rows" for count in rows]
    if weights is None:
        return counts
    return [f"{n}, weight {rounded_words(w, 4)}" for n, w in zip(counts, weights, strict=True)]
