"""Lowers TensorFlow's ops on sparse tensors. None of them makes the dense tensor."""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import Value, const, ops, rule
from canon.dialects import tensorflow as tf
from canon.ops import Size

from ...lowering.normalization import widened
from ...lowering.segments import descending, extent, members, put, segments, take
from ...lowering.sizes import iota, listed, single, size_vector, wait_for, window
from ...lowering.windows import pad


def _reduce_segments(op: Any, data: Value, indices: Value, ids: Value, count: Size) -> Value:
    rows = widened(take(data, size_vector(indices)))
    total = segments(rows, ids, count, const(0, rows.dtype), "add")
    if not isinstance(op, tf.SparseSegmentSum | tf.SparseSegmentSumWithNumSegments):
        terms = ops.cast(ops.Max(members(ids, count), 1), rows.dtype)
        terms = ops.reshape(terms, [ops.size(total, 0)] + [1] * (data.rank - 1))
        mean = isinstance(op, tf.SparseSegmentMean | tf.SparseSegmentMeanWithNumSegments)
        total /= terms if mean else ops.Sqrt(terms)
    return ops.cast(total, data.dtype)


@rule(tf.SparseSegmentSum, tf.SparseSegmentMean, tf.SparseSegmentSqrtN)
def lower_sparse_segments(op: Any, data: Value, indices: Value, ids: Value) -> Value:
    """SparseSegmentSum and its kin = Gather, then ScatterNd into as many rows as the ids reach."""
    ids = size_vector(ids)
    return _reduce_segments(op, data, indices, ids, extent(ids))


@rule(
    tf.SparseSegmentSumWithNumSegments,
    tf.SparseSegmentMeanWithNumSegments,
    tf.SparseSegmentSqrtNWithNumSegments,
)
def lower_counted_sparse_segments(
    op: Any, data: Value, indices: Value, ids: Value, num_segments: Value
) -> Value:
    """SparseSegmentSumWithNumSegments and its kin = Gather, then ScatterNd."""
    return _reduce_segments(op, data, indices, size_vector(ids), single(num_segments))


def _strides(shape: Value) -> Value:
    """How many cells a step along each axis passes, as a row."""
    axes = iota(ops.size(shape, 0))
    later = ops.expand_dims(axes, [1]) > ops.expand_dims(axes, [0])
    return ops.ReduceProd(ops.Select(later, ops.expand_dims(shape, [1]), 1), axes=[0])


def _cells(indices: Value, shape: Value) -> Value:
    """The place of each entry in the flattened tensor, as a column."""
    wait_for(indices)
    return ops.with_rank(indices, 2) @ ops.transpose(_strides(shape), [1, 0])


def _column(indices: Value, k: int) -> Value:
    return ops.Gather(ops.cast(ops.with_rank(indices, 2), np.int64), const(k, np.int64), axis=1)


@rule(tf.SparseReshape)
def lower_sparse_reshape(indices: Value, shape: Value, new_shape: Value) -> tuple[Value, Value]:
    """SparseReshape = each entry's place in the flat tensor, split by the new strides."""
    shape, wanted = size_vector(shape), size_vector(new_shape)
    total, given = (ops.ReduceProd(sizes, axes=[0]) for sizes in (shape, ops.Abs(wanted)))
    sizes = ops.Select(wanted < 0, total // ops.Max(given, 1), wanted)
    divisors = ops.Max(sizes, 1)
    return _cells(indices, shape) // _strides(divisors) % ops.expand_dims(divisors, [0]), sizes


@rule(tf.SparseReorder)
def lower_sparse_reorder(indices: Value, values: Value, shape: Value) -> tuple[Value, Value]:
    """SparseReorder = the entries, sorted by their places in the flat tensor."""
    _, order = descending(-ops.squeeze(_cells(indices, size_vector(shape)), [1]))
    return take(ops.with_rank(indices, 2), order), take(ops.with_rank(values, 1), order)


@rule(tf.SparseFillEmptyRows)
def lower_sparse_fill_empty_rows(
    indices: Value, values: Value, shape: Value, default: Value
) -> list[Value]:
    """SparseFillEmptyRows = the entries and one for each empty row, sorted by row."""
    wait_for(indices, values, default)
    indices, values = ops.with_rank(indices, 2), ops.with_rank(values, 1)
    count, rank = ops.sizes(indices)
    empty = ops.Equal(members(_column(indices, 0), window(size_vector(shape), 0, 0, 1)), 0)
    added = ops.NonZero(empty)
    defaults = ops.broadcast(ops.reshape(default, []), [ops.size(added, 0)])
    cells = ops.Concat(indices, pad(added, [(0, rank - 1)], first=1), axis=0)
    _, order = descending(-_column(cells, 0))
    places = put(order, order, iota(ops.size(order, 0)))
    items = take(ops.Concat(values, defaults, axis=0), order)
    return [take(cells, order), items, empty, window(places, 0, 0, count)]


@rule(tf.SparseTensorDenseMatMul)
def lower_sparse_dense_product(
    op: Any, indices: Value, values: Value, shape: Value, b: Value
) -> Value:
    """SparseTensorDenseMatMul = for each entry, its value times a row of b, added into its row."""
    wait_for(indices, values, shape, b)
    outer = int(op.adjoint_a)
    b = ops.transpose(ops.with_rank(b, 2), [1, 0] if op.adjoint_b else [0, 1])
    factors = ops.expand_dims(ops.with_rank(values, 1), [1])
    terms = widened(take(b, _column(indices, 1 - outer))) * widened(factors)
    rows, zero = listed(shape, 2)[outer], const(0, terms.dtype)
    return ops.cast(segments(terms, _column(indices, outer), rows, zero, "add"), b.dtype)
