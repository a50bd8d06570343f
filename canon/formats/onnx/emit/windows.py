"""Emitters of convolution, pooling and resizing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .... import ops
from ....ir import Value
from ....ir.dtype import FLOAT16, FLOAT32, limits
from ....symbolic import Dim, maximum
from ..program import Wire
from .moves import END
from .scope import Scope, emits


def _sliding(op: Any) -> dict[str, Any]:
    return {"strides": op.strides, "pads": [pair[end] for end in (0, 1) for pair in op.pads]}


def _same_padding(op: Any, x: Value, window: Sequence[Dim], fill: float) -> tuple[Value, Any]:
    """The operand and the attributes of `op`, with auto_pad for a Pad that computes just that."""
    plain = x, _sliding(op)
    moved = isinstance(x.op, ops.Transpose) and x.used_once
    pad, perm = (x.operands[0], x.op.attributes["perm"]) if moved else (x, range(x.rank))
    if not isinstance(pad.op, ops.Pad) or not pad.used_once:
        return plain
    source, before, after, value = pad.operands
    if value.splat != fill or not before.facts.elements or not after.facts.elements:
        return plain
    lows, highs = ([side.facts.items[axis] for axis in perm] for side in (before, after))
    if None in lows + highs or lows[:2] + highs[:2] != [0] * 4:
        return plain
    source = ops.transpose(source, perm)
    rows: Any = zip(
        source.shape[2:], x.shape[2:], lows[2:], op.pads, window, op.strides, strict=True
    )
    for size, padded, low, pads, taps, stride in rows:
        if not isinstance(taps, int) or taps < stride:  # Runtimes differ on a negative pad.
            return plain
        wanted = maximum(taps - 1 - (size - 1) % stride, 0) // 2 if taps > 2 else 0
        count = (padded + sum(pads) - taps) // stride
        if low + pads[0] != wanted or count != (size - 1) // stride:
            return plain
    return source, {"strides": op.strides, "auto_pad": "SAME_UPPER"}


@emits(ops.Conv, ops.ConvTranspose)
def convolution(s: Scope, op: Any, x: Value, w: Value, *bias: Wire) -> Wire:
    sliding = _sliding(op)
    if isinstance(op, ops.Conv):
        s.assume_positive(s.root.shape[2:])
        if max(op.dilations) == 1:
            x, sliding = _same_padding(op, x, w.shape[2:], 0)
    return s.emit(op.name, x, w, *bias, dilations=op.dilations, group=op.groups, **sliding)


@emits(ops.MaxPool)
def max_pool(s: Scope, op: ops.MaxPool, x: Value) -> Wire:
    if x.dtype in (FLOAT32, FLOAT16) or x.dtype.itemsize == 1:
        x, sliding = _same_padding(op, x, op.window, limits(x.dtype)[0])
        return s.MaxPool(x, kernel_shape=op.window, **sliding)
    before, after = zip((0, 0), (0, 0), *op.pads, strict=True)
    cells = s.Pad(x, before + after, limits(x.dtype)[0])
    for axis, (size, stride) in enumerate(zip(op.window, op.strides, strict=True), 2):
        ends = [tap + 1 - size or END for tap in range(size)]
        taps = [s.Slice(cells, [tap], [end], [axis], [stride]) for tap, end in enumerate(ends)]
        cells = s.Max(*taps)
    return cells


@emits(ops.AvgPool)
def average_pool(s: Scope, op: ops.AvgPool, x: Value) -> Wire:
    return s.AveragePool(x, kernel_shape=op.window, **_sliding(op))


@emits(ops.Resize, ops.CubicResize)
def resize(s: Scope, op: ops.Resize | ops.CubicResize, x: Value, sizes: Value) -> Wire:
    mode: dict[str, Any] = {"mode": "linear", "coordinate_transformation_mode": op.grid}
    if isinstance(op, ops.CubicResize):
        mode |= {"mode": "cubic", "cubic_coeff_a": op.slope}
    sizes = ops.reshape(sizes, [x.rank - 2])  # ONNX's checker needs their number.
    olds: Any = x.shape[2:]
    news = sizes.ints if sizes.constant else (0,)
    if all(type(size) is int and size > 0 for size in (*olds, *news)):
        scales = [1, 1, *(new / old for old, new in zip(olds, news, strict=True))]
        if np.array(scales, np.float32).tolist() == scales:  # Exact scales need no batch size.
            return s.Resize(x, None, np.array(scales, np.float32), **mode)
    # Not `axes`: ONNX Runtime's optimizer breaks such a Resize when it moves a Transpose past it.
    target = ops.vector([*ops.sizes(x)[:2], sizes])
    return s.Resize(x, None, None, target, **mode)
