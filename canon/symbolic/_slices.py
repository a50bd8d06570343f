"""Finds the simplest bounds for a slice whose ends are piecewise linear in the size of its axis.

Nested slices leave ends such as `min(1, n) + min(1, n - min(1, n))`. Between its corners such an
end is a line, and it has no corner beyond a limit that its constants give. So two pairs of ends
take the same elements for every size if they do for each size up to that limit.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._expr import Call, Dim, Expr, terms_of

_Table: TypeAlias = np.ndarray[Any, np.dtype[Any]]
_EXTREMES = {"min": np.minimum, "max": np.maximum}
_LARGEST_CONSTANT = 1 << 14


class Index(NamedTuple):
    """`offset` from the front of an axis, or from its end: -2 from the end is `size - 2`."""

    offset: int
    from_end: bool


class SliceBounds(NamedTuple):
    """The slice from `start` to `stop`. If `clamped`, its ends stay in the axis, as Python's do."""

    start: Index
    stop: Index
    clamped: bool

    def ends(
        self, size: Any, minimum: Callable[..., Any], maximum: Callable[..., Any]
    ) -> tuple[Any, Any]:
        """The two ends for `size`: a dimension, an array or a value, with its own min and max."""

        def position(index: Index) -> Any:
            if index.from_end:
                return maximum(size + index.offset, 0) if self.clamped else size + index.offset
            return minimum(index.offset, size) if self.clamped else index.offset

        start, stop = position(self.start), position(self.stop)
        return (minimum(start, stop) if self.clamped else start), stop


def simplest_bounds(start: Dim, stop: Dim, size: Expr) -> SliceBounds | None:
    """Bounds that take the same elements as `start` and `stop` do, whatever `size` is.

    `size` is one atom. Sizes for which the given ends are out of range do not count. Bounds that
    need no clamping are preferred. None if the slice is no `x[i:j]`, or that cannot be proved.
    """
    limits = [_constant_limit(end, size) for end in (start, stop)]
    if limits[0] is None or limits[1] is None:
        return None
    limit = max(limits[0], limits[1])
    if limit > _LARGEST_CONSTANT:
        return None
    # Two lines with constants within the limit cross by twice the limit. The last two sizes are
    # past every corner, and so give the line that each end follows for ever after.
    sizes = np.arange(2 * limit + 3)
    starts, stops = _tabulate(start, size, sizes), _tabulate(stop, size, sizes)
    valid = (starts >= 0) & (starts <= stops) & (stops <= sizes)
    first, last = _final_index(starts), _final_index(stops)
    if not valid[-1] or first is None or last is None:
        return None
    for clamped in (False, True):
        candidate = SliceBounds(first, last, clamped)
        low, high = candidate.ends(sizes, np.minimum, np.maximum)
        # An empty slice may start anywhere.
        same = (high - low == stops - starts) & ((low == starts) | (starts == stops))
        if (same & (low >= 0) & (high <= sizes))[valid].all():
            return candidate
    return None


def _constant_limit(end: Dim, size: Expr) -> int | None:
    """A limit on |c| for each piece k * size + c of `end`. None if it is not made of such."""
    total = 0
    for atoms, factor in terms_of(end):
        if not atoms:
            total += abs(factor)
        elif atoms != (size.atom,):
            if len(atoms) > 1 or not isinstance(atoms[0], Call) or atoms[0].kind not in _EXTREMES:
                return None
            inner: list[Any] = [_constant_limit(argument, size) for argument in atoms[0].arguments]
            if None in inner:
                return None
            total += abs(factor) * max(inner)
    return total


def _tabulate(end: Dim, size: Expr, sizes: _Table) -> _Table:
    """What `end`, which has a `_constant_limit`, is at each of `sizes`."""
    total = np.zeros_like(sizes)
    for atoms, factor in terms_of(end):
        if not atoms:
            total += factor
        elif atoms[0] is size.atom:
            total += factor * sizes
        else:
            assert isinstance(atoms[0], Call)
            arguments = [_tabulate(argument, size, sizes) for argument in atoms[0].arguments]
            total += factor * reduce(_EXTREMES[atoms[0].kind], arguments)
    return total


def _final_index(table: _Table) -> Index | None:
    """The index that an end is for large sizes, from its `table` for the sizes 0, 1, 2, ..."""
    slope, largest_size = int(table[-1] - table[-2]), len(table) - 1
    if slope not in (0, 1):
        return None
    return Index(int(table[-1]) - slope * largest_size, from_end=slope == 1)
