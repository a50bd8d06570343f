"""Emitters of the matrix product and the composites."""

from __future__ import annotations

from typing import Any

from .... import ops
from ....ir import Op, Value
from ....ir.dtype import FLOAT64
from ....rewrite import variables
from ..program import Wire
from .elementwise import lean
from .scope import Scope, emits, selects

d, axes, epsilon = variables("d axes epsilon")


@emits(ops.MatMul)
def matmul(s: Scope, op: Op, a: Value, b: Value) -> Wire:
    return s.MatMul(*lean(s, [a, b], keep=2))


@emits(ops.Softmax)
def softmax(s: Scope, op: ops.Softmax, x: Value) -> Wire:
    return along_axis(s, "Softmax", x, op.axis)


def along_axis(s: Scope, kind: str, x: Value, axis: int) -> Wire:
    """Softmax or its kin. Their old versions take all the axes from `axis` on as one."""
    if s.has("Softmax.axis") or all(size == 1 for size in x.shape[axis + 1 :]):
        return s.emit(kind, x, axis=axis)
    last, perm = x.rank - 1, list(range(x.rank))
    perm[axis], perm[last] = last, axis
    return s.Transpose(s.emit(kind, s.Transpose(x, perm=perm), axis=last), perm=perm)


@emits(ops.LayerNorm)
def layer_norm(s: Scope, op: Any, x: Value, scale: Value, bias: Value) -> Wire | Value:
    # The instruction's epsilon is a float32, and ONNX Runtime refuses to normalize nothing.
    fits = x.dtype != FLOAT64 and s.filled(x, range(op.axis, x.rank))
    if s.has("LayerNormalization") and (fits or s.had("LayerNormalization")):
        shift = [] if bias.splat == 0 else [bias]
        return s.LayerNormalization(x, scale, *shift, axis=op.axis - x.rank, epsilon=op.epsilon)
    in_parts = s.had("Sqrt") and not s.had("LayerNormalization", "InstanceNormalization")
    parts: Value = (op._parts if in_parts else op.decompose)(x, scale, bias)
    return parts


@selects(d / ops.Sqrt(ops.ReduceMean(d * d, axes=axes) + epsilon))
def normalize(s: Scope, d: Value, axes: tuple[int, ...], epsilon: Value) -> Wire | None:
    """ONNX Runtime finds a decomposed LayerNorm only if its square is a Pow."""
    whole = s.source
    if whole is None or not isinstance(whole.op, ops.LayerNorm):
        return None
    if whole.results[0].dtype != d.dtype or d.dtype == FLOAT64:  # It would fuse casts wrongly.
        return None
    if not s.filled(d, axes):
        return None
    square = s.Pow(d, 2)
    s.fusable.add(square)
    return s.Div(d, s.Sqrt(s.Add(s.ReduceMean(square, axes, keepdims=True), epsilon)))


@emits(ops.Gelu)
def gelu(s: Scope, op: Any, x: Value) -> Wire | Value:
    if s.has("Gelu") and x.dtype != FLOAT64:  # The instruction is defined with float32 constants.
        return s.Gelu(x, approximate="tanh" if op.form == "tanh" else "none")
    # A file that had the parts had them in this dtype, and gets no casts round them.
    parts: Value = (op._parts if s.had("Erf", "Tanh") and not s.had("Gelu") else op.decompose)(x)
    return parts
