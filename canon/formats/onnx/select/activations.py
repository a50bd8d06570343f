"""Selects ONNX's activations and tests for their canonical spellings."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .... import ops
from ....ir import Op, Value
from ....ir.dtype import FLOAT16, FLOAT32, FLOATS
from ....rewrite import exclusive, named, variables
from ..emit.linear import along_axis
from ..emit.scope import Scope, selects
from ..program import Wire
from .losses import cross_entropy_loss

x, y, a, b, low, high, wide = variables("x y a b low high wide")
Add, Div, Max, Min, Mul, Select = ops.Add, ops.Div, ops.Max, ops.Min, ops.Mul, ops.Select


def as_attributes(*values: Value | None) -> list[Any] | None:
    """The scalars `values` as attributes, which are float32, if they all can be."""
    for value in values:
        if value is not None and not (
            value.facts.shape == ()
            and value.constant
            and value.dtype in (FLOAT32, FLOAT16)
            and np.isfinite(value.splat)
        ):
            return None
    return [None if value is None else float(value.splat) for value in values]


def _clipped(inner: Any, top: Any) -> list[Any]:
    """The patterns for `inner` kept within 0 and `top`, of which no part has another user."""
    inner = exclusive(inner)
    return [Min(exclusive(Max(inner, 0)), top), Max(exclusive(Min(inner, top)), 0)]


def _sixth(inner: Any) -> list[Any]:
    return [Mul(exclusive(inner), 1 / 6), Div(exclusive(inner), 6)]


_RELU6 = _clipped(x + 3, 6)
_HARD_SIGMOID = [pattern for relu6 in _RELU6 for pattern in _sixth(relu6)]
_HARD_SIGMOID += [p for scaled in _sixth(x) for p in _clipped(exclusive(scaled) + 0.5, 1)]


@selects(
    *[x * exclusive(gate) for gate in _HARD_SIGMOID],
    *[pattern for relu6 in _RELU6 for pattern in _sixth(x * exclusive(relu6))],
    *[exclusive(scaled) * exclusive(relu6) for relu6 in _RELU6 for scaled in (x * (1 / 6), x / 6)],
)
def hard_swish(s: Scope, x: Value) -> Wire | None:
    return s.HardSwish(x) if x.dtype in (FLOAT32, FLOAT16) else None


@selects(*_HARD_SIGMOID)
def hard_sigmoid(s: Scope, x: Value) -> Wire | None:
    return s.HardSigmoid(x, alpha=1 / 6, beta=0.5) if x.dtype in (FLOAT32, FLOAT16) else None


@selects(*_clipped(exclusive(x * a) + b, 1))
def any_hard_sigmoid(s: Scope, x: Value, a: Value, b: Value) -> Wire | None:
    numbers = as_attributes(a, b)
    return None if numbers is None else s.HardSigmoid(x, alpha=numbers[0], beta=numbers[1])


@selects(Min(exclusive(Max(x, low)), high), Max(exclusive(Min(x, high)), low))
def clip(s: Scope, x: Value, low: Value, high: Value) -> Wire | None:
    scalars = all(v.facts.shape == () and v.constant for v in (low, high))
    return s.Clip(x, low, high) if scalars and low.splat <= high.splat else None


@selects(Max(x, 0))
def relu(s: Scope, x: Value) -> Wire | None:
    return s.Relu(x) if x.dtype in FLOATS else None


@selects(Max(x, exclusive(x * a)), Select(exclusive(x > 0), x, exclusive(x * a)))
def leaky_relu(s: Scope, op: Op, x: Value, a: Value) -> Wire | None:
    match as_attributes(a):
        # With a slope of 0 the maximum is NaN at infinity.
        case [slope] if isinstance(op, Select) or 0 < slope <= 1:
            return s.LeakyRelu(x, alpha=slope)
    return None


def _elu(negative: Any) -> Any:
    return Select(exclusive(x > 0), x, exclusive(negative))


_EXPM1 = exclusive(ops.Expm1(x))


@selects(exclusive(_elu(_EXPM1 * a)) * b)
def selu(s: Scope, x: Value, a: Value, b: Value) -> Wire | None:
    numbers = as_attributes(a, b)
    return None if numbers is None else s.Selu(x, alpha=numbers[0], gamma=numbers[1])


@selects(Select(exclusive(x > 0), exclusive(x * b), exclusive(_EXPM1 * a)))
def distributed_selu(s: Scope, x: Value, a: Value, b: Value) -> Wire | None:
    match as_attributes(a, b):
        case [product, gamma] if 2**-8 < gamma < 2**8:
            return s.Selu(x, alpha=product / gamma, gamma=gamma)
    return None


@selects(_elu(ops.Expm1(x)), _elu(_EXPM1 * a))
def elu(s: Scope, x: Value, a: Value | None) -> Wire | None:
    numbers = as_attributes(a) if x.dtype in (FLOAT32, FLOAT16) else None
    return None if numbers is None else s.Elu(x, alpha=1.0 if a is None else numbers[0])


@selects(x / exclusive(exclusive(ops.Abs(x)) + 1))
def softsign(s: Scope, x: Value) -> Wire | None:
    return s.Softsign(x) if x.dtype in (FLOAT32, FLOAT16) else None


@selects(1 / x)
def reciprocal(s: Scope, x: Value) -> Wire | None:
    return s.Reciprocal(x) if x.dtype in FLOATS else None


@selects(~ops.Equal(x, x))
def is_nan(s: Scope, x: Value) -> Wire | None:
    return s.IsNaN(x) if x.dtype in FLOATS else None


@selects(ops.Equal(exclusive(ops.Abs(x)), math.inf))
def is_infinite(s: Scope, x: Value) -> Wire:
    return s.IsInf(x)


_SHIFTED = exclusive(x - exclusive(ops.ReduceMax(x, axes=a)))
_TOTAL = exclusive(ops.ReduceSum(exclusive(ops.Exp(_SHIFTED)), axes=a))


@selects(_SHIFTED - exclusive(ops.Log(_TOTAL)))
def log_softmax(s: Scope, root: Value, x: Value, a: tuple[int, ...]) -> Wire | None:
    if a == (1,) and (logs := cross_entropy_loss(s, root, x)) is not None:
        return logs
    return along_axis(s, "LogSoftmax", x, a[0]) if len(a) == 1 else None


_WIDE = named(wide, ops.Cast(x))
_WIDE_SHIFTED = exclusive(_WIDE - exclusive(ops.ReduceMax(_WIDE, axes=a)))
_WIDE_TOTAL = exclusive(ops.ReduceSum(exclusive(ops.Exp(_WIDE_SHIFTED)), axes=a))


@selects(ops.Cast(exclusive(_WIDE_SHIFTED - exclusive(ops.Log(_WIDE_TOTAL)))))
def half_log_softmax(
    s: Scope, root: Value, wide: Value, x: Value, a: tuple[int, ...]
) -> Wire | None:
    """The instruction computes float16 in float32 by itself."""
    widened = (x.dtype, wide.dtype, root.dtype) == (FLOAT16, FLOAT32, FLOAT16)
    wanted = s.had("LogSoftmax", "SoftmaxCrossEntropyLoss")
    return log_softmax(s, root, x, a) if widened and wanted else None
