"""Lowers TensorFlow's inverses and determinants, by Gauss-Jordan elimination with pivoting."""

from __future__ import annotations

from typing import Any

from canon import CanonError, Value, const, ops, rule
from canon.dialects import tensorflow as tf

from ...lowering.fourier import swap_with_last
from ...lowering.normalization import widened
from ...lowering.recurrences import recur
from ...lowering.sizes import check_shapes, iota, window


@rule(tf.MatrixInverse, approximate=True)
def lower_matrix_inverse(op: Any, x: Value) -> Value:
    """MatrixInverse = what becomes of the identity, as row operations make x the identity."""
    matrices = _square(x)
    size, last = ops.size(x, -1), x.rank - 1
    unit = ops.Equal(ops.expand_dims(iota(size), [1]), ops.expand_dims(iota(size), [0]))
    beside = ops.broadcast(ops.cast(unit, matrices.dtype), ops.sizes(x))
    reduced, _ = _eliminate(ops.Concat(matrices, beside, axis=last))
    inverse = ops.cast(window(reduced, last, size, size), x.dtype)
    return swap_with_last(inverse, -2) if op.adjoint else inverse


@rule(tf.MatrixDeterminant, approximate=True)
def lower_matrix_determinant(x: Value) -> Value:
    """MatrixDeterminant = the product of the pivots, negated for each exchange of rows."""
    return ops.cast(ops.squeeze(_eliminate(_square(x))[1], [-2, -1]), x.dtype)


def _square(x: Value) -> Value:
    if x.rank < 2:
        raise CanonError(f"it takes matrices, not {x.facts}")
    check_shapes(x.shape[-1:], x.shape[-2:-1])
    return widened(x)


def _eliminate(x: Value) -> tuple[Value, ...]:
    """Each matrix with its leading square made the identity, and that square's determinant."""
    *batch, size, _ = ops.sizes(x)
    one = ops.broadcast(const(1, x.dtype), [*batch, 1, 1])
    return (x, one) if size == 0 else recur(_clear_column, size, [x, one])


def _clear_column(step: Value, x: Value, determinant: Value) -> tuple[Value, Value]:
    down, across, k = x.rank - 2, x.rank - 1, ops.reshape(step, [1])
    rows = ops.expand_dims(iota(ops.size(x, down)), [*range(down), across])
    candidates = ops.Select(rows < step, -1, ops.Abs(ops.Gather(x, k, axis=across)))
    best = ops.ArgMax(candidates, axis=down)
    chosen = ops.Equal(rows, best)
    row = ops.ReduceSum(ops.Select(chosen, x, 0), axes=[down])
    x = ops.Select(chosen, ops.Gather(x, k, axis=down), x)
    pivot = ops.Gather(row, k, axis=across)
    # A pivot of 0 makes the determinant 0, and must not go on to make it NaN.
    row /= ops.Select(ops.Equal(pivot, 0), 1, pivot)
    x = ops.Select(ops.Equal(rows, step), row, x - ops.Gather(x, k, axis=across) * row)
    return x, determinant * ops.Select(ops.Equal(best, step), pivot, -pivot)
