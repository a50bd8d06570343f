"""Lowers ONNX's ops that read or write at indices, or give indices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from canon import FOLD_LIMIT, CanonError, Never, Value, const, made_by, never, ops
from canon.dialects import onnx
from canon.ops import Size
from canon.ops._cells import MOST_CELLS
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


def _element_rows(x: Value, indices: Value, axis: int) -> Value:
    """A row for each of `indices`: its own place, but for itself along `axis`.

    The export writes the one column again, as int64.
    """
    if not indices.constant:
        raise CanonError("it would need an index for each axis of each element")
    cells, axis = indices.array, ops.positive_axis(axis, indices.rank)
    if cells.size > (MOST_CELLS if cells.dtype == np.int64 else FOLD_LIMIT) and not x.constant:
        raise CanonError("an index for each axis of each element would be a large constant")
    rows = np.moveaxis(np.indices(cells.shape, np.int64), 0, -1)
    rows[..., axis] = cells
    if (cells < 0).any():
        rows[..., axis] += (cells < 0) * x.static_size(axis)
    return const(rows)


def _combine(op: onnx.OnnxOp) -> Any:
    if op.reduction not in (None, "none", "add", "mul", "min", "max"):
        raise CanonError(f"no canonical scatter has the reduction {op.reduction!r}")
    return "replace" if op.reduction in (None, "none") else op.reduction


@lowers(onnx.GatherElements)
def lower_onnx_gather_elements(op: onnx.OnnxOp, x: Value, indices: Value) -> Value:
    """GatherElements = a Gather, for a vector; or a GatherNd, for constant indices."""
    if x.rank == 1:
        return _gather(x, indices, op.axis)
    return ops.GatherNd(x, _element_rows(x, indices, op.axis))


@lowers(onnx.ScatterElements)
def lower_onnx_scatter_elements(
    op: onnx.OnnxOp, x: Value, indices: Value, updates: Value
) -> Value | Never:
    """ScatterElements = a ScatterNd, for constant indices."""
    if x.dtype == np.bool_:
        return never("the export writes casts round a scatter of bool")
    return ops.ScatterNd(x, _element_rows(x, indices, op.axis), updates, combine=_combine(op))


@lowers(onnx.ReverseSequence)
def lower_onnx_reverse_sequence(op: onnx.OnnxOp, x: Value, lengths: Value) -> Value | Never:
    """ReverseSequence(x, lengths) = a GatherNd by time and batch, for constant lengths."""
    if {op.time_axis, op.batch_axis} != {0, 1}:
        raise CanonError("time and batch must be the first two axes")
    count, ends = x.static_size(op.time_axis), lengths.array
    if ends.shape != (x.static_size(op.batch_axis),) or ((ends < 0) | (ends > count)).any():
        raise CanonError("it needs a length for each sequence, and none past its end")
    if count * ends.size > MOST_CELLS:
        return never("an index for each step of each sequence would be a large constant")
    if (ends <= 1).all():
        return x
    steps = np.arange(count)[:, None]
    cells = np.moveaxis(np.where(steps < ends, ends - 1 - steps, steps), 0, op.time_axis)
    return ops.GatherNd(x, _element_rows(x, const(cells, np.int64), op.time_axis))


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
    if indices.constant and indices.array.size <= FOLD_LIMIT:  # They may be int32.
        indices = const(indices.array.astype(np.int64))
    return ops.ScatterNd(x, _rows(x, indices), updates, combine=_combine(op))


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
