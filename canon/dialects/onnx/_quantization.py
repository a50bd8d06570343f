"""Generators of QuantizeLinear and DequantizeLinear, and the meaning of the latter."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx.defs import OpSchema

from ...ir import Array, Draw, DType
from ...ir.dtype import FLOAT16, FLOAT32, INT32, INTEGERS
from ._base import OnnxOp, means
from ._operands import admitted, generates_by_schema
from ._types import type_number


def _scale(draw: Draw, schema: OpSchema, x: Array, dtype: DType) -> tuple[Array, dict[str, Any]]:
    """Draw a scale for all of `x` or along an axis, and give it with the attributes."""
    if "axis" not in schema.attributes or not x.ndim or draw.boolean():
        return draw.operand(dtype, draw.choice([(), (), (1,)]), within=(2**-6, 4)), {}
    axis = draw.axis(x.ndim, negative=True)
    return draw.operand(dtype, [x.shape[axis]], within=(2**-6, 4)), {"axis": axis}


@generates_by_schema("QuantizeLinear")
def _quantize(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    x = draw.operand(FLOAT32, min_size=1, within=(-1e6, 1e6))
    scale, attributes = _scale(draw, schema, x, FLOAT32)
    if draw.present():
        draw.operand(admitted(schema, 2), scale.shape)
    elif "output_dtype" in schema.attributes and draw.boolean():
        attributes["output_dtype"] = type_number(draw.choice(admitted(schema, 2)))
    return attributes


@generates_by_schema("DequantizeLinear")
def _dequantize(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    x = draw.operand(admitted(schema), min_size=1)
    dtype = draw.choice([FLOAT32, FLOAT16]) if schema.since_version >= 19 else FLOAT32
    scale, attributes = _scale(draw, schema, x, dtype)
    if draw.present():
        if x.dtype == INT32:
            draw.parameter(np.zeros(scale.shape), INT32)
        else:
            draw.operand(x.dtype, scale.shape)
    return attributes


@means("DequantizeLinear")
def _dequantize_before_19(op: OnnxOp, x: Array, scale: Array, zero_point: Array | None) -> Any:
    """The reference has no version before 19."""
    if op.version >= 19 or x.dtype not in INTEGERS:
        return NotImplemented
    shape = [-1, *[1] * (x.ndim - 1 - op.axis % x.ndim)] if scale.size != 1 else []
    steps = x.astype(np.int64) - (0 if zero_point is None else zero_point.reshape(shape))
    return steps.astype(FLOAT32) * scale.reshape(shape)
