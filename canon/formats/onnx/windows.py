"""Emitters of convolution, pooling and resizing."""

from __future__ import annotations

from typing import Any

from ... import ops
from ...ir import Value
from ...ir.dtype import FLOAT16, FLOAT32, limits
from .emitters import Scope, emits
from .moves import END
from .program import Wire


def _sliding(op: Any) -> dict[str, Any]:
    return {"strides": op.strides, "pads": [pair[end] for end in (0, 1) for pair in op.pads]}


@emits(ops.Conv, ops.ConvTranspose)
def convolution(s: Scope, op: ops.Conv, *operands: Any) -> Wire:
    return s.emit(op.name, *operands, dilations=op.dilations, group=op.groups, **_sliding(op))


@emits(ops.MaxPool)
def max_pool(s: Scope, op: ops.MaxPool, x: Value) -> Wire:
    if x.dtype in (FLOAT32, FLOAT16) or x.dtype.itemsize == 1:
        return s.MaxPool(x, kernel_shape=op.window, **_sliding(op))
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


@emits(ops.Resize)
def resize(s: Scope, op: ops.Resize, x: Value, sizes: Value) -> Wire:
    mode = {"mode": "linear", "coordinate_transformation_mode": op.grid}
    sizes = ops.reshape(sizes, [x.rank - 2])  # ONNX's checker needs their number.
    if s.opset >= 18:
        return s.Resize(x, None, None, sizes, axes=range(2, x.rank), **mode)
    target = ops.vector([*ops.sizes(x)[:2], sizes])
    return s.Resize(x, None, None, target, **mode)
