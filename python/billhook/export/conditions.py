"""What a path through a tree allows in one column, and how that reads."""

from datetime import datetime, time, timedelta
from functools import partial
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from billhook.export.words import name_words, number_words, set_words
from billhook.schema import Column, Label


class Condition(NamedTuple):
    """The values of one column that can reach a node. `str` gives it in words.

    Attributes
    ----------
    name : str
        The column's name.
    above, up_to : float
        The range `above < x <= up_to`, infinite where open. Times count microseconds.
    levels : list or None
        For a categorical column, the labels from the fit that meet the condition.
    unseen, missing : bool
        Whether any other label does, and whether a missing value does.
    """

    column: Column
    above: float
    up_to: float
    codes: NDArray[np.int32] | None
    unseen: bool
    missing: bool

    @classmethod
    def anything(cls, column: Column) -> "Condition":
        codes = np.arange(len(column.levels), dtype=np.int32) if column.is_categorical else None
        return cls(column, -inf, inf, codes, column.is_categorical, True)

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def levels(self) -> list[Label] | None:
        return None if self.codes is None else self._labels(self.codes)

    def __and__(self, other: "Condition") -> "Condition":
        codes = self.codes
        if codes is not None and other.codes is not None:
            codes = np.intersect1d(codes, other.codes, assume_unique=True)
        return Condition(
            self.column,
            max(self.above, other.above),
            min(self.up_to, other.up_to),
            codes,
            self.unseen and other.unseen,
            self.missing and other.missing,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Condition) and self._key() == other._key()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __str__(self) -> str:
        return self.words(None)

    def __repr__(self) -> str:
        return f"<Condition: {self.words(8)}>"

    def words(
        self,
        max_levels: int | None,
        say_missing: bool = True,
        say_unseen: bool = True,
        bracket: bool = False,
    ) -> str:
        """`bracket` encloses alternatives, so that the words can be joined by "and"."""
        name = name_words(self.column.name)
        others: list[str] = []
        if self.codes is None:
            values = self._range_words(name)
        else:
            values, others = self._level_words(name, self.codes, max_levels, say_unseen)
        if self.missing and (say_missing or not values):
            others.append("missing")
        if not others:
            return values or f"{name} in {{}}"
        text = " or ".join([values, *others]) if values else f"{name} is {' or '.join(others)}"
        return f"({text})" if bracket and bool(values) + len(others) > 1 else text

    def _range_words(self, name: str) -> str:
        column, above, up_to, _, _, _ = self
        if above >= up_to:
            return ""
        if above == -inf and up_to == inf:
            return f"{name} is not missing"
        if column.kind == "boolean":
            return f"{name} is {up_to >= 1}"
        say = number_words if column.kind == "number" else partial(time_words, column)
        if above == -inf:
            return f"{name} <= {say(up_to)}"
        if up_to == inf:
            return f"{name} > {say(above)}"
        return f"{say(above)} < {name} <= {say(up_to)}"

    def _level_words(
        self, name: str, codes: NDArray[np.int32], max_levels: int | None, say_unseen: bool
    ) -> tuple[str, list[str]]:
        n_excluded = len(self.column.levels) - len(codes)
        if self.unseen and not n_excluded:
            return f"{name} is not missing", []
        if self.unseen and max_levels is not None and len(codes) > max(max_levels, n_excluded):
            excluded = np.delete(np.arange(len(self.column.levels)), codes)
            return f"{name} not in {set_words(self._labels(excluded[:max_levels]), n_excluded)}", []
        if not len(codes):
            return "", ["unseen"] * self.unseen
        labels = set_words(self._labels(codes[:max_levels]), len(codes))
        return f"{name} in {labels}", ["unseen"] * (self.unseen and say_unseen)

    def _labels(self, codes: NDArray[Any]) -> list[Label]:
        levels = self.column.levels
        return [levels[code] for code in codes.tolist()]

    def _key(self) -> tuple[object, ...]:
        return self.name, self.above, self.up_to, self.levels, self.unseen, self.missing


def time_words(column: Column, threshold: float) -> str:
    """A threshold on dates, times or durations, in full."""
    # A column of dates accepts datetimes too, so a threshold at noon keeps its hour.
    bound = (column._replace(kind="datetime") if column.kind == "date" else column).value(threshold)
    if isinstance(bound, datetime | time):
        timespec = "auto" if bound.second or bound.microsecond else "minutes"
        return bound.isoformat(timespec=timespec).removesuffix("T00:00").replace("T", " ")
    if isinstance(bound, timedelta):
        span = str(abs(bound)).removesuffix(", 0:00:00").replace(",", "")
        return f"-({span})" if bound.days < 0 else span
    if isinstance(bound, np.datetime64):
        return str(bound).replace("T", " ") + ("+00:00" if column.zone else "")
    return str(bound)
