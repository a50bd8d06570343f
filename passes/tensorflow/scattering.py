"""Lowers TensorFlow's ops that write at indices: scatters, segment reductions and counts."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from canon import FLOATS, CanonError, Op, Value, const, ops, rule
from canon.dialects import tensorflow as tf
from canon.ops import Size

from ..lowering.segments import extent, members, segments
from ..lowering.sizes import (
    element_count,
    flatten,
    iota,
    listed,
    product,
    scalar,
    single,
    size_vector,
)
from .indexing import with_spare_slices

_COMBINE: dict[type, str] = {
    **dict.fromkeys([tf.TensorScatterUpdate], "replace"),
    **dict.fromkeys([tf.ScatterNd, tf.TensorScatterAdd, tf.TensorScatterSub], "add"),
    **dict.fromkeys([tf.UnsortedSegmentSum, tf.SegmentSum, tf.SegmentMean], "add"),
    **dict.fromkeys([tf.UnsortedSegmentProd, tf.SegmentProd], "mul"),
    **dict.fromkeys([tf.TensorScatterMax, tf.UnsortedSegmentMax, tf.SegmentMax], "max"),
    **dict.fromkeys([tf.TensorScatterMin, tf.UnsortedSegmentMin, tf.SegmentMin], "min"),
}


def _neutral(combine: str, dtype: Any, *, finite: bool = False) -> Value:
    """The scalar that changes nothing under `combine`."""
    if dtype in FLOATS:  # np.finfo would refuse bfloat16.
        ends = np.array([-np.inf, np.inf], dtype)
        low, high = np.nextafter(ends, np.zeros_like(ends)) if finite else ends
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return const({"add": 0, "mul": 1, "max": low, "min": high}[combine], dtype)


def _scatter(op: tf.ScatterNd, x: Value, indices: Value, updates: Value) -> Value:
    rows, sizes = ops.cast(indices, np.int64), ops.sizes(x)
    *leading, depth = ops.sizes(rows) or [0]
    if not isinstance(depth, int):  # The ranks tell it too.
        depth = len(leading) + x.rank - updates.rank
        rows = ops.reshape(rows, [*leading, depth])
    updates = ops.with_rank(updates, len(leading) + x.rank - depth)
    if op.bad_indices_policy != "IGNORE":
        return ops.ScatterNd(x, rows, updates, combine=_COMBINE[type(op)])
    x = ops.ScatterNd(*with_spare_slices(x, rows), updates, combine=_COMBINE[type(op)])
    for axis in range(depth):
        x = ops.slice_axis(x, axis, 0, sizes[axis])
    return x


@rule(tf.ScatterNd)
def lower_scatter_nd(op: tf.ScatterNd, indices: Value, updates: Value, shape: Value) -> Value:
    """ScatterNd = the updates added into zeros. Bools are counted, and any count is true."""
    if shape.facts.static:
        rank = math.prod(shape.facts.dims)
    else:
        rank = indices.static_size(-1) + updates.rank - indices.rank + 1
    numbers = ops.cast(updates, np.int32) if updates.dtype == np.bool_ else updates
    zeros = ops.broadcast(const(0, numbers.dtype), listed(shape, rank))
    return ops.cast(_scatter(op, zeros, indices, numbers), updates.dtype)


@rule(
    tf.TensorScatterUpdate, tf.TensorScatterAdd, tf.TensorScatterSub, tf.TensorScatterMax,
    tf.TensorScatterMin,
)  # fmt: skip
def lower_tensor_scatter(op: tf.ScatterNd, tensor: Value, indices: Value, updates: Value) -> Value:
    """TensorScatterAdd and its kin = ScatterNd. To Max and Min, an update of NaN is none."""
    combine, kind = _COMBINE[type(op)], updates.dtype.kind
    if isinstance(op, tf.TensorScatterSub):
        updates = 0 - updates if kind == "u" else -updates
    elif combine in ("max", "min") and updates.dtype in FLOATS:
        updates = ops.Select(ops.Equal(updates, updates), updates, _neutral(combine, updates.dtype))
    return _scatter(op, tensor, indices, updates)


def _rows(data: Value, ids: Value) -> Value:
    """`data` with the leading axes that `ids` has made into one."""
    if data.rank < ids.rank:
        raise CanonError(f"{data.facts} does not start with the shape of {ids.facts}")
    return ops.reshape(data, [element_count(ids), *ops.sizes(data)[ids.rank :]])


@rule(tf.UnsortedSegmentSum, tf.UnsortedSegmentProd, tf.UnsortedSegmentMax, tf.UnsortedSegmentMin)
def lower_unsorted_segments(op: Op, data: Value, segment_ids: Value, num_segments: Value) -> Value:
    """UnsortedSegmentSum and its kin = ScatterNd, with a spare segment for the negative ids."""
    combine, count = _COMBINE[type(op)], single(num_segments)
    rows, ids = _rows(data, segment_ids), size_vector(segment_ids)
    initial = _neutral(combine, data.dtype, finite=True)
    if segment_ids.constant and (segment_ids.array >= 0).all():
        return segments(rows, ids, count, initial, combine)
    ids = ops.Select(ids < 0, scalar(count), ids)
    return ops.slice_axis(segments(rows, ids, count + 1, initial, combine), 0, 0, count)


def _ones(dtype: Any, count: Size) -> Value:
    return ops.broadcast(const(1, dtype), [count])


@rule(tf.SegmentSum, tf.SegmentProd, tf.SegmentMean, tf.SegmentMax, tf.SegmentMin)
def lower_sorted_segments(op: Op, data: Value, segment_ids: Value) -> Value:
    """SegmentSum and its kin = ScatterNd, into as many segments as the ids reach."""
    combine, ids = _COMBINE[type(op)], size_vector(segment_ids)
    count = extent(ids)
    result = segments(data, ids, count, _neutral(combine, data.dtype), combine)
    if isinstance(op, tf.SegmentSum | tf.SegmentProd):
        return result
    terms = ops.reshape(members(ids, count), [ops.size(result, 0)] + [1] * (data.rank - 1))
    if isinstance(op, tf.SegmentMean):
        return result / ops.cast(ops.Max(terms, 1), data.dtype)
    return ops.Select(terms > 0, result, 0)


def _count(values: Value, size: Size, weights: Value, combine: str) -> Value:
    """The weights of each row of `values`, gathered by value. Each weight left out is 1."""
    (rows, length), weights = ops.sizes(values), flatten(weights)
    missing = product([rows, length]) - ops.size(weights, 0)
    weights = ops.Concat(weights, _ones(weights.dtype, missing), axis=0)
    width = size + 1  # The spare bin takes the values that are too large.
    bins = ops.Min(values, scalar(size)) + ops.expand_dims(iota(rows) * width, [1])
    zero = const(0, weights.dtype)
    totals = segments(weights, flatten(bins), product([rows, width]), zero, combine)
    return ops.slice_axis(ops.reshape(totals, [rows, width]), 1, 0, size)


@rule(tf.Bincount)
def lower_bincount(arr: Value, size: Value, weights: Value) -> Value:
    """Bincount = the weights, or ones, scattered into the bins."""
    values = ops.expand_dims(size_vector(arr), [0])
    return ops.squeeze(_count(values, single(size), weights, "add"), [0])


@rule(tf.DenseBincount)
def lower_dense_bincount(op: tf.DenseBincount, x: Value, size: Value, weights: Value) -> Value:
    """DenseBincount = the weights, or ones, scattered into the bins of each row."""
    *batch, length = ops.sizes(x) or [1]
    values, bins = ops.reshape(ops.cast(x, np.int64), [product(batch), length]), single(size)
    weights = const([], weights.dtype) if op.binary_output else weights
    totals = _count(values, bins, weights, "max" if op.binary_output else "add")
    return ops.reshape(totals, [*batch, bins])


@rule(tf.DynamicPartition)
def lower_dynamic_partition(op: tf.DynamicPartition, data: Value, partitions: Value) -> list[Value]:
    """DynamicPartition = for each result, a Gather of the slices that name it."""
    rows, names = _rows(data, partitions), flatten(partitions)
    chosen = [ops.NonZero(ops.Equal(names, k)) for k in range(op.num_partitions)]
    return [ops.GatherNd(rows, places) for places in chosen]


@rule(tf.DynamicStitch)
def lower_dynamic_stitch(*operands: Value) -> Value:
    """DynamicStitch = a Gather of the last slice that names each index, or of zeros."""
    indices, data = operands[: len(operands) // 2], operands[len(operands) // 2 :]
    if not indices or len(indices) != len(data):
        raise CanonError("it needs as many tensors of indices as of data")
    rows = ops.Concat(*map(_rows, data, indices), axis=0)
    ids = ops.vector(map(size_vector, indices))
    # Rows count from 1, so that 0, for an index that none names, takes the row of zeros.
    last = segments(iota(ops.size(ids, 0)) + 1, ids, extent(ids), scalar(0), "max")
    zeros = ops.broadcast(const(0, rows.dtype), [1, *ops.sizes(rows)[1:]])
    return ops.Gather(ops.Concat(zeros, rows, axis=0), last, axis=0)


@rule(tf.SparseToDense)
def lower_sparse_to_dense(indices: Value, shape: Value, values: Value, default: Value) -> Value:
    """SparseToDense = the values scattered into the broadcast default."""
    dense = ops.Broadcast(ops.reshape(default, []), size_vector(shape))
    count = ops.size(indices, 0) if indices.rank else 1
    rows = ops.reshape(ops.cast(indices, np.int64), [count, dense.rank])
    return ops.ScatterNd(dense, rows, ops.broadcast(values, [count]))
