"""The bounds of a slice along a dynamic axis, however nested slices clamped them on the way."""

from __future__ import annotations

from typing import Any

from canon import Never, Value, never, ops, variables
from canon.symbolic import Index, SliceBounds, maximum, minimum, simplest_bounds

from ..support.examples import Example, example
from ..support.simplification import simplification
from .slices import bounds

x, a, b = variables("x a b")


def _index(i: int | None) -> Index:
    return Index(0, from_end=True) if i is None else Index(i, from_end=i < 0)


def _nested(*cuts: tuple[int, int | None]) -> Example:
    """The one Slice that merging x[i:j][k:l]... leaves."""

    def merged(x: Value) -> Value:
        start: Any = 0
        stop = ops.size(x, 0)
        for i, j in cuts:
            cut = SliceBounds(_index(i), _index(j), clamped=True)
            low, high = cut.ends(stop - start, ops.minimum, ops.maximum)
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


@simplification(ops.Slice(x, a, b), examples=_EXAMPLES)
def clamp_bounds_once(op: ops.Slice, root: Value, x: Value) -> Value | Never:
    """A slice that is x[i:j] for every size has Python's bounds, or needs no clamping at all."""
    size, ends = x.shape[op.axis], bounds(root)
    if isinstance(size, int) or size.atom is None:
        return never("the size of the axis is a number, or a sum or product of sizes")
    if ends is None:
        return never("the bounds are not known as sizes")
    simplest = simplest_bounds(*ends, size)
    if simplest is None:
        return never("the slice is not proved to be one x[i:j] for every size")
    if simplest.ends(size, minimum, maximum) == ends:
        return never("the bounds are the simplest already")
    start, stop = simplest.ends(ops.size(x, op.axis), ops.minimum, ops.maximum)
    return ops.slice_axis(x, op.axis, start, stop, op.step)
