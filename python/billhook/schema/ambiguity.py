"""Stops a fit on text that could as well be numbers or dates as codes, or is unparsed lines."""

import re
from collections.abc import Sequence

from billhook.schema.labels import Label

_FEW_LEVELS = 12
_SEPARATORS = r"[\s.,:;/|_'\u2019+\-\u2212()%$€£¥]"
_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
# Digits and separators, with the only letters that numbers, dates and times are written with.
_FIGURES = re.compile(
    rf"(?:{_SEPARATORS}|{_MONTH})*+\d(?:\d|{_SEPARATORS}|{_MONTH}|[eET](?=[-+]?\d))*+(?:Z|UTC|[AP]M)?"
)


def _check_parted(name: str, levels: Sequence[Label]) -> None:
    """Stops on a column that holds whole lines of a file, as its name does."""
    for mark in ";\t|":
        count = name.count(mark)
        if count > 1 and levels and all(mark in str(level) for level in levels[:20]):
            raise ValueError(
                f"Column {name!r:.60} looks like {count + 1} columns in one, since its name and "
                f"its values are parted by {mark!r}. Read the file with that separator. If it is "
                "one column, give it a category dtype or name it in categorical_features."
            )


def check_text(columns: Sequence[tuple[str, str, Sequence[Label]]]) -> None:
    """Takes each plain text column's subject, name and levels, and names all that are in doubt."""
    for _, name, levels in columns:
        _check_parted(name, levels)
    doubts = [(subject, _doubt(levels)) for subject, _, levels in columns]
    if doubts := [(subject, doubt) for subject, doubt in doubts if doubt]:
        (subject, doubt), *rest = doubts
        others = ", ".join(other.removeprefix("Column ") for other, _ in rest[:30])
        raise ValueError(
            f"{subject} is text, but {doubt}. If they are, convert the column, with any stray "
            "values as missing; a CSV reader does so given the file's separator, decimal mark, "
            "missing-value marks and date columns. If they are codes, give it a category dtype or "
            "name it in categorical_features."
            + (f" The same holds for {len(rest)} more: {others}." if rest else "")
        )


def _doubt(levels: Sequence[Label]) -> str | None:
    if len(levels) <= _FEW_LEVELS:
        return None
    allowance = max(3, len(levels) // 10)
    strays: list[Label] = []
    # Sorted labels start with digits, so the far end settles ordinary text soonest.
    for level in reversed(levels):
        if isinstance(level, str) and not _FIGURES.fullmatch(level):
            strays.append(level)
            if len(strays) > allowance:
                return None
    examples = _show(sorted(set(levels) - set(strays), key=str)[:3])
    found = f", apart from {_show(strays[::-1][:5])}" if strays else ""
    return f"its {len(levels):,} distinct values look like numbers or dates ({examples}){found}"


def _show(labels: Sequence[Label]) -> str:
    return ", ".join(f"{label!r:.60}" for label in labels)
