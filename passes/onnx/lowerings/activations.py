"""Lowers ONNX's activations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from canon import Value, one_of, ops, variables
from canon.dialects import onnx

from ...lowering.tables import entry
from ..guard import lowers
from ..parts import require_folding

x = variables("x")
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
def lower_onnx_activation_formula(op: onnx.OnnxOp, x: Value) -> Value:
    """An activation with no canonical twin = its definition."""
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
