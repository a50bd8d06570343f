"""Lowers QuantizeLinear and DequantizeLinear, by tensor or by axis. Those by block are carried."""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import Never, Value, const, never, ops
from canon.dialects import onnx

from ..guard import lowers
from ..parts import require_folding

_BY_BLOCK = "it has a scale for each block"


def _converted(kind: Any, op: onnx.OnnxOp, x: Value, scale: Value, zero_point: Value) -> Value:
    """A vector of one scale is for the whole tensor, whatever `axis` says."""
    if scale.shape in ((), (1,)):
        for parameter in (scale, zero_point):
            require_folding(parameter, unless=not parameter.rank)
        result: Value = kind(x, ops.reshape(scale, []), ops.reshape(zero_point, []))
    else:
        scale.static_size(0)  # It waits, since a size that only a run can tell may be 1.
        result = kind(x, scale, zero_point, axis=ops.positive_axis(op.axis, x.rank))
    return result


def _zeros(like: Value, dtype: Any) -> Value:
    return const(np.zeros([like.static_size(axis) for axis in range(like.rank)], dtype))


@lowers(onnx.QuantizeLinear)
def lower_onnx_quantize(
    op: onnx.OnnxOp, x: Value, scale: Value, zero_point: Value | None
) -> Value | Never:
    """QuantizeLinear = Quantize. The zero point is by default 0, and of uint8."""
    if op.block_size:
        return never(_BY_BLOCK)
    if (onnx.element_type(op.precision) if op.precision else scale.dtype) != np.float32:
        return never("it divides in another dtype than float32")
    if zero_point is None:
        dtype = onnx.element_type(op.output_dtype) if op.output_dtype else np.dtype(np.uint8)
        if not isinstance(dtype, np.dtype):
            return never(f"canon does not compute with {dtype}")
        zero_point = _zeros(scale, dtype)
    return _converted(ops.Quantize, op, x, scale, zero_point)


@lowers(onnx.DequantizeLinear)
def lower_onnx_dequantize(
    op: onnx.OnnxOp, x: Value, scale: Value, zero_point: Value | None
) -> Value | Never:
    """DequantizeLinear = Dequantize. The zero point is by default 0."""
    if op.block_size:
        return never(_BY_BLOCK)
    if op.output_dtype and onnx.element_type(op.output_dtype) != scale.dtype:
        return never("its result has another dtype than its scale")
    if zero_point is None:
        zero_point = _zeros(scale, x.dtype)
    elif x.dtype == np.int32 and zero_point.array.any():
        return never("the standard gives int32 no zero point")
    return _converted(ops.Dequantize, op, x, scale, zero_point)
