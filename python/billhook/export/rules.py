"""A tree as one rule for each leaf, and the rule behind each prediction."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from billhook.export import outcomes
from billhook.export.conditions import Condition
from billhook.export.outline import Outline
from billhook.export.words import check_limit


@dataclass(slots=True, repr=False)
class Rule:
    """One leaf of a tree. `str` gives it in words.

    Attributes
    ----------
    leaf : int
        The node's id, as `apply` gives it. A folded rule has that of the subtree's root.
    conditions : tuple of Condition
        One for each column that the path tests, in the order in which it first does.
    prediction : label or float
        A list of them if there are several outputs.
    n_rows, weight
        Of the training rows in the leaf.
    shares : dict or None
        Each class's weighted share; a list of such dicts if there are several outputs.
    """

    leaf: int
    conditions: tuple[Condition, ...]
    prediction: Any
    n_rows: int
    weight: float
    shares: Any
    _outcome: str = field(compare=False)
    _max_levels: int | None = field(compare=False)

    def __str__(self) -> str:
        return _sentence(self.conditions, self._outcome, self._max_levels)

    def __repr__(self) -> str:
        return f"<Rule {self.leaf}: {self}>"


class Rules(list[Rule]):
    """A list that prints a rule on each line."""

    def __repr__(self) -> str:
        return "\n".join(map(str, self))


def rules(outline: Outline, *, max_levels: int | None, fold: bool) -> Rules:
    check_limit("max_levels", max_levels, 1)
    nodes, last_leaves, paths = [], [], []
    for branch in outline.walk(outline.folding(fold)):
        if branch.sides is None:
            nodes.append(branch.node)
            last_leaves.append(branch.end - 1)
            paths.append(tuple(branch.path.values()))
    return Rules(
        map(
            Rule,
            nodes,
            paths,
            outcomes.predictions(outline.values[last_leaves], outline.classes),
            outline.arrays["n_node_samples"][nodes].tolist(),
            outline.arrays["weighted_n_node_samples"][nodes].tolist(),
            _shares(outline.values[nodes], outline.classes),
            _outcome_words(outline, nodes, last_leaves),
            [max_levels] * len(nodes),
        )
    )


def explain_tree(outline: Outline, leaves: NDArray[np.int64], max_levels: int | None) -> list[str]:
    """The words of each leaf's rule."""
    check_limit("max_levels", max_levels, 1)
    paths = _paths_to(outline, leaves)
    nodes = list(paths)
    sentences = {
        node: _sentence(paths[node].values(), outcome, max_levels)
        for node, outcome in zip(nodes, _outcome_words(outline, nodes, nodes), strict=True)
    }
    return [sentences[leaf] for leaf in leaves.tolist()]


def explain_forest(
    outlines: Iterable[Outline],
    leaves: NDArray[np.int64],
    values: NDArray[np.float64],
    classes: outcomes.Classes,
    max_levels: int | None,
) -> list[str]:
    """For each row, the conditions that keep it in the same leaf of every tree."""
    check_limit("max_levels", max_levels, 1)
    regions: list[dict[int, Condition]] = [{} for _ in leaves]
    digits = 4
    for outline, tree_leaves in zip(outlines, leaves.T, strict=True):
        paths = _paths_to(outline, tree_leaves)
        for region, leaf in zip(regions, tree_leaves.tolist(), strict=True):
            for feature, condition in paths[leaf].items():
                region[feature] = region[feature] & condition if feature in region else condition
        if not classes:
            digits = max(digits, outcomes.telling_digits(outline.values))
    said = outcomes.prediction_words(values, classes, digits)
    if classes:
        shares = outcomes.share_words(values, classes)
        said = [f"{label} ({share})" for label, share in zip(said, shares, strict=True)]
    return [
        _sentence((region[feature] for feature in sorted(region)), outcome, max_levels)
        for region, outcome in zip(regions, said, strict=True)
    ]


def _paths_to(outline: Outline, leaves: NDArray[np.int64]) -> dict[int, dict[int, Condition]]:
    wanted = set(leaves.tolist())
    ordered = sorted(wanted)

    def holds_none(node: int, end: int, _depth: int) -> bool:
        return bisect_left(ordered, node) == bisect_left(ordered, end)

    return {at.node: dict(at.path) for at in outline.walk(holds_none) if at.node in wanted}


def _sentence(conditions: Iterable[Condition], outcome: str, max_levels: int | None) -> str:
    tests = " and ".join([test.words(max_levels, bracket=True) for test in conditions])
    return f"if {tests} then {outcome}" if tests else f"always {outcome}"


def _outcome_words(outline: Outline, nodes: list[int], leaves: list[int]) -> list[str]:
    parts = outline.prediction_words(leaves), outline.support(nodes), outline.share_words(nodes)
    return [
        f"{prediction} ({support}{shares and ': ' + shares})"
        for prediction, support, shares in zip(*parts, strict=True)
    ]


def _shares(values: NDArray[np.float64], classes: outcomes.Classes) -> Sequence[Any]:
    if not classes:
        return [None] * len(values)
    outputs = [
        [dict(zip(labels, node, strict=True)) for node in shares.tolist()]
        for labels, shares in zip(classes, outcomes.by_output(values, classes), strict=True)
    ]
    return outputs[0] if len(outputs) == 1 else list(map(list, zip(*outputs, strict=True)))
