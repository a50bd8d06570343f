"""Generators of ONNX's elementwise ops, and their meanings where the reference's will not do."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from onnx.defs import OpSchema

from ...ir import Array, Draw, DType
from ...ir.dtype import BOOL, BOOLS, DTYPES, FLOAT32, FLOATS, INTEGERS, limits
from ._base import OnnxOp, generates, means
from ._operands import admitted, flags, generates_by_schema, real
from ._types import type_number


@generates("Identity")
def _any(draw: Draw, version: int) -> None:
    draw.operand()


@generates_by_schema(
    "Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "Sqrt", "Reciprocal", "Exp", "Expm1", "Log",
    "Log1p", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Acosh",
    "Atanh", "Not", "BitwiseNot", "IsNaN", "IsInf",
)  # fmt: skip
def _unary(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    draw.operand(admitted(schema))
    return flags(draw, schema, "detect_negative", "detect_positive")


@generates("Erf")
def _erf(draw: Draw, version: int) -> None:
    draw.operand(FLOATS)  # Version 9 admits integers, but does not say how they are rounded.


@means("Erf")
def _erf_in_float64(op: OnnxOp, x: Array) -> Any:
    """The reference rounds to float32, whatever the dtype."""
    return np.vectorize(math.erf, otypes=[np.float64])(x).astype(x.dtype)


@generates_by_schema(
    "Add", "Sub", "Mul", "And", "Or", "Xor", "BitwiseAnd", "BitwiseOr", "BitwiseXor",
    "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual",
)  # fmt: skip
def _binary(draw: Draw, schema: OpSchema) -> None:
    x = draw.operand(admitted(schema))
    draw.operand(x.dtype, broadcasts=x.shape)


@generates_by_schema("Div", "Mod")
def _division(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    x = draw.operand(admitted(schema))
    draw.operand(x.dtype, broadcasts=x.shape, nonzero=x.dtype not in FLOATS)
    if schema.name == "Mod" and x.dtype in FLOATS and schema.since_version < 28:
        return {"fmod": 1}
    return flags(draw, schema, "fmod")


@generates_by_schema("Pow")
def _power(draw: Draw, schema: OpSchema) -> None:
    x = draw.operand(admitted(schema))
    mixed = schema.since_version >= 12 and draw.integer(0, 2) == 2
    dtypes = admitted(schema, 1) if mixed else (x.dtype,)
    if x.dtype in FLOATS:
        draw.operand(dtypes, broadcasts=x.shape)
    else:
        draw.operand([d for d in dtypes if d in INTEGERS], broadcasts=x.shape, within=(0, 4))


@means("Pow")
def _power_as_in_c(op: OnnxOp, x: Array, y: Array) -> Any:
    """For one exponent of 0.5 numpy takes the root, which differs from pow at -0 and -inf."""
    if x.dtype not in FLOATS:
        return np.power(x, y.astype(x.dtype)) if y.dtype in INTEGERS else NotImplemented
    base = x.astype(np.float64)
    return np.power(
        np.where((y == 0.5) & ((base == 0) | np.isinf(base)), abs(base), base), y
    ).astype(x.dtype)


@generates_by_schema("BitShift")
def _shift(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    x = draw.operand(admitted(schema))
    past = schema.since_version >= 28 and draw.integer(0, 3) == 3
    draw.operand(x.dtype, broadcasts=x.shape, within=(0, 8 * x.itemsize - 1 + past))
    return {"direction": draw.choice(["LEFT", "RIGHT"])}


@generates_by_schema("Sum", "Mean", "Min", "Max")
def _variadic(draw: Draw, schema: OpSchema) -> None:
    count = draw.arity(1, 3)
    first = draw.operand(admitted(schema))
    shape = first.shape
    for _ in range(count - 1):
        shape = np.broadcast_shapes(shape, draw.operand(first.dtype, broadcasts=shape).shape)


@means("Sum", "Mean")
def _total(op: OnnxOp, *operands: Array) -> Any:
    """The reference's Sum starts at 0, which loses a -0, and its Mean cannot broadcast."""
    total = sum(operands[1:], operands[0])
    is_mean = type(op).__name__ == "Mean"
    return np.asarray(total / len(operands) if is_mean else total, operands[0].dtype)


@generates("Where")
def _where(draw: Draw, version: int) -> None:
    condition = draw.operand(BOOL)
    x = draw.operand(broadcasts=condition.shape)
    draw.operand(x.dtype, broadcasts=np.broadcast_shapes(condition.shape, x.shape))


@generates_by_schema("Clip")
def _clip(draw: Draw, schema: OpSchema) -> None:
    x = draw.operand(admitted(schema))
    for _ in range(2):
        if draw.present():
            draw.operand(x.dtype, (), within=limits(x.dtype))


@means("Clip")
def _clip_to_finite(op: OnnxOp, x: Array, low: Array | None, high: Array | None) -> Any:
    """A bound that is left out is the last finite value. The reference takes it for no bound."""
    lowest, highest = np.array(limits(x.dtype), x.dtype)
    if x.dtype in FLOATS:
        lowest, highest = np.nextafter(lowest, highest), np.nextafter(highest, lowest)
    raised = np.maximum(x, lowest if low is None else low.reshape(()))
    return np.minimum(raised, highest if high is None else high.reshape(()))


def _cast_source(draw: Draw) -> DType:
    """Draw an operand, and give a dtype that holds its values."""
    to, x = draw.choice(DTYPES), draw.operand()
    if x.dtype in FLOATS and to in INTEGERS:
        whole, (low, high) = np.trunc(x.astype(np.float64)), limits(to)
        if not ((whole >= low) & (whole < high)).all():
            return draw.choice(FLOATS + BOOLS)
    return to


@generates("Cast")
def _cast(draw: Draw, version: int) -> dict[str, Any]:
    return {"to": type_number(_cast_source(draw))}


@generates("CastLike")
def _cast_like(draw: Draw, version: int) -> None:
    draw.operand(_cast_source(draw))


@generates("Dropout")
def _dropout(draw: Draw, version: int) -> dict[str, Any]:
    """Only the uses that drop nothing: the others are random."""
    draw.operand(FLOATS)
    if version < 12:
        return {"ratio": real(draw, 0.5, 0)}
    ratio = draw.parameter(draw.choice([0.5, 0]), FLOAT32) if draw.present() else 0.5
    if draw.present():
        draw.parameter(not ratio and draw.boolean(), BOOL)
    return {"results": draw.integer(1, 2)}
