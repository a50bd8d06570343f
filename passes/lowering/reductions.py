"""Reductions whose axes are an operand. Canonical axes are attributes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from canon import (
    FLOATS,
    Value,
    ops,
)

from .sizes import element_count, product

Reducer = Callable[[Value, Sequence[int]], Value]


def mean(x: Value, axes: Sequence[int]) -> Value:
    """ReduceMean; for integers, their sum in 64 bits over their count."""
    if x.dtype in FLOATS:
        return ops.ReduceMean(x, axes=axes)
    total = ops.ReduceSum(ops.cast(x, f"{x.dtype.kind}8"), axes=axes)
    count = ops.vector([ops.maximum(product([ops.size(x, axis) for axis in axes]), 1)])
    return ops.cast(total / ops.reshape(ops.cast(count, total.dtype), []), x.dtype)


def reduce_axes(x: Value, axes: Value, reducer: Reducer, keep: bool) -> Value:
    """`x` reduced along `axes`, which may be fed or none. With `keep`, they stay with size 1."""
    count = element_count(axes)
    if isinstance(count, int) and (count == 0 or axes.constant):
        chosen = sorted({ops.positive_axis(axis, x.rank) for axis in (axes.ints if count else ())})
        result = reducer(x, chosen) if chosen else x
        return result if keep else ops.squeeze(result, chosen)
    if not x.rank:
        return x
    # Each axis becomes two, one kept and one reduced, and the one that it is not has size 1.
    shape, positions = ops.vector(ops.sizes(x)), np.arange(x.rank)
    rows = ops.reshape(ops.cast(axes, np.int64), [count, 1]) % x.rank
    reduced = ops.squeeze(ops.ReduceMax(ops.Equal(rows, positions[None]), axes=[0]), [0])
    kept = ops.Select(reduced, 1, shape)
    both = ops.Concat(kept, ops.Select(reduced, shape, 1), axis=0)
    paired = ops.Gather(both, np.stack([positions, positions + x.rank], 1).ravel(), axis=0)
    result = reducer(ops.Reshape(x, paired), range(1, 2 * x.rank, 2))
    if not keep:
        kept = ops.Gather(shape, ops.reshape(ops.NonZero(~reduced), [x.rank - count]), axis=0)
    return ops.Reshape(result, kept)
