"""Generators of the ops on sequences. A run holds one as a list, in a scalar of dtype object."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...errors import require
from ...ir import Array, Draw
from ...ir.dtype import DTYPES, INDICES, as_carried
from ._base import OnnxOp, generates, means
from ._types import type_number


def _draw_sequence(draw: Draw) -> list[Array]:
    items: list[Array] = draw.operand(np.dtype(object), ()).item()
    require(isinstance(items, list), "expected a sequence")
    return items


@generates("SequenceEmpty")
def _empty(draw: Draw, version: int) -> dict[str, Any]:
    return {"dtype": type_number(draw.choice(DTYPES))}


@generates("SequenceConstruct")
def _construct(draw: Draw, version: int) -> None:
    count, first = draw.arity(1, 3), draw.operand(max_rank=3)
    free = draw.integer(0, 2 * first.ndim)
    for _ in range(count - 1):
        draw.operand(first.dtype, [None if k == free else n for k, n in enumerate(first.shape)])


@generates("SplitToSequence")
def _split(draw: Draw, version: int) -> dict[str, Any]:
    x = draw.operand(min_rank=1, max_rank=3)
    axis = draw.axis(x.ndim, negative=True)
    keepdims = draw.integer(0, 1)
    if draw.present():
        cuts = sorted(draw.integer(0, x.shape[axis]) for _ in range(draw.integer(0, 2)))
        sizes = np.diff([0, *cuts, x.shape[axis]])
        # With a scalar, ONNX Runtime heeds keepdims, which the standard does not.
        scalar = keepdims and draw.boolean()
        draw.parameter(draw.size(1, 3) if scalar else sizes, draw.choice(INDICES))
    return {"axis": axis, "keepdims": keepdims}


@generates("SequenceInsert")
def _insert(draw: Draw, version: int) -> None:
    items = _draw_sequence(draw)
    if items:
        draw.operand(items[0].dtype, items[0].shape)
    else:
        draw.operand(max_rank=3)
    if draw.present():
        draw.parameter(draw.integer(0, 2 * len(items)) - len(items), draw.choice(INDICES))


@means("SequenceInsert")
def _inserted(op: OnnxOp, sequence: Array, item: Array, position: Array | None) -> Array:
    """The reference takes the position after the last item for the first."""
    items = sequence.item()
    k = len(items) if position is None else position.item()
    require(abs(k) <= len(items), f"there is no position {k} among {len(items)} items")
    return as_carried([*items[:k], item, *items[k:]])


@generates("SequenceAt")
def _at(draw: Draw, version: int) -> None:
    count = max(len(_draw_sequence(draw)), 1)
    draw.parameter(draw.axis(count, negative=True), draw.choice(INDICES))


@generates("SequenceLength")
def _length(draw: Draw, version: int) -> None:
    _draw_sequence(draw)


@generates("ConcatFromSequence")
def _concat(draw: Draw, version: int) -> dict[str, Any]:
    rank = max((item.ndim for item in _draw_sequence(draw)), default=0)
    new_axis = draw.integer(int(not rank), 1)
    return {"axis": draw.axis(rank + new_axis, negative=True), "new_axis": new_axis}
