"""Lowers TensorFlow's ops that read at indices, or give indices."""

from __future__ import annotations

import numpy as np

from canon import CanonError, Node, Value, const, ops, rule
from canon.dialects import tensorflow as tf
from canon.ops import Size

from ..lowering.axes import FedAxis, constant_axis
from ..lowering.gathers import as_indices, gather_in_batches
from ..lowering.sizes import iota, single


@rule(tf.Gather)
def lower_gather(params: Value, indices: Value) -> Value:
    """Gather(params, indices) = the same along axis 0."""
    return ops.Gather(params, as_indices(indices), axis=ops.positive_axis(0, params.rank))


@rule(tf.GatherV2)
def lower_gather_v2(op: tf.GatherV2, params: Value, indices: Value, axis: Value) -> Value:
    """GatherV2 = Gather; with batch axes, from those axes and the gathered one merged."""
    shared = op.batch_dims + indices.rank if op.batch_dims < 0 else op.batch_dims
    if axis.constant:
        return gather_in_batches(params, indices, constant_axis(axis, params.rank), shared)
    fed = FedAxis(axis, params.rank)
    result = gather_in_batches(fed.isolate(params, shared), indices, shared + 1, shared)
    return ops.Reshape(result, fed.replaced(params, ops.sizes(indices)[shared:]))


def with_spare_slices(x: Value, rows: Value) -> tuple[Value, Value]:
    """`x` with zeros added on each axis that `rows` address, and bad indices sent there."""
    depth = rows.static_size(-1)
    after = ops.vector([1] * depth + [0] * (x.rank - depth))
    padded = ops.Pad(x, ops.vector([0] * x.rank), after, const(0, x.dtype))
    rows, limits = ops.align_ranks(rows, ops.vector(ops.sizes(x)[:depth]))
    return padded, ops.Select(rows < 0, limits, ops.Min(rows, limits))


@rule(tf.GatherNd)
def lower_gather_nd(op: tf.GatherNd, params: Value, indices: Value) -> Value:
    """GatherNd = the same, on int64 rows. Rows of no indices each take all of `params`."""
    rows, sizes = ops.cast(indices, np.int64), ops.sizes(params)
    if indices.static_size(-1) == 0:
        return ops.broadcast(params, ops.sizes(indices)[:-1] + sizes)
    if op.bad_indices_policy == "IGNORE":
        params, rows = with_spare_slices(params, rows)
    return ops.GatherNd(params, rows)


@rule(tf.OneHot)
def lower_one_hot(
    op: tf.OneHot, indices: Value, depth: Value, on_value: Value, off_value: Value
) -> Value:
    """OneHot = Select(indices == Iota(depth), on_value, off_value)."""
    rank = indices.rank + 1
    axis = ops.positive_axis(op.axis, rank)
    classes = ops.expand_dims(iota(single(depth)), [k for k in range(rank) if k != axis])
    hot = ops.Equal(ops.expand_dims(ops.cast(indices, np.int64), [axis]), classes)
    return ops.Select(hot, ops.reshape(on_value, []), ops.reshape(off_value, []))


@rule(tf.Where)
def lower_where(x: Value) -> Value:
    """Where(x) = NonZero(x as bool). The index of a scalar is a row of no elements."""
    mask = ops.cast(x, np.bool_)
    if x.rank:
        return ops.NonZero(mask)
    return ops.slice_axis(ops.NonZero(ops.reshape(mask, [1])), 1, 0, 0)


def _top(x: Value, k: Size, index_type: object) -> tuple[Value, Value]:
    if not x.rank:
        raise CanonError("it needs an axis")
    values, indices = Node(ops.TopK(), [x, ops.vector([k])]).results
    return values, ops.cast(indices, index_type)


@rule(tf.TopK)
def lower_top_k(op: tf.TopK, x: Value) -> tuple[Value, Value]:
    """TopK(x) = the same, with k as an operand."""
    return _top(x, op.k, np.int32)


@rule(tf.TopKV2)
def lower_top_k_v2(op: tf.TopKV2, x: Value, k: Value) -> tuple[Value, Value]:
    """TopKV2(x, k) = TopK(x, k), which always sorts."""
    return _top(x, single(k), op.index_type)
