"""Emitters of the matrix product and the composites."""

from __future__ import annotations

import math

from ... import ops
from ...ir import Op, Value
from .emitters import Scope, emits
from .program import Wire


@emits(ops.MatMul)
def matmul(s: Scope, op: Op, a: Value, b: Value) -> Wire:
    return s.MatMul(a, b)


@emits(ops.Softmax)
def softmax(s: Scope, op: ops.Softmax, x: Value) -> Wire:
    return s.Softmax(x, axis=op.axis)


@emits(ops.LayerNorm)
def layer_norm(s: Scope, op: ops.LayerNorm, x: Value, scale: Value, bias: Value) -> Wire:
    return s.LayerNormalization(x, scale, bias, axis=op.axis, epsilon=op.epsilon)


@emits(ops.Gelu)
def gelu(s: Scope, op: ops.Gelu, x: Value) -> Wire:
    if s.opset >= 20:
        return s.Gelu(x, approximate="tanh" if op.form == "tanh" else "none")
    if op.form == "erf":
        gate = s.Erf(s.Div(x, math.sqrt(2)))
    else:
        gate = s.Tanh(s.Mul(s.Add(x, s.Mul(s.Pow(x, 3), 0.044715)), math.sqrt(2 / math.pi)))
    return s.Mul(s.Mul(x, 0.5), s.Add(gate, 1))
