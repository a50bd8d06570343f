"""Emitters of convolution, pooling and resizing."""

from __future__ import annotations

from typing import Any

from ... import ops
from ...ir import Value
from .emitters import Scope, emits
from .program import Wire


def _sliding(op: Any) -> dict[str, Any]:
    return {"strides": op.strides, "pads": [pair[end] for end in (0, 1) for pair in op.pads]}


@emits(ops.Conv, ops.ConvTranspose)
def convolution(s: Scope, op: ops.Conv, *operands: Any) -> Wire:
    return s.emit(op.name, *operands, dilations=op.dilations, group=op.groups, **_sliding(op))


@emits(ops.MaxPool)
def max_pool(s: Scope, op: ops.MaxPool, x: Value) -> Wire:
    return s.MaxPool(x, kernel_shape=op.window, **_sliding(op))


@emits(ops.AvgPool)
def average_pool(s: Scope, op: ops.AvgPool, x: Value) -> Wire:
    return s.AveragePool(x, kernel_shape=op.window, **_sliding(op))


@emits(ops.Resize)
def resize(s: Scope, op: ops.Resize, x: Value, sizes: Value) -> Wire:
    target = s.Concat(s.Shape(x, end=2), sizes, axis=0)
    return s.Resize(x, None, None, target, mode="linear", coordinate_transformation_mode=op.grid)
