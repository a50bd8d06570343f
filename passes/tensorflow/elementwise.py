"""Lowers TensorFlow's elementwise ops."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from canon import FLOATS, Value, const, one_of, ops, rule, variables
from canon.dialects import tensorflow as tf
from canon.ops import align_ranks

from ..lowering.sizes import check_shapes
from ..lowering.tables import entry

x, y = variables("x y")

_UNARY: dict[Any, Any] = {
    tf.Neg: ops.Neg, tf.Abs: ops.Abs, tf.Sign: ops.Sign, tf.Sqrt: ops.Sqrt,
    tf.Floor: ops.Floor, tf.Ceil: ops.Ceil, tf.Rint: ops.Round,
    tf.Exp: ops.Exp, tf.Expm1: ops.Expm1, tf.Log: ops.Log, tf.Log1p: ops.Log1p,
    tf.Erf: ops.Erf, tf.Erfc: ops.Erfc, tf.Sigmoid: ops.Sigmoid, tf.Softplus: ops.Softplus,
    tf.Sin: ops.Sin, tf.Cos: ops.Cos, tf.Tan: ops.Tan,
    tf.Asin: ops.Asin, tf.Acos: ops.Acos, tf.Atan: ops.Atan,
    tf.Sinh: ops.Sinh, tf.Cosh: ops.Cosh, tf.Tanh: ops.Tanh,
    tf.Asinh: ops.Asinh, tf.Acosh: ops.Acosh, tf.Atanh: ops.Atanh,
    tf.LogicalNot: ops.Not, tf.Invert: ops.Not,
}  # fmt: skip

_BINARY: dict[Any, Any] = {
    tf.Add: ops.Add, tf.AddV2: ops.Add, tf.Sub: ops.Sub, tf.Mul: ops.Mul,
    tf.RealDiv: ops.Div, tf.Div: ops.Div, tf.Mod: ops.Rem, tf.TruncateMod: ops.Rem,
    tf.Maximum: ops.Max, tf.Minimum: ops.Min, tf.Atan2: ops.Atan2,
    tf.Less: ops.Less, tf.LessEqual: ops.LessEqual,
    tf.Greater: operator.gt, tf.GreaterEqual: operator.ge,
    tf.LogicalAnd: ops.And, tf.LogicalOr: ops.Or,
    tf.BitwiseAnd: ops.And, tf.BitwiseOr: ops.Or, tf.BitwiseXor: ops.Xor,
}  # fmt: skip

_FORMULAS: dict[Any, Callable[[Value], Value]] = {
    tf.Square: lambda x: x * x,
    tf.Reciprocal: lambda x: 1 / x,
    tf.Inv: lambda x: 1 / x,
    tf.Rsqrt: lambda x: 1 / ops.Sqrt(x),
    tf.Round: lambda x: ops.Round(x) if x.dtype in FLOATS else x,
    tf.IsNan: lambda x: ~ops.Equal(x, x),
    tf.IsInf: lambda x: ops.Equal(ops.Abs(x), math.inf),
    tf.IsFinite: lambda x: ops.Abs(x) < math.inf,
}

_ACTIVATIONS: dict[Any, Callable[[Value], Value]] = {
    tf.Relu: lambda x: ops.Max(x, 0),
    tf.Relu6: lambda x: ops.Min(ops.Max(x, 0), 6),
    tf.Elu: lambda x: ops.Select(x > 0, x, ops.Expm1(x)),
    tf.Selu: lambda x: ops.Select(x > 0, x, ops.Expm1(x) * 1.6732632423543772) * 1.0507009873554805,
    tf.Softsign: lambda x: x / (ops.Abs(x) + 1),
}

# The operand whose zeros give zero, and the result elsewhere.
_GUARDED: dict[Any, Callable[[Value, Value], tuple[Value, Value]]] = {
    tf.DivNoNan: lambda x, y: (y, x / y),
    tf.MulNoNan: lambda x, y: (y, x * y),
    tf.Xdivy: lambda x, y: (x, x / y),
    tf.Xlogy: lambda x, y: (x, x * ops.Log(y)),
    tf.Xlog1py: lambda x, y: (x, x * ops.Log1p(y)),
}


@rule(one_of(*_UNARY)(x))
def lower_unary(op: Any, x: Value) -> Value:
    """A unary op = the canonical op with its meaning."""
    result: Value = entry(_UNARY, op)(x)
    return result


@rule(one_of(*_BINARY)(x, y))
def lower_binary(op: Any, x: Value, y: Value) -> Value:
    """A binary op = the canonical op with its meaning."""
    result: Value = entry(_BINARY, op)(*align_ranks(x, y))
    return result


@rule(one_of(*_FORMULAS)(x))
def lower_unary_formula(op: Any, x: Value) -> Value:
    """A unary op with no canonical twin = its definition."""
    return entry(_FORMULAS, op)(x)


@rule(one_of(*_ACTIVATIONS)(x))
def lower_activation(op: Any, x: Value) -> Value:
    """An activation = its definition."""
    return entry(_ACTIVATIONS, op)(x)


@rule(tf.LeakyRelu)
def lower_leaky_relu(op: Any, x: Value) -> Value:
    """LeakyRelu(x) = x if x > 0 else alpha * x."""
    return ops.Select(x > 0, x, x * op.alpha)


@rule(tf.SquaredDifference(x, y))
def lower_squared_difference(x: Value, y: Value) -> Value | bool:
    """(x - y)² = d * d, where d = x - y."""
    if x.pending or y.pending:
        return False
    x, y = align_ranks(x, y)
    difference = x - y
    return difference * difference


@rule(one_of(*_GUARDED)(x, y))
def lower_guarded_by_zero(op: Any, x: Value, y: Value) -> Value:
    """DivNoNan(x, y) = 0 if y == 0 else x / y, and likewise its kin."""
    guard, result = entry(_GUARDED, op)(*align_ranks(x, y))
    if guard.constant and guard.array.all():
        return result
    return ops.Select(ops.Equal(guard, 0), 0, result)


@rule(tf.Pow)
def lower_pow(x: Value, y: Value) -> Value:
    """Pow = Pow. Narrow integers wrap round to the same result by way of int32."""
    wide = np.promote_types(x.dtype, np.int32) if x.dtype.kind == "i" else x.dtype
    if wide != x.dtype == y.dtype:
        return ops.cast(ops.Pow(*align_ranks(ops.cast(x, wide), ops.cast(y, wide))), x.dtype)
    return ops.Pow(*align_ranks(x, y))


@rule(tf.FloorDiv)
def lower_floor_div(x: Value, y: Value) -> Value:
    """FloorDiv(x, y) = floor(x / y)."""
    x, y = align_ranks(x, y)
    return ops.Floor(x / y) if x.dtype in FLOATS else x // y


@rule(tf.TruncateDiv)
def lower_truncate_div(x: Value, y: Value) -> Value:
    """TruncateDiv(x, y) = x / y, rounded toward 0."""
    quotient = ops.Div(*align_ranks(x, y))
    if x.dtype not in FLOATS:
        return quotient
    return ops.Select(quotient < 0, ops.Ceil(quotient), ops.Floor(quotient))


@rule(tf.FloorMod)
def lower_floor_mod(x: Value, y: Value) -> Value:
    """FloorMod(x, y) = Rem(x, y), plus y where the two have opposite signs."""
    x, y = align_ranks(x, y)
    if x.dtype not in FLOATS:
        return x % y
    remainder = ops.Rem(x, y)
    return ops.Select(remainder * ops.Sign(y) < 0, remainder + y, remainder)


@rule(one_of(tf.LeftShift, tf.RightShift)(x, y))
def lower_shift(op: Any, x: Value, y: Value) -> Value:
    """A shift by y = the shift by y kept within the width."""
    x, y = align_ranks(x, y)
    shift = ops.ShiftLeft if isinstance(op, tf.LeftShift) else ops.ShiftRight
    y = ops.Max(y, 0) if y.dtype.kind == "i" else y
    return shift(x, ops.Min(y, 8 * y.dtype.itemsize - 1))


@rule(one_of(tf.Equal, tf.NotEqual)(x, y))
def lower_equality(op: Any, x: Value, y: Value) -> Value | bool:
    """Equal = Equal, and NotEqual = Not(Equal).

    Without `incompatible_shape_error`, sizes known to clash give one False. Dynamic sizes are
    taken to broadcast, and the run fails if they do not.
    """
    negated = isinstance(op, tf.NotEqual)
    if not op.incompatible_shape_error:
        if x.pending or y.pending:
            return False
        for m, n in zip(*(v.shape[::-1] if v.ranked else () for v in (x, y)), strict=False):
            if isinstance(m, int) and isinstance(n, int) and 1 != m != n != 1:
                return const(negated)
    equal = ops.Equal(*align_ranks(x, y))
    return ~equal if negated else equal


@rule(tf.ApproximateEqual)
def lower_approximate_equal(op: Any, x: Value, y: Value) -> Value:
    """ApproximateEqual(x, y) = |x - y| <= tolerance."""
    check_shapes(x.facts.shape, y.facts.shape)
    return ops.LessEqual(ops.Abs(x - y), op.tolerance)


@rule(tf.AddN)
def lower_add_n(first: Value, *others: Value) -> Value:
    """AddN(a, b, c) = (a + b) + c."""
    check_shapes(*(x.facts.shape for x in (first, *others)))
    return functools.reduce(operator.add, others, first)


@rule(tf.BiasAdd, tf.BiasAddV1)
def lower_bias_add(op: Any, x: Value, bias: Value) -> Value | bool:
    """BiasAdd(x, bias) = x + bias, along the channels."""
    if x.pending or bias.pending:
        return False
    bias = ops.with_rank(bias, 1)
    second = op.attributes.get("data_format") == "NCHW"
    if not (second or x.ranked):
        return x + bias
    channels = ops.positive_axis(1 if second else -1, x.rank)
    check_shapes([x.shape[channels]], bias.shape)
    return x + ops.expand_dims(bias, [axis for axis in range(x.rank) if axis != channels])


@rule(tf.ClipByValue)
def lower_clip_by_value(x: Value, low: Value, high: Value) -> Value:
    """ClipByValue(x, low, high) = max(min(x, high), low), but a bound of NaN has no effect."""
    check_shapes(x.facts.shape, low.facts.shape or None, high.facts.shape or None)
    if x.dtype not in FLOATS or all(
        b.constant and not np.isnan(b.array).any() for b in (low, high)
    ):
        return ops.Max(ops.Min(x, high), low)
    x = ops.Select(high < x, high, x)
    return ops.Select(x < low, low, x)


@rule(tf.Select)
def lower_select(condition: Value, x: Value, y: Value) -> Value | bool:
    """Select = Select, once the condition has axes of size 1 after its own, up to the rank of x."""
    if condition.pending or x.pending:
        return False
    check_shapes(x.facts.shape, y.facts.shape)
    if condition.ranked and condition.rank != 1:
        check_shapes(condition.shape or None, x.facts.shape)
        return ops.Select(condition, x, y)
    if condition.ranked and x.ranked:
        check_shapes(condition.shape, x.shape[:1])
        return ops.Select(ops.expand_dims(condition, range(1, x.rank)), x, y)
    own = ops.Shape(condition)
    ones = ops.broadcast(const(1, np.int64), [ops.size(ops.Shape(x), 0) - ops.size(own, 0)])
    return ops.Select(ops.Reshape(condition, ops.vector([own, ones])), x, y)


@rule(tf.SelectV2)
def lower_select_v2(condition: Value, x: Value, y: Value) -> Value:
    """SelectV2 = Select."""
    return ops.Select(*align_ranks(condition, x, y))


@rule(tf.Cast)
def lower_cast(op: Any, x: Value) -> Value:
    """Cast = Cast, after the digits that `Truncate` drops are gone."""
    to = op.DstT
    if op.Truncate and x.dtype in FLOATS and to in FLOATS and to.itemsize < x.dtype.itemsize:
        x = _truncated(x, np.finfo(to))
    return ops.cast(x, to)


def _truncated(x: Value, narrow: Any) -> Value:
    """`x` with just the digits of the `narrow` float, wherever that changes what it rounds to."""
    lowest, highest = narrow.minexp - narrow.nmant - 2, narrow.maxexp
    magnitude = ops.Abs(x)
    # Bisect for the largest power of two that does not exceed the magnitude.
    power = const(2.0**lowest, x.dtype)
    for bit in reversed(range((highest - lowest).bit_length())):
        larger = power * math.ldexp(1, 1 << bit)
        power = ops.Select(larger <= magnitude, larger, power)
    rest = ops.Rem(x, power * float(narrow.eps))
    within = (magnitude > math.ldexp(1, lowest)) & (magnitude < math.ldexp(1, highest))
    return ops.Select(within, x - rest, x)
