"""Lowers ONNX's elementwise ops."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import numpy as np

from canon import FLOATS, Never, Value, const, made_by, never, one_of, ops, rule, variables
from canon.dialects import onnx
from canon.ops import align_ranks

from ...lowering.sizes import shape_of
from ...lowering.tables import entry
from ...support.queries import elements, holds_sizes
from ..guard import lowers
from ..parts import require_folding
from ..sizes import nonnegative_beside

x, y, operands = variables("x y operands")

_UNARY: dict[Any, Any] = {
    onnx.Neg: ops.Neg, onnx.Floor: ops.Floor, onnx.Ceil: ops.Ceil, onnx.Round: ops.Round,
    onnx.Sqrt: ops.Sqrt, onnx.Exp: ops.Exp, onnx.Log: ops.Log, onnx.Erf: ops.Erf,
    onnx.Expm1: ops.Expm1, onnx.Log1p: ops.Log1p,
    onnx.Sin: ops.Sin, onnx.Cos: ops.Cos, onnx.Tan: ops.Tan,
    onnx.Asin: ops.Asin, onnx.Acos: ops.Acos, onnx.Atan: ops.Atan,
    onnx.Sinh: ops.Sinh, onnx.Cosh: ops.Cosh, onnx.Tanh: ops.Tanh,
    onnx.Asinh: ops.Asinh, onnx.Acosh: ops.Acosh, onnx.Atanh: ops.Atanh,
    onnx.Sign: ops.Sign, onnx.Not: ops.Not, onnx.BitwiseNot: ops.Not,
    onnx.Abs: lambda x: x if x.dtype.kind == "u" else ops.Abs(x),
    onnx.Reciprocal: lambda x: 1 / x,
    onnx.IsNaN: lambda x: ~ops.Equal(x, x),
}  # fmt: skip

_BINARY: dict[Any, Any] = {
    onnx.Add: ops.Add, onnx.Sub: ops.Sub, onnx.Mul: ops.Mul, onnx.Div: ops.Div,
    onnx.Equal: ops.Equal, onnx.Less: ops.Less, onnx.LessOrEqual: ops.LessEqual,
    onnx.Greater: operator.gt, onnx.GreaterOrEqual: operator.ge,
    onnx.And: ops.And, onnx.Or: ops.Or, onnx.Xor: ops.Xor,
    onnx.BitwiseAnd: ops.And, onnx.BitwiseOr: ops.Or, onnx.BitwiseXor: ops.Xor,
}  # fmt: skip

_VARIADIC: dict[Any, Any] = {
    onnx.Sum: ops.Add, onnx.Mean: ops.Add, onnx.Max: ops.Max, onnx.Min: ops.Min,
}  # fmt: skip


@rule(onnx.Identity)
def lower_onnx_identity(x: Value) -> Value:
    """Identity(x) = x, of whatever type, and even while x is pending."""
    return x


@lowers(one_of(*_UNARY)(x))
def lower_onnx_unary(op: onnx.OnnxOp, x: Value) -> Value:
    """A unary op = its canonical twin, or its definition."""
    result: Value = entry(_UNARY, op)(x)
    return result


@lowers(one_of(*_BINARY)(x, y))
def lower_onnx_binary(op: onnx.OnnxOp, x: Value, y: Value) -> Value:
    """A binary op = its canonical twin. Sizes that are not negative divide as FloorDiv does."""
    if isinstance(op, onnx.Div) and holds_sizes(x) and holds_sizes(y) and not x.constant:
        sizes = [*elements(x), *(n - 1 for n in elements(y))]
        if all(nonnegative_beside(x, size) for size in sizes):
            return ops.FloorDiv(*align_ranks(x, y))
    result: Value = entry(_BINARY, op)(*align_ranks(x, y))
    return result


@lowers(one_of(*_VARIADIC)(*operands))
def lower_onnx_variadic(op: onnx.OnnxOp, *operands: Value) -> Value:
    """Sum(a, b, c) = (a + b) + c, and so for Max and Min. Mean = Sum over the count."""
    divides = isinstance(op, onnx.Mean) and len(operands) > 1
    # The export leaves the sum of a product and a constant alone, since that is a layer's bias.
    biased = any(x.constant for x in operands) and any(
        made_by(x, ops.Conv, ops.ConvTranspose, ops.MatMul, ops.Mul) for x in operands
    )
    selected = operands[0].dtype == np.float32 and not biased
    require_folding(*operands, unless=selected or (len(operands) <= 2 and not divides))
    result: Value = functools.reduce(entry(_VARIADIC, op), align_ranks(*operands))
    return result / len(operands) if divides else result


@lowers(onnx.IsInf)
def lower_onnx_is_inf(op: onnx.OnnxOp, x: Value) -> Value:
    """IsInf(x) = |x| == inf, or a comparison with the one infinity that is asked for."""
    if op.detect_positive:
        return ops.Equal(ops.Abs(x) if op.detect_negative else x, math.inf)
    return ops.Equal(x, -math.inf) if op.detect_negative else x < -math.inf


@lowers(onnx.Mod)
def lower_onnx_mod(op: onnx.OnnxOp, x: Value, y: Value) -> Value:
    """Mod = Rem with `fmod`, and else Mod. For floats that is Rem, moved to the sign of y."""
    if op.fmod or x.dtype not in FLOATS:
        result: Value = (ops.Rem if op.fmod else ops.Mod)(*align_ranks(x, y))
        return result
    require_folding(y)
    x, y, sign = align_ranks(x, y, const(np.copysign(np.ones_like(y.array), y.array)))
    rest = ops.Rem(x, y)
    return ops.Abs(ops.Select(rest * sign < 0, rest + y, rest)) * sign


@lowers(onnx.Pow)
def lower_onnx_pow(x: Value, y: Value) -> Value | Never:
    """Pow = Pow, with the exponent in the dtype of the base."""
    if x.dtype not in FLOATS:
        require_folding(x, y, unless=y.splat in (1, 2))
        if (y.array < 0).any():
            return never("an integer has a negative exponent")
    if x.dtype != y.dtype:
        require_folding(y)
        with np.errstate(all="ignore"):
            exponent = y.array.astype(x.dtype)
        if not np.array_equal(exponent, y.array):
            return never(f"{x.dtype} cannot hold the exponent")
        y = const(exponent)
    return ops.Pow(*align_ranks(x, y))


@lowers(onnx.BitShift)
def lower_onnx_bit_shift(op: onnx.OnnxOp, x: Value, y: Value) -> Value | Never:
    """BitShift = ShiftLeft or ShiftRight, by constants. One past the width leaves only the fill."""
    width, left = 8 * x.dtype.itemsize, op.direction == "LEFT"
    past = (y.array < 0) | (y.array >= width)
    if past.any():
        if op.version < 28 or (x.dtype.kind == "u" and not left):
            return never("it shifts past the width")
        y = const(np.where(past, width - 1, y.array), x.dtype)
        if left:
            return ops.Mul(*align_ranks(x, const((~past).astype(x.dtype) << y.array, x.dtype)))
    result: Value = (ops.ShiftLeft if left else ops.ShiftRight)(*align_ranks(x, y))
    return result


@lowers(onnx.Where)
def lower_onnx_where(condition: Value, x: Value, y: Value) -> Value:
    """Where = Select."""
    return ops.Select(*align_ranks(condition, x, y))


@lowers(onnx.Clip)
def lower_onnx_clip(x: Value, low: Value | None, high: Value | None) -> Value | Never:
    """Clip(x, low, high) = min(max(x, low), high).

    A bound that is left out is the last finite value, so an infinity is clipped all the same.
    """
    if x.dtype in FLOATS:
        largest = np.nextafter(*np.array([np.inf, 0], x.dtype))
        low, high = (
            const(-largest) if low is None else low,
            const(largest) if high is None else high,
        )
    for bound, limited in ((low, ops.Max), (high, ops.Min)):
        if bound is None:
            continue
        if x.dtype in FLOATS and bound.constant and np.isnan(bound.array).any():
            return never("the standard does not say what a bound of NaN does")
        x = limited(x, ops.reshape(bound, []))
    return x


@lowers(onnx.Cast)
def lower_onnx_cast(op: onnx.OnnxOp, x: Value) -> Value | Never:
    """Cast = Cast."""
    to = onnx.element_type(op.to)
    return (
        ops.cast(x, to) if isinstance(to, np.dtype) else never(f"canon does not compute with {to}")
    )


@lowers(onnx.CastLike)
def lower_onnx_cast_like(x: Value, like: Value) -> Value:
    """CastLike(x, like) = Cast(x) to the dtype of like."""
    return ops.cast(x, like.dtype)


@lowers(onnx.Dropout)
def lower_onnx_dropout(
    op: onnx.OnnxOp, root: Value, x: Value, ratio: Value | None, training: Value | None
) -> list[Value | None] | Never:
    """Dropout(x) = x, with a mask that is all true, unless it is training."""
    if training is not None and training.array.any() and (ratio is None or ratio.array.any()):
        return never("it drops elements at random")
    if not any(mask.users for mask in root.node.results[1:]):
        return [x, None][: op.results]
    if op.version < 12:
        return never("before opset 12 the standard does not say what the mask is")
    return [x, ops.Broadcast(const(True), shape_of(x))]
