"""Generators of ONNX's activations, and their meanings where the reference's will not do."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from onnx.defs import OpSchema

from ...ir import Array, Draw
from ...ir.dtype import FLOATS
from ._base import OnnxOp, generates, means
from ._operands import admitted, generates_by_schema, real


@generates_by_schema(
    "Relu", "Sigmoid", "Softplus", "Softsign", "HardSwish", "Mish", "LeakyRelu", "Elu", "Selu",
    "HardSigmoid", "ThresholdedRelu", "Swish", "Celu",
)  # fmt: skip
def _activation(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    draw.operand(admitted(schema))
    return {name: real(draw, 1, 0.25, 0.2, 2, -0.5) for name in sorted(schema.attributes)}


@generates("Gelu")
def _gelu(draw: Draw, version: int) -> dict[str, Any]:
    draw.operand(FLOATS)
    return {"approximate": draw.choice(["none", "tanh"])}


@generates("Shrink")
def _shrink(draw: Draw, version: int) -> dict[str, Any]:
    draw.operand(FLOATS)
    return {"lambd": real(draw, 0.5, 1.5, 0.2, 0), "bias": real(draw, 0, 1.5, -0.2)}


@generates_by_schema("GeGLU", "SwiGLU")
def _gated(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    x = draw.operand(FLOATS)
    draw.operand(x.dtype, x.shape)
    if schema.name == "GeGLU":
        return {"approximate": draw.choice(["none", "tanh"])}
    return {"alpha": real(draw, 1, 0.5, 1.702)}


@generates_by_schema("PRelu")
def _parametric(draw: Draw, schema: OpSchema) -> None:
    x = draw.operand(admitted(schema))
    draw.operand(x.dtype, [draw.choice([n, 1]) for n in x.shape[draw.integer(0, x.ndim) :]])


def _softplus(x: Array) -> Any:
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))


def _gelu_formula(op: OnnxOp, x: Array) -> Any:
    if op.approximate == "tanh":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * np.vectorize(math.erfc, otypes=[np.float64])(-x / math.sqrt(2))


# The reference takes these as the standard writes them: its constants are float32 whatever the
# dtype, exp(x) overflows, and exp(x) - 1 cancels. Its Softsign fails on a scalar.
_FORMULAS: dict[str, Any] = {
    "Softplus": lambda op, x: _softplus(x),
    "Mish": lambda op, x: x * np.tanh(_softplus(x)),
    "Elu": lambda op, x: np.where(x > 0, x, op.alpha * np.expm1(x)),
    "Celu": lambda op, x: np.where(x > 0, x, op.alpha * np.expm1(x / op.alpha)),
    "Selu": lambda op, x: op.gamma * np.where(x > 0, x, op.alpha * np.expm1(x)),
    "Softsign": lambda op, x: x / (1 + abs(x)),
    "HardSwish": lambda op, x: x * np.clip(x / 6 + 0.5, 0, 1),
    "Gelu": _gelu_formula,
}


@means(*_FORMULAS)
def _in_float64(op: OnnxOp, x: Array) -> Any:
    return np.asarray(_FORMULAS[type(op).__name__](op, x.astype(np.float64)), x.dtype)


@means("GeGLU")
def _gated_gelu(op: OnnxOp, x: Array, y: Array) -> Any:
    """In the reference 1 + erf(x) cancels, as in its Gelu."""
    return np.asarray(_gelu_formula(op, x.astype(np.float64)) * y, x.dtype)
