"""Rows that are grouped by an id each, or by where each group starts; and their order."""

from __future__ import annotations

import numpy as np

from canon import Value, const, ops
from canon.ops import Size

from .sizes import flatten, scalar, window
from .windows import pad


def segments(rows: Value, ids: Value, count: Size, initial: Value, combine: str) -> Value:
    """`count` rows of `initial`, with each of `rows` combined into the one that its id names."""
    start = ops.broadcast(initial, [count, *ops.sizes(rows)[1:]])
    return ops.ScatterNd(start, ops.expand_dims(ids, [1]), rows, combine=combine)


def extent(ids: Value) -> Value:
    """How many rows the vector `ids` reaches."""
    return ops.Max(ops.ReduceMax(ids, axes=[0]), -1) + 1


def members(ids: Value, count: Size) -> Value:
    """How often each id below `count` occurs."""
    ones = ops.broadcast(const(1, np.int64), ops.sizes(ids))
    return segments(ones, ids, count, scalar(0), "add")


def splits_of(lengths: Value) -> Value:
    """Where each group starts, and the last ends: [2, 0, 1] gives [0, 2, 2, 3]."""
    return ops.CumSum(pad(lengths, [(1, 0)], first=0), axis=0)


def ids_of(splits: Value, total: Size | None = None) -> Value:
    """The group of each of the `total` rows: [0, 2, 2, 3] gives [0, 0, 2]."""
    total = window(splits, 0, ops.size(splits, 0) - 1, 1) if total is None else total
    return ops.CumSum(window(members(splits, total + 1), 0, 0, total), axis=0) - 1


def positions(flags: Value) -> Value:
    """The indices at which the vector `flags` is true."""
    return flatten(ops.NonZero(flags))


def descending(keys: Value) -> tuple[Value, Value]:
    """The vector `keys` from the largest down, and where each was. Equal ones keep their order."""
    ordered, places = ops.TopK(keys, ops.vector(ops.sizes(keys)))
    return ordered, places


def take(x: Value, indices: Value) -> Value:
    return ops.Gather(x, indices, axis=0)


def put(x: Value, indices: Value, rows: Value) -> Value:
    """`x` with `rows` at the distinct `indices`."""
    return ops.ScatterNd(x, ops.expand_dims(indices, [1]), rows)
