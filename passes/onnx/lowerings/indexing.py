"""Lowers ONNX's ops that read or write at indices, or give indices."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from canon import CanonError, Never, Value, const, made_by, never, ops
from canon.dialects import onnx
from canon.ops import Size
from canon.symbolic import nonnegative

from ...lowering.sizes import flatten, scalar
from ...support.embeddings import note_embedding
from ...support.queries import HORIZON, MOVES, elements, holds_sizes
from ..guard import lowers


def _from_front(indices: Value, sizes: Sequence[Size]) -> Value:
    """`indices`, none counting from the end. There is one size for all, or one for each column.

    The export knows this Select, and leaves it to ONNX's op.
    """
    if _never_negative(indices):
        return indices
    limits = ops.cast(scalar(sizes[0]) if len(sizes) == 1 else ops.vector(sizes), indices.dtype)
    if indices.constant and limits.constant:
        return const(indices.array + limits.array * (indices.array < 0), indices.dtype)
    return ops.Select(indices < 0, indices + limits, indices)


def _never_negative(indices: Value) -> bool:
    for _ in range(HORIZON):
        if indices.constant:
            return not (indices.array < 0).any()
        if holds_sizes(indices):
            return all(map(nonnegative, elements(indices)))
        if not made_by(indices, ops.Gather, *MOVES):
            break
        indices = indices.operands[0]
    chosen = made_by(indices, ops.TopK) and indices.index == 1
    return chosen or made_by(indices, ops.Iota, ops.NonZero, ops.ArgMax, ops.ArgMin)


def _gather(x: Value, indices: Value, axis: int) -> Value:
    axis = ops.positive_axis(axis, x.rank)
    return ops.Gather(x, _from_front(indices, [ops.size(x, axis)]), axis=axis)


def _rows(x: Value, indices: Value) -> Value:
    """Rows of indices into the leading axes of `x`."""
    return _from_front(indices, [ops.size(x, k) for k in range(indices.static_size(-1))])


@lowers(onnx.Gather)
def lower_onnx_gather(op: onnx.OnnxOp, x: Value, indices: Value) -> Value:
    """Gather(x, indices) = the same, with the size of the axis added to each negative index."""
    if x.constant and not indices.constant:
        note_embedding(x)
    return _gather(x, indices, op.axis)


@lowers(onnx.GatherElements)
def lower_onnx_gather_elements(op: onnx.OnnxOp, x: Value, indices: Value) -> Value | Never:
    """GatherElements = a Gather, for a vector; or a GatherNd that folds, for constants."""
    if x.rank == 1:
        return _gather(x, indices, op.axis)
    if not (x.constant and indices.constant):
        return never("it would need an index for each axis of each element")
    rows = np.moveaxis(np.indices(indices.facts.dims, np.int64), 0, -1)
    rows[..., ops.positive_axis(op.axis, indices.rank)] = indices.array
    return ops.GatherNd(x, _rows(x, const(rows)))


@lowers(onnx.GatherND)
def lower_onnx_gather_nd(op: onnx.OnnxOp, x: Value, indices: Value) -> Value | Never:
    """GatherND = the same, with no negative index; or a Gather, if it indexes one axis."""
    if op.batch_dims:
        return never("it would need an index for each batch axis")
    if indices.static_size(-1) == 1:
        return _gather(x, ops.squeeze(indices, [-1]), 0)
    return ops.GatherNd(x, _rows(x, indices))


@lowers(onnx.ScatterND)
def lower_onnx_scatter_nd(
    op: onnx.OnnxOp, x: Value, indices: Value, updates: Value
) -> Value | Never:
    """ScatterND = the same, with no negative index."""
    if op.reduction not in (None, "none"):
        return never("the export writes several nodes for a scatter that combines")
    return ops.ScatterNd(x, _rows(x, indices), updates)


@lowers(onnx.NonZero)
def lower_onnx_non_zero(x: Value) -> Value | Never:
    """NonZero(x) = the same, transposed."""
    if not x.rank:
        return never("runtimes differ on the shape for a scalar")
    return ops.transpose(ops.NonZero(ops.cast(x, np.bool_)), [1, 0])


@lowers(onnx.Compress)
def lower_onnx_compress(op: onnx.OnnxOp, x: Value, condition: Value) -> Value | Never:
    """Compress(x, condition) = a Gather of the places where a constant condition holds."""
    if op.axis is None and not (x.constant or x.rank == 1):
        return never("it would become a reshape and a gather")
    x, axis = (flatten(x), 0) if op.axis is None else (x, op.axis)
    places = np.flatnonzero(condition.array)
    if places.size and places[-1] >= x.static_size(axis):
        raise CanonError("the condition is longer than the axis")
    return _gather(x, const(places, np.int64), axis)
