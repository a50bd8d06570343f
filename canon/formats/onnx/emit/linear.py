"""Emitters of the matrix product and the composites."""

from __future__ import annotations

import math

import numpy as np

from .... import ops
from ....ir import Op, Value
from ....ir.dtype import FLOAT32, FLOAT64
from ..program import Wire
from .elementwise import lean
from .scope import Scope, emits


@emits(ops.MatMul)
def matmul(s: Scope, op: Op, a: Value, b: Value) -> Wire:
    return s.MatMul(*lean(s, [a, b], keep=2))


@emits(ops.Softmax)
def softmax(s: Scope, op: ops.Softmax, x: Value) -> Wire:
    return s.Softmax(x, axis=op.axis)


@emits(ops.LayerNorm)
def layer_norm(s: Scope, op: ops.LayerNorm, x: Value, scale: Value, bias: Value) -> Wire | Value:
    axes = range(op.axis, x.rank)
    # The instruction's epsilon is a float32, and ONNX Runtime refuses to normalize nothing.
    if x.dtype != FLOAT64 and s.filled(x, axes):
        shift = [] if bias.splat == 0 else [bias]
        return s.LayerNormalization(x, scale, *shift, axis=op.axis - x.rank, epsilon=op.epsilon)
    wide, scale, bias = (ops.cast(v, np.promote_types(x.dtype, FLOAT32)) for v in (x, scale, bias))
    d = wide - ops.ReduceMean(wide, axes=axes)
    deviation = ops.Sqrt(ops.ReduceMean(d * d, axes=axes) + op.epsilon)
    return ops.cast(d / deviation * scale + bias, x.dtype)


@emits(ops.Gelu)
def gelu(s: Scope, op: ops.Gelu, x: Value) -> Wire | Value:
    # The instruction is defined with float32 constants.
    if s.opset >= 20 and x.dtype != FLOAT64:
        return s.Gelu(x, approximate="tanh" if op.form == "tanh" else "none")
    wide = ops.cast(x, np.promote_types(x.dtype, FLOAT32))
    if op.form == "tanh":
        gate = ops.Tanh((wide + wide**3 * 0.044715) * math.sqrt(2 / math.pi)) + 1
    elif x.dtype == FLOAT64:
        gate = ops.Erfc(wide / -math.sqrt(2))
    else:
        gate = ops.Erf(wide / math.sqrt(2)) + 1
    return ops.cast(wide * 0.5 * gate, x.dtype)
