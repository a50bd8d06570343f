"""Lowers TensorFlow's elementwise ops."""

from __future__ import annotations

from canon import Value, rule, variables
from canon.dialects import tensorflow as tf
from canon.ops import align_ranks

x, y = variables("x y")


@rule(tf.SquaredDifference(x, y))
def lower_squared_difference(x: Value, y: Value) -> Value | bool:
    """(x - y)² = d * d, where d = x - y."""
    if x.pending or y.pending:
        return False
    x, y = align_ranks(x, y)
    difference = x - y
    return difference * difference
