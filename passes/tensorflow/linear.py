"""Lowers TensorFlow's matrix products."""

from __future__ import annotations

from typing import Any

from canon import CanonError, Value, one_of, ops, rule, variables
from canon.dialects import tensorflow as tf

from ..lowering.einsum import matrix_product
from ..lowering.sizes import check_shapes

x, y = variables("x y")


@rule(tf.MatMul)
def lower_mat_mul(op: Any, a: Value, b: Value) -> Value | bool:
    """MatMul = MatMul, of operands transposed where asked."""
    if a.pending or b.pending:
        return False
    a, b = ops.with_rank(a, 2), ops.with_rank(b, 2)
    return matrix_product(_flip(a) if op.transpose_a else a, _flip(b) if op.transpose_b else b)


@rule(one_of(tf.BatchMatMul, tf.BatchMatMulV2, tf.BatchMatMulV3)(x, y))
def lower_batch_mat_mul(op: Any, x: Value, y: Value) -> Value:
    """BatchMatMul = MatMul, of operands transposed where asked: an adjoint waits for the rank."""
    x, y = _flip(x) if op.adj_x else x, _flip(y) if op.adj_y else y
    if isinstance(op, tf.BatchMatMul) and x.ranked and y.ranked:
        check_shapes(x.shape[:-2], y.shape[:-2])
    if isinstance(op, tf.BatchMatMulV3):
        x, y = ops.cast(x, op.Tout), ops.cast(y, op.Tout)
    return matrix_product(x, y)


def _flip(x: Value) -> Value:
    if x.rank < 2:
        raise CanonError(f"it needs matrices, not {x.facts}")
    return ops.Transpose(x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
