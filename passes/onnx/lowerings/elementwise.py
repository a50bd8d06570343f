"""Lowers ONNX's elementwise ops."""

from __future__ import annotations

from typing import Any

from canon import Value, one_of, ops, rule, variables
from canon.dialects import onnx

from ...lowering.tables import entry
from ..guard import lowers

x, y = variables("x y")
_BINARY: dict[Any, Any] = {onnx.Add: ops.Add, onnx.Sub: ops.Sub, onnx.Mul: ops.Mul}


@rule(onnx.Identity)
def lower_onnx_identity(x: Value) -> Value:
    """Identity(x) = x, of whatever type, and even while x is pending."""
    return x


@lowers(one_of(*_BINARY)(x, y))
def lower_onnx_binary(op: onnx.OnnxOp, x: Value, y: Value) -> Value:
    """A binary op = its canonical twin."""
    result: Value = entry(_BINARY, op)(x, y)
    return result
