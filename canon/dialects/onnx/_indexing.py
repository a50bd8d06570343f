"""Generators of ONNX's ops that read or write at indices, or give indices."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...ir import Array, Draw
from ...ir.dtype import BOOL, INDICES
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


@generates("ScatterND")
def _scatter_nd(draw: Draw, version: int) -> None:
    x = draw.operand(min_rank=1, max_rank=4, min_size=1)
    sizes = x.shape[: draw.integer(1, x.ndim)]
    distinct = {tuple(np.mod(row, sizes)): row for row in _rows(draw, sizes, draw.size(1))}
    draw.parameter(list(distinct.values()))
    draw.operand(x.dtype, (len(distinct), *x.shape[len(sizes) :]))


@generates("NonZero")
def _non_zero(draw: Draw, version: int) -> None:
    draw.operand(min_rank=1)


@generates("Compress")
def _compress(draw: Draw, version: int) -> dict[str, Any]:
    x = draw.operand(min_rank=1, max_rank=3)
    axis = draw.axis(x.ndim, negative=True) if draw.integer(0, 2) < 2 else None
    draw.operand(BOOL, [draw.integer(0, x.size if axis is None else x.shape[axis])])
    return {"axis": axis}
