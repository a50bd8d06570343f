"""Generators of ONNX's ops that read a shape, give the same elements another, or fill one."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...ir import Array, Draw, Tensor
from ...ir.draw import ABSENCE
from ...ir.dtype import DTYPES, FLOAT32, INDICES, INT64
from ._base import OnnxOp, generates, leaves_open, means
from ._types import type_number


def leave_out(draw: Draw) -> None:
    """Make the next operand absent."""
    draw._supply(ABSENCE, None)


def ints_at(draw: Draw, as_operand: bool, name: str, values: Any) -> dict[str, Any]:
    """Integers that later versions take as an operand, and earlier ones as the attribute `name`."""
    if as_operand and values is not None:
        draw.parameter(values)
        return {}
    leave_out(draw)
    return {name: values}


@generates("Size")
def _size(draw: Draw, version: int) -> None:
    draw.operand()


@generates("Shape")
def _shape(draw: Draw, version: int) -> dict[str, Any]:
    rank = draw.operand().ndim
    ends = [name for name in ("start", "end") if version >= 15 and draw.boolean()]
    return {name: draw.axis(rank + 2, negative=True) for name in ends}


@generates("Reshape")
def _reshape(draw: Draw, version: int) -> dict[str, Any]:
    x = draw.operand()
    kept = draw.integer(0, max(x.ndim - 1, 0))
    sizes = [*x.shape[:kept], *draw.factors(math.prod(x.shape[kept:]))]
    literal = version >= 14 and draw.boolean()
    if not literal and any(n == 0 and x.shape[k : k + 1] != (0,) for k, n in enumerate(sizes)):
        sizes = list(x.shape)
    if sizes and x.size and draw.boolean():
        sizes[draw.axis(len(sizes))] = -1
    if not literal:
        sizes = [0 if k < kept and draw.boolean() else n for k, n in enumerate(sizes)]
    draw.parameter(sizes)
    return {"allowzero": 1} if literal else {}


@leaves_open("Reshape")
def _copies_into_empty(op: OnnxOp, x: Array, shape: Array) -> bool:
    """Whether a 0 copies a size that is not 0 from an empty `x`. A computed 0 is taken as it is."""
    pairs = zip(x.shape, shape, strict=False)
    return not op.allowzero and not x.size and any(old and not new for old, new in pairs)


@generates("Flatten")
def _flatten(draw: Draw, version: int) -> dict[str, Any]:
    rank = draw.operand(min_rank=1).ndim
    return {"axis": draw.integer(-rank, rank)}


@means("Flatten")
def _flattened(op: Any, x: Array) -> Array:
    """The reference refuses an empty tensor."""
    return x.reshape(math.prod(x.shape[: op.axis]), math.prod(x.shape[op.axis :]))


@generates("Squeeze")
def _squeeze(draw: Draw, version: int) -> dict[str, Any]:
    shape = [draw.choice([1, None]) for _ in range(draw.integer(0, 4))]
    x = draw.operand(shape=shape)
    axes = [k for k in draw.axes(x.ndim, negative=True) if x.shape[k] == 1]
    return ints_at(draw, version >= 13, "axes", axes or None)


@generates("Unsqueeze")
def _unsqueeze(draw: Draw, version: int) -> dict[str, Any]:
    count = draw.integer(1, 2)
    rank = draw.operand(max_rank=3).ndim + count
    axes = [k - rank * draw.boolean() for k in draw.permutation(rank)[:count]]
    return ints_at(draw, version >= 13, "axes", axes)


@means("Unsqueeze")
def _unsqueezed(op: Any, x: Array, axes: Array | None) -> Array:
    """The axes are those of the result. At version 11 the reference inserts one after another."""
    return np.expand_dims(x, op.axes if axes is None else tuple(axes.flat))


@generates("Transpose")
def _transpose(draw: Draw, version: int) -> dict[str, Any]:
    rank = draw.operand().ndim
    return {"perm": draw.permutation(rank)} if rank and draw.integer(0, 3) < 3 else {}


@generates("DepthToSpace")
def _depth_to_space(draw: Draw, version: int) -> dict[str, Any]:
    block = draw.choice([2, 1, 3])
    draw.operand(FLOAT32, [None, draw.size(1, 2) * block * block, None, None], min_size=1)
    return {"blocksize": block, "mode": draw.choice(["DCR", "CRD"])}


@generates("SpaceToDepth")
def _space_to_depth(draw: Draw, version: int) -> dict[str, Any]:
    block = draw.choice([2, 1, 3])
    sizes = [draw.size(1, 2) * block for _ in range(2)]
    draw.operand(FLOAT32, [None, None, *sizes], min_size=1)
    return {"blocksize": block} | ({"mode": draw.choice(["DCR", "CRD"])} if version >= 28 else {})


@generates("ConstantOfShape")
def _constant_of_shape(draw: Draw, version: int) -> dict[str, Any]:
    draw.parameter(draw.shape())
    value = np.array([draw.integer(0, 3)]).astype(draw.choice(DTYPES))
    return {"value": Tensor(value)} if draw.boolean() else {}


@generates("Expand")
def _expand(draw: Draw, version: int) -> None:
    x = draw.operand(max_rank=4)
    sizes = [draw.size() if n == 1 else draw.choice([n, 1]) for n in (1, *x.shape)]
    draw.parameter(sizes[draw.integer(0, x.ndim) :])


@generates("Tile")
def _tile(draw: Draw, version: int) -> None:
    x = draw.operand(min_rank=1, max_rank=4)
    draw.parameter([draw.choice([1, 2, 3, 0]) for _ in x.shape])


@generates("Range")
def _range(draw: Draw, version: int) -> None:
    dtype = draw.choice([INT64, *INDICES, FLOAT32, np.dtype("f8"), np.dtype("i2")])
    for value in (draw.choice([0, 1, 4, -3]), draw.integer(-2, 7), draw.choice([1, 1, 2, -1, -3])):
        draw.parameter(value, dtype)


@generates("EyeLike")
def _eye_like(draw: Draw, version: int) -> dict[str, Any]:
    dtypes = [FLOAT32, *INDICES]
    draw.operand(dtypes, [None, None])
    dtype = type_number(draw.choice(dtypes)) if draw.boolean() else None
    return {"k": draw.integer(-3, 3), "dtype": dtype}
