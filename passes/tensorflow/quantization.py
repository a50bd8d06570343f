"""Lowers TensorFlow's fake quantization, in the order of its float32 arithmetic."""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import CanonError, Value, const, one_of, ops, rule, variables
from canon.dialects import tensorflow as tf

x, low, high = variables("x low high")


@rule(tf.FakeQuantWithMinMaxArgs)
def lower_fake_quant_args(op: Any, x: Value) -> Value:
    """FakeQuant(x) = x, clipped and rounded to a grid that holds 0."""
    return _quantize(op, x, const(op.min, np.float32), const(op.max, np.float32))


@rule(one_of(tf.FakeQuantWithMinMaxVars, tf.FakeQuantWithMinMaxVarsPerChannel)(x, low, high))
def lower_fake_quant_vars(op: Any, x: Value, low: Value, high: Value) -> Value:
    """FakeQuant with its bounds as operands. Where both are 0, so is the result."""
    x, low, high = ops.align_ranks(x, low, high)
    result = _quantize(op, x, low, high)
    if low.constant and high.constant and np.logical_or(low.array, high.array).all():
        return result
    return ops.Select(ops.Equal(low, 0) & ops.Equal(high, 0), 0, result)


def _quantize(op: Any, x: Value, low: Value, high: Value) -> Value:
    if not 2 <= op.num_bits <= 16:
        raise CanonError(f"num_bits must be from 2 to 16, not {op.num_bits}")
    first, last = int(op.narrow_range), (1 << int(op.num_bits)) - 1
    step, per_unit = (high - low) / (last - first), (last - first) / (high - low)
    zero = ops.Min(ops.Max(first - low / step, first), last)
    zero = ops.Floor(zero) + ops.cast(zero - ops.Floor(zero) >= 0.5, np.float32)
    bottom, top = (first - zero) * step, (last - zero) * step
    offset = ops.Floor(-bottom * per_unit + 0.5)
    clipped = ops.Max(ops.Min(x, top), bottom)
    return ops.Floor((clipped - bottom) * per_unit - offset + 0.5) * step
