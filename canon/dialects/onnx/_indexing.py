"""Generators of ONNX's ops that read or write at indices, or give indices."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...ir import Array, Draw
from ...ir.dtype import BOOL, DTYPES, FLOAT32, INDICES, INT64
from ._base import generates, means


@generates("Gather")
def _gather(draw: Draw, version: int) -> dict[str, Any]:
    x = draw.operand(min_rank=1, max_rank=4, min_size=1)
    axis = draw.axis(x.ndim, negative=True)
    draw.operand(INDICES, max_rank=2, within=(-x.shape[axis], x.shape[axis] - 1))
    return {"axis": axis}


@means("Gather")
def _gathered(op: Any, x: Array, indices: Array) -> Array:
    """The reference gives the wrong shape where there are no indices."""
    return np.asarray(np.take(x, indices, op.axis), x.dtype)


@generates("GatherElements")
def _gather_elements(draw: Draw, version: int) -> dict[str, Any]:
    x = draw.operand(min_rank=1, max_rank=3, min_size=1)
    axis = draw.axis(x.ndim, negative=True)
    shape: list[int | None] = [draw.size(1, size) for size in x.shape]
    shape[axis] = None
    draw.operand(INDICES, shape, within=(-x.shape[axis], x.shape[axis] - 1))
    return {"axis": axis}


@means("GatherElements")
def _gathered_elements(op: Any, x: Array, indices: Array) -> Array:
    """The reference refuses indices that are smaller than x along another axis."""
    kept = [slice(size) for size in indices.shape]
    kept[op.axis] = slice(None)
    return np.take_along_axis(x[tuple(kept)], indices, op.axis)


def _rows(draw: Draw, sizes: tuple[int, ...], count: int) -> list[list[int]]:
    return [[draw.axis(size, negative=True) for size in sizes] for _ in range(count)]


@generates("GatherND")
def _gather_nd(draw: Draw, version: int) -> dict[str, Any]:
    x = draw.operand(min_rank=1, max_rank=4, min_size=1)
    shared = int(version >= 12 and x.ndim > 1 and draw.integer(0, 3) == 3)
    depth, leading = draw.integer(1, x.ndim - shared), x.shape[:shared] + draw.shape(0, 2, 1)
    rows = _rows(draw, x.shape[shared : shared + depth], math.prod(leading))
    draw.parameter(np.reshape(rows, (*leading, depth)))
    return {"batch_dims": shared} if shared else {}


_COMBINE = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def _scattered_into(draw: Draw, version: int) -> tuple[Array, dict[str, Any]]:
    """The first operand of a scatter, and its reduction if it has one."""
    names = list(_COMBINE)[: 4 if version >= 18 else 2]
    attributes = {"reduction": draw.choice(names)} if version >= 16 and draw.boolean() else {}
    dtypes = (FLOAT32, INT64) if attributes else DTYPES
    return draw.operand(dtypes, min_rank=1, max_rank=4, min_size=1), attributes


@generates("ScatterND")
def _scatter_nd(draw: Draw, version: int) -> dict[str, Any]:
    x, attributes = _scattered_into(draw, version)
    sizes = x.shape[: draw.integer(1, x.ndim)]
    rows = _rows(draw, sizes, draw.size(1))
    if not attributes:
        rows = list({tuple(np.mod(row, sizes)): row for row in rows}.values())
    draw.parameter(rows)
    draw.operand(x.dtype, (len(rows), *x.shape[len(sizes) :]))
    return attributes


@generates("ScatterElements")
def _scatter_elements(draw: Draw, version: int) -> dict[str, Any]:
    x, attributes = _scattered_into(draw, version)
    axis, shape = draw.axis(x.ndim, negative=True), [draw.size(1, size) for size in x.shape]
    size = x.shape[axis]
    # With no reduction no index may repeat, so each line along the axis is a rotation.
    drawn = [1 if k == axis % x.ndim and not attributes else n for k, n in enumerate(shape)]
    cells = np.reshape(_rows(draw, (size,), math.prod(drawn)), drawn)
    if not attributes:
        cells = (cells + np.indices(shape)[axis]) % size - size * (cells < 0)
    draw.parameter(cells, draw.choice(INDICES))
    draw.operand(x.dtype, shape)
    return attributes | {"axis": axis}


@means("ScatterElements")
def _scattered_elements(op: Any, x: Array, indices: Array, updates: Array) -> Any:
    """The reference takes few ranks, and whether it keeps NaN depends on the order."""
    if op.reduction not in (None, "none", *_COMBINE):
        return NotImplemented
    result, where = x.copy(), list(np.indices(indices.shape))
    where[op.axis] = indices
    if op.reduction in _COMBINE:
        _COMBINE[op.reduction].at(result, tuple(where), updates)
    else:
        result[tuple(where)] = updates
    return result


@generates("ReverseSequence")
def _reverse_sequence(draw: Draw, version: int) -> dict[str, Any]:
    x, time = draw.operand(min_rank=2, max_rank=4, min_size=1), draw.integer(0, 1)
    draw.parameter([draw.integer(0, x.shape[time]) for _ in range(x.shape[1 - time])])
    return {"time_axis": time, "batch_axis": 1 - time}


@generates("NonZero")
def _non_zero(draw: Draw, version: int) -> None:
    draw.operand(min_rank=1)


@generates("Compress")
def _compress(draw: Draw, version: int) -> dict[str, Any]:
    x = draw.operand(min_rank=1, max_rank=3)
    axis = draw.axis(x.ndim, negative=True) if draw.integer(0, 2) < 2 else None
    draw.operand(BOOL, [draw.integer(0, x.size if axis is None else x.shape[axis])])
    return {"axis": axis}
