"""Lowers TensorFlow's ops on ragged tensors, through the row and the column of each value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from canon import FLOATS, CanonError, Value, ops, rule
from canon.dialects import tensorflow as tf
from canon.ops import Size

from ...lowering.segments import ids_of, members, positions, splits_of, take
from ...lowering.sizes import (
    flatten,
    iota,
    listed,
    product,
    single,
    size_vector,
    wait_for,
    window,
)
from ...lowering.windows import pad


def _columns(splits: Value, ids: Value) -> Value:
    """The place of each item within its row."""
    return iota(ops.size(ids, 0)) - take(splits, ids)


def _cells(
    splits: Sequence[Value], ids: Sequence[Value | None], total: Size
) -> tuple[list[Value], list[Size]]:
    """For each axis, the index of each of the `total` values, and the size that holds them.

    `ids` has the row of each item, for the axes where that is given.
    """
    sizes: list[Size] = [ops.size(splits[0], 0) - 1]
    cells = [iota(sizes[0])]
    counts = [*(ops.size(level, 0) - 1 for level in splits[1:]), total]
    for level, given, count in zip(splits, ids, counts, strict=True):
        rows = ids_of(level, count) if given is None else given
        columns = _columns(level, rows)
        cells = [*(take(index, rows) for index in cells), columns]
        sizes.append(ops.ReduceMax(pad(columns + 1, [(1, 0)], first=0), axes=[0]))
    return cells, sizes


def _stacked(columns: Sequence[Value]) -> Value:
    return ops.Concat(*(ops.expand_dims(column, [1]) for column in columns), axis=1)


@rule(tf.RaggedGather)
def lower_ragged_gather(op: Any, *operands: Value) -> list[Value]:
    """RaggedGather = along each ragged axis, the items of the chosen rows; then a Gather."""
    wait_for(*operands)
    *levels, values, indices = operands
    if not levels or len(levels) + indices.rank - 1 != op.OUTPUT_RAGGED_RANK:
        raise CanonError(f"OUTPUT_RAGGED_RANK does not fit indices of {indices.facts}")
    sizes, chosen = ops.sizes(indices), size_vector(indices)
    results = [iota(product(sizes[:axis]) + 1) * sizes[axis] for axis in range(1, indices.rank)]
    for level in map(size_vector, levels):
        starts = take(level, chosen)
        results.append(splits_of(take(level, chosen + 1) - starts))
        rows = ids_of(results[-1])
        chosen = take(starts, rows) + _columns(results[-1], rows)
    splits = [ops.cast(level, levels[0].dtype) for level in results[not indices.rank :]]
    return [*splits, take(values, chosen)]


@rule(tf.RaggedRange)
def lower_ragged_range(op: Any, starts: Value, limits: Value, deltas: Value) -> tuple[Value, Value]:
    """RaggedRange = for each value, the start of its row plus its column times the delta."""
    wait_for(starts, limits, deltas)
    dtype, read = starts.dtype, flatten if starts.dtype in FLOATS else size_vector
    starts, limits, deltas = read(starts), read(limits), read(deltas)
    if dtype in FLOATS:
        counts = ops.cast(ops.Ceil((limits - starts) / deltas), np.int64)
    else:
        counts = -((starts - limits) // deltas)
    splits = splits_of(ops.Max(counts, 0))
    rows = ids_of(splits)
    start, delta = (take(ops.broadcast(x, ops.sizes(counts)), rows) for x in (starts, deltas))
    values = start + ops.cast(_columns(splits, rows), start.dtype) * delta
    return ops.cast(splits, op.Tsplits), ops.cast(values, dtype)


@rule(tf.RaggedTensorToSparse)
def lower_ragged_to_sparse(*operands: Value) -> list[Value]:
    """RaggedTensorToSparse = the index of each value, where a dense axis has rows of one length."""
    *levels, values = operands
    count, *inner = ops.sizes(values)
    cells, sizes = _cells([*map(size_vector, levels)], [None] * len(levels), count)
    for size in inner:
        count *= size
        items, length = iota(count), ops.maximum(size, 1)
        cells = [*(take(index, items // length) for index in cells), items % length]
    return [_stacked(cells), flatten(values), ops.vector([*sizes, *inner])]


@rule(tf.RaggedTensorToTensor)
def lower_ragged_to_tensor(
    op: Any, shape: Value, values: Value, default: Value, *partitions: Value
) -> Value:
    """RaggedTensorToTensor = the values that fit, scattered into the broadcast default."""
    wait_for(shape, default)
    total, *inner = ops.sizes(values)
    cells, sizes = _cells(*_partitioned(op.row_partition_types, partitions), total)
    rows = _stacked(cells)
    if shape.rank:
        wanted = listed(shape, len(sizes) + len(inner))
        sizes = [ops.select(n < 0, needed, n) for n, needed in zip(wanted, sizes, strict=False)]
        fits = ops.ReduceMin(rows < ops.expand_dims(ops.vector(sizes), [0]), axes=[1])
        inside = positions(flatten(fits))
        rows, values = take(rows, inside), take(values, inside)
    return ops.ScatterNd(ops.broadcast(default, [*sizes, *inner]), rows, values)


def _partitioned(
    kinds: Sequence[str], partitions: Sequence[Value]
) -> tuple[list[Value], list[Value | None]]:
    """The splits of each ragged axis, and the row of each item where that is what is given."""
    if len(kinds) != len(partitions) or "FIRST_DIM_SIZE" in kinds[1:]:
        raise CanonError("each partition needs a type, and only the first can be a size")
    splits, ids = list[Value](), list[Value | None]()
    count: Size | None = None
    for kind, partition in zip(kinds, partitions, strict=True):
        if kind == "FIRST_DIM_SIZE":
            count = single(partition)
        elif kind == "ROW_SPLITS":
            splits.append(size_vector(partition))
            ids.append(None)
            count = window(splits[-1], 0, ops.size(splits[-1], 0) - 1, 1)
        elif count is None:
            raise CanonError("row ids need the number of rows before them")
        else:
            rows = size_vector(partition)
            splits.append(splits_of(members(rows, count)))
            ids.append(rows)
            count = ops.size(rows, 0)
    if not splits:
        raise CanonError("there is no ragged axis")
    return splits, ids
