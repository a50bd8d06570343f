"""Gathers whose indices have another dtype, or share batch axes with the table."""

from __future__ import annotations

import numpy as np

from canon import (
    CanonError,
    Value,
    ops,
)

from .sizes import iota, product, times


def as_indices(indices: Value) -> Value:
    """`indices` in a dtype that Gather takes."""
    return indices if indices.dtype == np.int64 else ops.cast(indices, np.int32)


def gather_in_batches(x: Value, indices: Value, axis: int, shared: int) -> Value:
    """Gather along `axis`, where `x` and `indices` share their first `shared` axes."""
    if not shared:
        return ops.Gather(x, as_indices(indices), axis=axis)
    pairs = zip(x.shape[:shared], indices.shape, strict=False)
    unequal = any(type(a) is type(b) is int and a != b for a, b in pairs)
    if unequal or not 0 <= shared <= min(axis, indices.rank):
        raise CanonError(f"{x.facts} and {indices.facts} cannot share {shared} batch axes")
    sizes, own = ops.sizes(x), indices.rank - shared
    batch, between, after = range(shared), range(shared, axis), range(axis + 1, x.rank)
    count = product(sizes[:shared])
    # The batch axes and the gathered one become one axis of rows, and each batch's indices are
    # shifted to where its rows start.
    rows = ops.reshape(
        ops.transpose(x, [*batch, axis, *between, *after]),
        [product([count, sizes[axis]]), *sizes[shared:axis], *sizes[axis + 1 :]],
    )
    starts = ops.reshape(times(iota(count), sizes[axis]), sizes[:shared] + [1] * own)
    result = ops.Gather(rows, ops.cast(indices, np.int64) + starts, axis=0)
    moved = [k + own for k in between]
    last = range(axis + own, result.rank)
    return ops.transpose(result, [*batch, *moved, *range(shared, indices.rank), *last])
