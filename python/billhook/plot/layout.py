"""Where each box of a tree's picture goes, in points, with y running down.

The tree runs from left to right, so a label's length costs no height. Each subtree has a horizontal
band to itself and each depth a column, which is why no two boxes can overlap.
"""

from collections.abc import Sequence
from typing import NamedTuple

COLUMN_GAP = 18.0
ROW_GAP = 5.0


class Slot(NamedTuple):
    """A node's needs. Slots come in preorder."""

    depth: int
    width: float
    height: float


def arrange(slots: Sequence[Slot]) -> list[tuple[float, float]]:
    """The middle of each box's left edge."""
    count = len(slots)
    seconds = _second_children(slots)
    bands = [slot.height + ROW_GAP for slot in slots]
    widths = [0.0] * (max(slot.depth for slot in slots) + 1)
    for at in reversed(range(count)):
        if second := seconds[at]:
            bands[at] = max(bands[at], bands[at + 1] + bands[second])
            # A leaf has its band to itself, so only splits widen a column.
            widths[slots[at].depth] = max(widths[slots[at].depth], slots[at].width)
    tops = [0.0] * count
    for at, second in enumerate(seconds):
        if second:
            tops[at + 1] = tops[at] + (bands[at] - bands[at + 1] - bands[second]) / 2
            tops[second] = tops[at + 1] + bands[at + 1]
    middles = [top + band / 2 for top, band in zip(tops, bands, strict=True)]
    for at in reversed(range(count)):
        if second := seconds[at]:
            room = (bands[at] - slots[at].height - ROW_GAP) / 2
            between = (middles[at + 1] + middles[second]) / 2
            middles[at] = min(max(between, middles[at] - room), middles[at] + room)
    lefts = [0.0]
    for width in widths:
        lefts.append(lefts[-1] + width + COLUMN_GAP)
    return [(lefts[slot.depth], middle) for slot, middle in zip(slots, middles, strict=True)]


def _second_children(slots: Sequence[Slot]) -> list[int]:
    """Zero for a leaf."""
    seconds = [0] * len(slots)
    latest: dict[int, int] = {}
    for at, slot in enumerate(slots):
        latest[slot.depth] = at
        if slot.depth and (parent := latest[slot.depth - 1]) != at - 1:
            seconds[parent] = at
    return seconds
