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


@rule(tf.QuantizeAndDequantizeV2, tf.QuantizeAndDequantizeV4, approximate=True)
def lower_quantize_and_dequantize(op: Any, x: Value, low: Value, high: Value) -> Value:
    """QuantizeAndDequantize(x) = round(x * scale) * step, through int8 or uint8 where it fits."""
    return _on_grid(op, x, low, high, op.num_bits, op.round_mode == "HALF_UP")


@rule(tf.QuantizeAndDequantizeV3, approximate=True)
def lower_quantize_and_dequantize_v3(
    op: Any, x: Value, low: Value, high: Value, bits: Value
) -> Value:
    """QuantizeAndDequantizeV3 = QuantizeAndDequantizeV2, once the number of bits is known."""
    return _on_grid(op, x, low, high, bits.ints[0], half_up=False)


def _on_grid(op: Any, x: Value, low: Value, high: Value, bits: int, half_up: bool) -> Value:
    if not 0 < bits < 62 or not -1 <= op.axis < x.rank:
        raise CanonError(f"num_bits of {bits} or axis {op.axis} is out of range for {x.facts}")
    others = [axis for axis in range(x.rank) if axis != op.axis]
    channels = [] if op.axis == -1 else [ops.size(x, op.axis)]
    if not op.range_given:
        low, high = (f(x, axes=others) if others else x for f in (ops.ReduceMin, ops.ReduceMax))
    low, high = (
        ops.expand_dims(ops.reshape(v, channels), others if channels else []) for v in (low, high)
    )
    first = int(op.narrow_range) - (1 << bits - 1) if op.signed_input else 0
    last = (1 << bits - op.signed_input) - 1

    largest = np.nextafter(np.array(np.inf, x.dtype), np.array(0, x.dtype))
    below = ops.Select(low * first > 0, first / low, largest)
    above = ops.Select(high * last > 0, last / high, largest)
    by_low, is_weight = below < above, x.constant
    step = ops.Select(by_low, low / first, high / last)
    if op.range_given:
        x = ops.Min(x, ops.Select(by_low, step * last, high))
        x = ops.Max(x, ops.Select(by_low, low, step * first))
    scaled = x * ops.Min(below, above)
    codes = ops.Floor(scaled + 0.5) if half_up else ops.Round(scaled)
    # Unsigned, a negative x keeps its sign unless a range clips it.
    if not 1 < bits <= 8 or x.dtype != np.float32 or not (op.signed_input or op.range_given):
        return codes * step
    zero = const(0, np.int8 if op.signed_input else np.uint8)
    if is_weight:
        codes = ops.cast(codes, zero.dtype)
    else:
        # Not Quantize(x, step): x / step and x * scale can fall on two sides of a tie.
        codes = ops.Quantize(codes if half_up else scaled, const(1, np.float32), zero)
    step, zero = ops.reshape(step, channels), ops.broadcast(zero, channels)
    return ops.Dequantize(codes, step, zero, axis=op.axis if channels else None)
