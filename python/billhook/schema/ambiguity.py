"""Stops a fit on text that could as well be numbers or dates as codes."""

import re
from collections.abc import Sequence

from billhook.schema.labels import Label

_FEW_LEVELS = 12
_SEPARATORS = r"[\s.,:;/|_'\u2019+\-\u2212()%$€£¥]"
# Digits and separators, with the letters of an exponent or of an ISO instant.
_FIGURES = re.compile(rf"{_SEPARATORS}*+\d(?:\d|{_SEPARATORS}|[eET](?=[-+]?\d))*+Z?")


def check_unambiguous(levels: Sequence[Label], subject: str) -> None:
    if len(levels) <= _FEW_LEVELS:
        return
    allowance = max(3, len(levels) // 10)
    strays: list[Label] = []
    # Sorted labels start with digits, so the far end settles ordinary text soonest.
    for level in reversed(levels):
        if isinstance(level, str) and not _FIGURES.fullmatch(level):
            strays.append(level)
            if len(strays) > allowance:
                return
    examples = _show(sorted(set(levels) - set(strays), key=str)[:3])
    found = f", apart from {_show(strays[::-1][:5])}" if strays else ""
    raise ValueError(
        f"{subject} is text, but its {len(levels):,} distinct values look like numbers or dates "
        f"({examples}){found}. If they are, convert the column, with any stray values as missing; "
        "a CSV reader does so given the file's separator, decimal mark, missing-value marks and "
        "date columns. If they are codes, give it a category dtype or name it in "
        "categorical_features."
    )


def _show(labels: Sequence[Label]) -> str:
    return ", ".join(f"{label!r:.60}" for label in labels)
