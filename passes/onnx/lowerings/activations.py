"""Lowers ONNX's activations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from canon import Never, Value, never, one_of, ops, variables
from canon.dialects import onnx

from ...lowering.tables import entry
from ..guard import lowers
from ..parts import require_folding

x, y = variables("x y")
_Formulas = dict[Any, Callable[[Any, Value], Value]]


def _within_unit(x: Value) -> Value:
    return ops.Min(ops.Max(x, 0), 1)


def _elu(op: Any, x: Value) -> Value:
    return ops.Select(x > 0, x, ops.Expm1(x) * op.alpha)


_TWINS: _Formulas = {
    onnx.Relu: lambda op, x: ops.Max(x, 0),
    onnx.Sigmoid: lambda op, x: ops.Sigmoid(x),
    onnx.Softplus: lambda op, x: ops.Softplus(x),
    onnx.Gelu: lambda op, x: ops.Gelu(x, form="tanh" if op.approximate == "tanh" else "erf"),
}
# The export selects these again in float32 and float16.
_FORMULAS: _Formulas = {
    onnx.LeakyRelu: lambda op, x: ops.Select(x > 0, x, x * op.alpha),
    onnx.Elu: _elu,
    onnx.Celu: lambda op, x: ops.Select(x > 0, x, ops.Expm1(x / op.alpha) * op.alpha),
    onnx.Selu: lambda op, x: _elu(op, x) * op.gamma,
    onnx.HardSigmoid: lambda op, x: _within_unit(x * op.alpha + op.beta),
    onnx.HardSwish: lambda op, x: x * _within_unit(x * (1 / 6) + 0.5),
    onnx.Softsign: lambda op, x: x / (ops.Abs(x) + 1),
    onnx.Mish: lambda op, x: x * ops.Tanh(ops.Softplus(x)),
    onnx.Swish: lambda op, x: x * ops.Sigmoid(x * op.alpha),
    onnx.ThresholdedRelu: lambda op, x: ops.Select(x > op.alpha, x, 0),
}


@lowers(one_of(*_TWINS)(x))
def lower_onnx_activation(op: onnx.OnnxOp, x: Value) -> Value:
    """An activation = the one canonical op with its meaning."""
    if isinstance(op, onnx.Gelu):
        require_folding(x, unless=x.dtype != np.float64)
    return entry(_TWINS, op)(op, x)


@lowers(one_of(*_FORMULAS)(x))
def lower_onnx_activation_formula(op: onnx.OnnxOp, x: Value) -> Value | Never:
    """An activation with no canonical twin = its definition."""
    if isinstance(op, onnx.Celu) and op.alpha <= 0:
        return never("its alpha is not positive, so the exponential could overflow by itself")
    # A product with 1 or a sum with 0 is dropped, and the selection then misses its pattern.
    idle = isinstance(op, onnx.HardSigmoid | onnx.Selu) and (
        op.alpha == 1 or op.attributes.get("beta") == 0
    )
    require_folding(x, unless=x.dtype in (np.float32, np.float16) and not idle)
    return entry(_FORMULAS, op)(op, x)


@lowers(onnx.PRelu)
def lower_onnx_prelu(x: Value, slope: Value) -> Value:
    """PRelu(x, slope) = x if x > 0 else slope * x."""
    require_folding(x, slope, unless=x.dtype in (np.float32, np.float16))
    x, slope = ops.align_ranks(x, slope)
    return ops.Select(x > 0, x, x * slope)


@lowers(onnx.Shrink)
def lower_onnx_shrink(op: onnx.OnnxOp, x: Value) -> Value | Never:
    """Shrink(x) = x + bias below -lambd, x - bias above lambd, and 0 between."""
    if x.dtype != np.float32:
        return never("its attributes are float32, and its operand is not")
    require_folding(x, unless=0 < op.lambd < np.inf)
    return ops.Select(x < -op.lambd, x + op.bias, ops.Select(x > op.lambd, x - op.bias, 0))


@lowers(one_of(onnx.GeGLU, onnx.SwiGLU)(x, y))
def lower_onnx_gated_unit(op: onnx.OnnxOp, x: Value, y: Value) -> Value:
    """GeGLU(x, y) = Gelu(x) * y, and SwiGLU(x, y) = Swish(x) * y."""
    gelu = isinstance(op, onnx.GeGLU)
    # The instructions do not broadcast, and a y that is one number becomes a scalar.
    whole = x.shape == y.shape and y.splat is None
    require_folding(x, unless=whole and (gelu or x.dtype in (np.float32, np.float16)))
    gate = (_TWINS[onnx.Gelu] if gelu else _FORMULAS[onnx.Swish])(op, x)
    return gate * y
