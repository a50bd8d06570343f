"""Generators of ONNX's elementwise ops."""

from __future__ import annotations

from ...ir import Draw
from ...ir.dtype import NUMBERS
from ._base import generates


@generates("Identity")
def _any(draw: Draw, version: int) -> None:
    draw.operand()


@generates("Add", "Sub", "Mul")
def _arithmetic(draw: Draw, version: int) -> None:
    x = draw.operand(NUMBERS)
    draw.operand(x.dtype, broadcasts=x.shape)
