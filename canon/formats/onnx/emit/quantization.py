"""Emitters of Quantize and Dequantize."""

from __future__ import annotations

from .... import ops
from ....ir import Value
from ....ir.dtype import FLOAT32, INT32, is_bfloat16
from ..program import Wire
from .scope import Scope, emits


@emits(ops.Quantize, ops.Dequantize)
def convert(
    s: Scope, op: ops.Quantize | ops.Dequantize, x: Value, scale: Value, zero_point: Value
) -> Wire | Value:
    needs = {
        "QuantizeLinear.axis": op.axis is not None,
        "QuantizeLinear.halves": scale.dtype != FLOAT32,
        "QuantizeLinear.int16": zero_point.dtype.itemsize == 2,
    }
    if is_bfloat16(scale.dtype) or not all(s.has(name) for name in needs if needs[name]):
        return op.decompose(x, scale, zero_point)
    operands = [x, scale] if zero_point.dtype == INT32 else [x, scale, zero_point]
    axis = {} if op.axis is None else {"axis": op.axis}
    kind = f"{op.name}Linear"
    caveat = f"ONNX Runtime has no kernel for {kind} past opset 27" * (s.opset > 27)
    return s.append(kind, list(map(s.wire, operands)), [s.root.dtype], axis, caveat)[0]
