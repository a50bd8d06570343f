"""The shapes of a case's leaves.

Sizes are small, since that is where most faults show and it is cheap. Now and then a case has a
*unit*: a size that the rule names, or one past the range of a narrow dtype. Each small size may
then be stretched to that unit or a multiple, wherever it occurs, so equal sizes stay equal.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from ...ir.draw import Need
from . import labels
from .choices import Choices, Label, Rejected
from .labels import CASE, Broadcasting, Stretch

SIZES = (1, 2, 3, 4, 0, 5, 6, 7, 8)
LONG = (300, 2050)
"""More than 8 bits can count, and more than float16 can."""
# A case draws all its sizes with one of these weightings. Where sizes are all alike, any shapes
# fit together, and a mix-up of axes gives wrong values instead of an error.
_PALETTES = (
    (8, 12, 12, 5, 0, 1, 0, 0, 0),
    (8, 8, 8, 3, 5, 0, 0, 0, 0),
    (0, 1, 0, 0, 0, 0, 0, 0, 0),
    (1, 1, 0, 0, 0, 0, 0, 0, 0),
    (0, 0, 1, 0, 0, 0, 0, 0, 0),
    (2, 3, 3, 4, 0, 3, 3, 2, 2),
)
_RANKS = (3, 5, 6, 6, 5, 2)
_SMALL_TENSOR, _LARGE_TENSOR = 300, 1 << 17


class Shapes:
    """`units` are the large sizes that the case may have. `tidy` shapes are as in real models."""

    def __init__(self, choices: Choices, units: Sequence[int], tidy: bool) -> None:
        self._choices, self._tidy = choices, tidy
        self._first: tuple[int, ...] = ()  # Most often the shape of the data.
        self._palette = _PALETTES[choices.weighted(CASE, labels.PALETTE, (8, 3, 2, 2, 1, 3))]
        # The larger a unit, the more its cases cost.
        weights = [600, *(10 if unit <= 64 else 2 if unit <= 512 else 1 for unit in units)]
        self.unit = (0, *units)[choices.weighted(CASE, labels.UNIT, weights)] if units else 0
        # A guard may want several sizes to be multiples of its unit. One long axis is enough.
        wanted = 3 * self.unit if self.unit in LONG else 4 * self.unit**2
        self.max_elements = max(min(wanted, _LARGE_TENSOR), 4096 if self.unit else _SMALL_TENSOR)
        """Of a leaf, as far as its sizes are free."""
        self.limit = max(4 * self.max_elements, 4096)
        """Of any tensor."""

    def size(self, scope: str, label: Label, low: int = 0) -> int:
        """A small size."""
        return max(low, SIZES[self._choices.weighted(scope, label, self._palette)])

    def stretched(self, size: int) -> int:
        """What the small `size` becomes in this case."""
        if not (unit := self.unit):
            return size
        weights = (6, 8, 3, 2, 1, 1, 1) if size > 1 else (1, 0, 0, 0, 0, 0, 0)
        stretch = Stretch(self._choices.weighted(CASE, labels.stretched(size), weights))
        return (size, unit, 2 * unit, unit + 1, unit - 1, 3 * unit, unit // 2)[stretch]

    def shape(self, need: Need, scope: str) -> tuple[int, ...]:
        """A shape that suits `need`."""
        wanted = need.shape
        if wanted is None and need.broadcasts is not None:
            wanted = self._broadcasting(need, need.broadcasts, scope)
        elif wanted is None:
            weights = (*_RANKS, *[1] * need.max_rank)[need.min_rank : need.max_rank + 1] or (1,)
            wanted = (None,) * (need.min_rank + self._choices.weighted(scope, labels.RANK, weights))
        free = [axis for axis, size in enumerate(wanted) if size is None]
        # Sizes are named from the last axis, so that they keep their place when the rank changes.
        small = [
            self.size(scope, len(wanted) - axis, need.min_size) if size is None else size
            for axis, size in enumerate(wanted)
        ]
        sizes = small.copy()
        for axis in free if self.unit else ():
            sizes[axis] = max(self.stretched(small[axis]), need.min_size)
        if _count(sizes) > self.max_elements:
            self._trim(sizes, small, free, max(need.min_size, 1), scope)
            if _count(sizes) > self.limit:
                raise Rejected("a tensor is too large")
        self._first = self._first or tuple(sizes)
        return tuple(sizes)

    def _trim(
        self, sizes: list[int], small: list[int], free: list[int], least: int, scope: str
    ) -> None:
        """Make the `free` axes shorter, until there are few enough elements or none can give."""
        large = [axis for axis in free if sizes[axis] != small[axis]]
        while large and _count([sizes[axis] for axis in large]) > self.max_elements:
            axis = large.pop(self._choices.below(scope, f"unstretched {len(large)}", len(large)))
            sizes[axis] = small[axis]
        others = [axis for axis in free if axis not in large]
        while _count(sizes) > self.max_elements:
            longest = max(others, key=sizes.__getitem__, default=None)
            if longest is None or sizes[longest] <= least:
                break
            sizes[longest] = max(sizes[longest] * 2 // 3, least)

    def _broadcasting(
        self, need: Need, other: tuple[int, ...], scope: str
    ) -> tuple[int | None, ...]:
        """Sizes that broadcast with `other`. None is any size."""
        choices, rank = self._choices, len(other)
        weights = (12, 1, 0, 6, 0, 0) if self._tidy else (4, 5, 4, 3, 2, 4)
        form = choices.among(scope, Broadcasting, weights)
        kept = 0
        if form is Broadcasting.SCALAR:
            rank = 0
        elif form is Broadcasting.ONE_AXIS:
            # Counted from the end: the channels, be they last or second, and then any axis.
            kept = choices.pick(scope, labels.KEPT_AXIS, [1, rank - 1, *range(2, rank + 1)])
            if choices.chance(scope, labels.SHORT, 30):
                rank = min(kept, rank)
        elif form in (Broadcasting.ONES, Broadcasting.ANY):
            rank = choices.below(scope, labels.RANK, rank + 3)
        sizes: list[int | None] = []
        for back in range(1, max(need.min_rank, min(rank, need.max_rank)) + 1):
            size = other[-back] if back <= len(other) else 1
            if form in (Broadcasting.SOME_AXES, Broadcasting.ANY):
                changed = choices.chance(scope, f"other{back}", 40)
                sizes.append((None if size == 1 else 1) if changed else size)
            elif back == kept and size == 1 and back <= len(self._first):
                sizes.append(self._first[-back])  # As the scale of a norm is, beside a variance.
            else:
                sizes.append(size if form is Broadcasting.SAME or back == kept else 1)
        return tuple(sizes[::-1])


def _count(sizes: Sequence[int]) -> int:
    """The elements of a tensor, were its empty axes of size 1."""
    return math.prod(filter(None, sizes))
