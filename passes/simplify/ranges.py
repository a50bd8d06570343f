"""The bounds of a slice along a dynamic axis, however nested slices clamped them on the way."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np

from canon import Graph, Value, ops, rule, variables
from canon.symbolic import Call, Expr, maximum, minimum

from ..support.examples import example
from ..support.queries import Array, holds_sizes
from .slices import bounds

x, a, b = variables("x a b")
_EXTREMES = {"min": np.minimum, "max": np.maximum}
_LONGEST = 1 << 14


def _offset(bound: Any, size: Expr) -> int | None:
    """A limit on |c| for each piece k * size + c of `bound`, if it is piecewise linear in size."""
    if isinstance(bound, int):
        return abs(bound)
    total = 0
    for atoms, factor in bound.terms:
        if not atoms:
            total += abs(factor)
        elif atoms != (size.atom,):
            if len(atoms) > 1 or not isinstance(atoms[0], Call) or atoms[0].kind not in _EXTREMES:
                return None
            inner: list[Any] = [_offset(argument, size) for argument in atoms[0].arguments]
            if None in inner:
                return None
            total += abs(factor) * max(inner)
    return total


def _values(bound: Any, size: Expr, sizes: Array) -> Array:
    """What a `bound` that has an `_offset` is at each of `sizes`."""
    total = np.zeros_like(sizes)
    for atoms, factor in bound.terms if isinstance(bound, Expr) else [((), bound)]:
        if not atoms or atoms[0] is size.atom:
            total += factor * (sizes if atoms else 1)
        else:
            call: Any = atoms[0]
            arguments = [_values(argument, size, sizes) for argument in call.arguments]
            total += factor * reduce(_EXTREMES[call.kind], arguments)
    return total


def _clamped(lines: list[tuple[int, int]], size: Any, least: Any, most: Any) -> tuple[Any, Any]:
    """Python's bounds for indices from the front (slope 0) or from the end (slope 1)."""
    start, stop = (most(size + c, 0) if slope else least(c, size) for slope, c in lines)
    return least(start, stop), stop


def _nested(*cuts: tuple[int, int | None]) -> Graph:
    """The one Slice that merging x[i:j][k:l]... leaves."""

    def merged(x: Value) -> Value:
        start: Any = 0
        stop = ops.size(x, 0)
        for cut in cuts:
            lines = [(1, 0) if i is None else (int(i < 0), i) for i in cut]
            low, high = _clamped(lines, stop - start, ops.minimum, ops.maximum)
            start, stop = start + low, start + high
        return ops.slice_axis(x, 0, start, stop)

    return example(merged, ["n", 2])


_EXAMPLES = [
    _nested((1, None), (1, None)),
    _nested((1, None), (0, -1)),
    _nested((0, -1), (0, -1)),
    _nested((1, 5), (0, 2)),
    _nested((-3, None), (-2, None)),
    _nested((-3, None), (1, None)),
]


@rule(ops.Slice(x, a, b), examples=_EXAMPLES)
def clamp_bounds_once(op: ops.Slice, root: Value, x: Value) -> Value | None:
    """A slice that is x[i:j] for every size has Python's bounds, or needs no clamping at all."""
    size, ends = x.shape[op.axis], bounds(root)
    if isinstance(size, int) or size.atom is None or ends is None:
        return None
    offsets: list[Any] = [_offset(end, size) for end in ends]
    if None in offsets or max(offsets) > _LONGEST or holds_sizes(root):
        return None
    # No two pieces cross beyond twice the offset, so these sizes stand for all.
    sizes = np.arange(2 * max(offsets) + 3)
    start, stop = (_values(end, size, sizes) for end in ends)
    slopes = [int(end[-1] - end[-2]) for end in (start, stop)]
    lines = [
        (k, int(end[-1] - k * sizes[-1])) for k, end in zip(slopes, (start, stop), strict=True)
    ]
    valid = (start >= 0) & (start <= stop) & (stop <= sizes)
    if not valid[-1] or not all(slope in (0, 1) for slope in slopes):
        return None

    def plain(size: Any, least: Any, most: Any) -> tuple[Any, ...]:
        return tuple(size + c if slope else c for slope, c in lines)

    def clamped(size: Any, least: Any, most: Any) -> tuple[Any, ...]:
        return _clamped(lines, size, least, most)

    for spelling in (plain, clamped):
        low, high = spelling(sizes, np.minimum, np.maximum)
        same = (high - low == stop - start) & ((low == start) | (start == stop))
        if (same & (low >= 0) & (high <= sizes))[valid].all():
            if spelling(size, minimum, maximum) == ends:
                return None
            wanted = spelling(ops.size(x, op.axis), ops.minimum, ops.maximum)
            return ops.slice_axis(x, op.axis, wanted[0], wanted[1], op.step)
    return None
