"""Python's indices and slices along one axis, with bounds that may be fed or out of range."""

from __future__ import annotations

import numpy as np

from canon import (
    CanonError,
    Value,
    const,
    ops,
)
from canon.ops import Size
from canon.symbolic import MAX_SIZE

from .sizes import iota, larger, proved_at_most, scalar, smaller


def pick(x: Value, axis: int, index: Size) -> Value:
    """The slice of `x` at `index`, without that axis."""
    if not isinstance(index, int):
        return ops.Gather(x, scalar(index), axis=axis)
    if index < 0 or (isinstance(size := x.shape[axis], int) and index >= size):
        raise CanonError(f"the index is out of range for axis {axis} of {x.facts}")
    return ops.Gather(x, const(index, np.int64), axis=axis)


def python_slice(x: Value, axis: int, begin: Size | None, end: Size | None, step: Size) -> Value:
    """Python's x[begin:end:step] along `axis`."""
    if step == 0:
        raise CanonError("a stride must not be 0")
    size, backwards = ops.size(x, axis), step < 0
    # Backwards from i is forwards from -1 - i in the reversed axis.
    begin, end = (
        i if i is None or backwards is False else ops.select(backwards, -1 - i, i)
        for i in (begin, end)
    )
    start = 0 if begin is None else _clamp(begin, size)
    stop = size if end is None else _clamp(end, size)
    if begin is not None and end is not None:
        start = smaller(start, stop)
    if isinstance(step, int):
        x = ops.Reverse(x, axes=[axis]) if backwards else x
        whole = start == 0 and stop is size and abs(step) == 1
        return x if whole else ops.slice_axis(x, axis, start, stop, min(abs(step), MAX_SIZE))
    stride = ops.Abs(ops.Max(step, -MAX_SIZE))
    indices = iota(-((start - stop) // stride)) * stride + start
    return ops.Gather(x, ops.Select(backwards, size - 1 - indices, indices), axis=axis)


def _clamp(index: Size, size: Size) -> Size:
    """An end of a Python slice, as a position from 0 to `size`."""
    if proved_at_most(0, index):
        return smaller(index, size)
    if proved_at_most(index, -1):
        return larger(index + size, 0)
    return ops.select(index < 0, larger(index + size, 0), smaller(index, size))
