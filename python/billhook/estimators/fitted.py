"""What a fit learns, as one object that is replaced whole and never changed."""

from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from billhook import _core, storage
from billhook._threads import thread_count
from billhook.estimators.nodes import Nodes
from billhook.schema import Schema

Classes = list[NDArray[Any]] | None
"""Each output's labels in code order; `None` for regression."""


class Fitted:
    """A schema, labels and trees, with the views of them that are built on first use.

    The views are cached here, so that predicting changes nothing on the estimator and a refit
    cannot leave one behind.
    """

    def __init__(self, schema: Schema, classes: Classes, trees: list[_core.Tree]) -> None:
        self.schema = schema
        self.classes = classes
        self.trees = trees
        self.members: list[Any] | None = None
        """A forest's trees as estimators, once they have been asked for."""
        self._nodes: Nodes | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        pieces = storage.encode(storage.Stored(self.schema, self.trees), thread_count(None))
        return unpickle, (b"".join(pieces), self.classes)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Fitted":
        return Fitted(self.schema, deepcopy(self.classes, memo), self.trees)

    @cached_property
    def predictor(self) -> _core.Predictor:
        return _core.Predictor(self.trees)

    @cached_property
    def codes_are_labels(self) -> bool:
        """Whether there is one output, whose labels are 0, 1, 2 and so on as int64."""
        (labels, *others) = self.classes or [np.empty(0)]
        is_int64 = labels.dtype == np.int64 and not others
        return is_int64 and np.array_equal(labels, np.arange(len(labels)))

    def nodes(self, owner: str) -> Nodes:
        """The first tree's arrays. `owner` is the estimator's name, for messages."""
        if self._nodes is None:
            self._nodes = Nodes(self.trees[0], self.schema, owner)
        return self._nodes


def unpickle(data: bytes, classes: Classes) -> Fitted:
    """Pickles name this function, so it must stay in this module."""
    model = storage.decode(data, thread_count(None))
    return Fitted(model.schema, classes, model.trees)
