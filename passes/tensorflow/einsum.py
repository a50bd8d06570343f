"""Lowers Einsum."""

from __future__ import annotations

from typing import Any

from canon import Value, rule
from canon.dialects import tensorflow as tf

from ..lowering.einsum import einsum


@rule(tf.Einsum)
def lower_einsum(op: Any, first: Value, *others: Value) -> Value | bool:
    """Einsum = diagonals and sums of each operand, then their product, then a transpose."""
    if any(operand.pending for operand in (first, *others)):
        return False
    return einsum(op.equation, (first, *others))
