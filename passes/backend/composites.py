"""Softmax, LayerNorm and Gelu in their parts."""

from __future__ import annotations

import math

import numpy as np

from canon import Value, ops, rule


def _widened(x: Value) -> Value:
    """`x` in float32 at least, as the composites compute."""
    return ops.cast(x, np.promote_types(x.dtype, np.float32))


@rule(ops.Softmax, approximate=True)
def decompose_softmax(op: ops.Softmax, x: Value) -> Value:
    """softmax(x) = e / sum(e), where e = exp(x - max(x))."""
    wide = _widened(x)
    e = ops.Exp(wide - ops.ReduceMax(wide, axes=[op.axis]))
    return ops.cast(e / ops.ReduceSum(e, axes=[op.axis]), x.dtype)


@rule(ops.LayerNorm, approximate=True)
def decompose_layer_norm(op: ops.LayerNorm, x: Value, scale: Value, bias: Value) -> Value:
    """layer_norm(x) = d / sqrt(mean(d * d) + epsilon) * scale + bias, where d = x - mean(x)."""
    axes = range(op.axis, x.rank)
    wide, scale, bias = ops.align_ranks(*map(_widened, (x, scale, bias)))
    d = wide - ops.ReduceMean(wide, axes=axes)
    deviation = ops.Sqrt(ops.ReduceMean(d * d, axes=axes) + op.epsilon)
    return ops.cast(d / deviation * scale + bias, x.dtype)


@rule(ops.Gelu, approximate=True)
def decompose_gelu(op: ops.Gelu, x: Value) -> Value:
    """gelu(x) = x / 2 * erfc(-x / sqrt(2)), or x / 2 * (1 + tanh(k * (x + 0.044715 * x³)))."""
    wide = _widened(x)
    if op.form == "erf":
        gate = ops.Erfc(wide * -math.sqrt(0.5))
    else:
        gate = ops.Tanh((wide + wide * wide * wide * 0.044715) * math.sqrt(2 / math.pi)) + 1
    return ops.cast(wide * 0.5 * gate, x.dtype)
