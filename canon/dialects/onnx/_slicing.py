"""Generators of ONNX's ops that cut tensors apart, join them, pad them and mask them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ir import Array, Draw
from ...ir.dtype import INDICES
from ._base import generates, means
from ._shapes import ints_at, leave_out


@generates("Slice")
def _slice(draw: Draw, version: int) -> None:
    x, dtype = draw.operand(min_rank=1), draw.choice(INDICES)
    named, stepped, limits = draw.boolean(), draw.boolean(), np.iinfo(dtype)
    axes = draw.axes(x.ndim, negative=True) or (0,)
    axes = axes if named else tuple(range(len(axes)))

    def bound(axis: int) -> int:
        inside = draw.axis(x.shape[axis] + 2, negative=True)
        return draw.choice([inside] * 4 + [limits.max, limits.min])

    rows = [(bound(k), bound(k), draw.choice([1, 2, 3]) if stepped else 1) for k in axes]
    if stepped and draw.integer(0, 2) == 2:
        starts = [draw.choice([-1, x.shape[k], 0]) for k in axes]
        rows = [(start, draw.choice([limits.min, -limits.max, -3]), -1) for start in starts]
    elif stepped and draw.boolean():
        rows = [(start, end, draw.choice([-step, -step, step])) for start, end, step in rows]
    starts, ends, steps = map(list, zip(*rows, strict=True))
    for given, values in [(True, starts), (True, ends), (named, axes), (stepped, steps)]:
        if given:
            draw.parameter(values, dtype)
        else:
            leave_out(draw)


@generates("Split")
def _split(draw: Draw, version: int) -> dict[str, Any]:
    x = draw.operand(min_rank=1)
    axis, count = draw.axis(x.ndim, negative=True), draw.choice([2, 3, 1])
    size, attributes = x.shape[axis], {"axis": axis, "results": count}
    fits = size > -(-size // count) * (count - 1) if version >= 18 else size % count == 0
    if fits and draw.boolean():
        leave_out(draw)
        return attributes | ({"num_outputs": count} if version >= 18 else {})
    cuts = sorted(draw.integer(0, size) for _ in range(count - 1))
    return attributes | ints_at(draw, version >= 13, "split", np.diff([0, *cuts, size]).tolist())


@generates("Concat")
def _concat(draw: Draw, version: int) -> dict[str, Any]:
    count, first = draw.arity(1, 3), draw.operand(min_rank=1)
    axis = draw.axis(first.ndim, negative=True)
    shape: list[int | None] = list(first.shape)
    shape[axis] = None
    for _ in range(count - 1):
        draw.operand(first.dtype, shape)
    return {"axis": axis}


@generates("Pad")
def _pad(draw: Draw, version: int) -> dict[str, Any]:
    mode = draw.choice(["constant", "constant", "reflect", "edge"] + ["wrap"] * (version >= 19))
    x = draw.operand(min_rank=1, max_rank=4, min_size=int(mode != "constant"))
    named = version >= 18 and draw.boolean()
    axes = (draw.axes(x.ndim, negative=True) or (0,)) if named else range(x.ndim)
    low, high = (
        draw.choice([(0, 2), (0, 2), (-1, 0), (-1, 1)])
        if mode == "constant"
        else (-draw.integer(0, 1), 2)
    )

    def width(size: int) -> int:
        return draw.integer(
            low if size > 2 else 0,
            min(high, size - 1 + low * (size > 2)) if mode != "constant" else high,
        )

    draw.parameter([width(x.shape[k]) for _ in range(2) for k in axes])
    if draw.present():
        draw.operand(x.dtype, ())
    if named:
        draw.parameter(axes)
    else:
        leave_out(draw)
    return {"mode": mode}


@means("Pad")
def _padded(op: Any, x: Array, pads: Array, fill: Array | None, axes: Array | None) -> Array:
    """The reference cannot crop, which a negative pad does."""
    margins = np.zeros((x.ndim, 2), np.int64)
    margins[slice(None) if axes is None else axes] = pads.reshape(2, -1).T
    crops = zip(np.maximum(-margins, 0), x.shape, strict=True)
    x = x[tuple(slice(before, size - after) for (before, after), size in crops)]
    if not (margins > 0).any():
        return x
    if op.mode != "constant":
        return np.asarray(np.pad(x, np.maximum(margins, 0), op.mode))
    before, after = np.maximum(margins, 0).T
    blank = "" if x.dtype == object else 0
    result = np.full(before + x.shape + after, blank if fill is None else fill.reshape(()), x.dtype)
    result[tuple(map(slice, before, before + x.shape))] = x
    return result


@generates("CenterCropPad")
def _center_crop_pad(draw: Draw, version: int) -> dict[str, Any]:
    x = draw.operand(min_rank=1, max_rank=4, min_size=1)
    axes = (draw.axes(x.ndim, negative=True) or (0,)) if draw.boolean() else None
    draw.parameter([draw.size(1, 6) for _ in axes or x.shape])
    return {"axes": axes}


@generates("Trilu")
def _trilu(draw: Draw, version: int) -> dict[str, Any]:
    draw.operand(min_rank=2, max_rank=4)
    if draw.present():
        draw.parameter(draw.integer(-3, 3))
    return {"upper": draw.integer(0, 1)}
