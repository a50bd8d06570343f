"""Lowers TensorFlow's reductions and scans.

Canonical axes are attributes. Where an axis is fed, a Reshape brings it to a fixed position.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from canon import Value, one_of, ops, rule, variables
from canon.dialects import tensorflow as tf

from ._axes import FedAxis, constant_axis
from ._sizes import element_count, flatten, product
from ._tables import entry

x, axes, axis = variables("x axes axis")

Reducer = Callable[[Value, Sequence[int]], Value]

_PLAIN: dict[Any, Any] = {
    tf.Sum: ops.ReduceSum,
    tf.Prod: ops.ReduceProd,
    tf.Max: ops.ReduceMax,
    tf.Min: ops.ReduceMin,
    tf.Any: ops.ReduceMax,
    tf.All: ops.ReduceMin,
}


@rule(one_of(*_PLAIN)(x, axes))
def lower_reduction(op: Any, x: Value, axes: Value) -> Value:
    """A reduction = the canonical one, less the reduced axes unless `keep_dims`."""
    return _reduce(op, x, axes, lambda x, axes: entry(_PLAIN, op)(x, axes=axes))


@rule(tf.Mean)
def lower_mean(op: Any, x: Value, axes: Value) -> Value:
    """Mean = ReduceMean, or for integers their sum in 64 bits over their count."""
    return _reduce(op, x, axes, _mean)


def _mean(x: Value, axes: Sequence[int]) -> Value:
    if x.dtype.kind == "f":
        return ops.ReduceMean(x, axes=axes)
    total = ops.ReduceSum(ops.cast(x, f"{x.dtype.kind}8"), axes=axes)
    count = ops.vector([ops.maximum(product([ops.size(x, axis) for axis in axes]), 1)])
    return ops.cast(total / ops.reshape(ops.cast(count, total.dtype), []), x.dtype)


@rule(tf.EuclideanNorm)
def lower_euclidean_norm(op: Any, x: Value, axes: Value) -> Value:
    """EuclideanNorm(x) = sqrt(sum(x * x))."""
    total = _reduce(op, x * x, axes, lambda x, axes: ops.ReduceSum(x, axes=axes))
    if x.dtype.kind == "f":
        return ops.Sqrt(total)
    return ops.cast(ops.Sqrt(ops.cast(total, np.float64)), x.dtype)


@rule(tf.L2Loss)
def lower_l2_loss(x: Value) -> Value:
    """L2Loss(x) = sum(x * x / 2)."""
    x = x if x.ranked else flatten(x)
    halves = x * x * 0.5
    return ops.reshape(ops.ReduceSum(halves, axes=range(x.rank)), []) if x.rank else halves


def _reduce(op: Any, x: Value, axes: Value, reducer: Reducer) -> Value:
    count = element_count(axes)
    if isinstance(count, int) and (count == 0 or axes.constant):
        chosen = sorted({ops.positive_axis(axis, x.rank) for axis in (axes.ints if count else ())})
        result = reducer(x, chosen) if chosen else x
        return result if op.keep_dims else ops.squeeze(result, chosen)
    if not x.rank:
        return x
    # Each axis becomes two, one kept and one reduced, and the one that it is not has size 1.
    shape, positions = ops.vector(ops.sizes(x)), np.arange(x.rank)
    rows = ops.reshape(ops.cast(axes, np.int64), [count, 1]) % x.rank
    reduced = ops.squeeze(ops.ReduceMax(ops.Equal(rows, positions[None]), axes=[0]), [0])
    kept = ops.Select(reduced, 1, shape)
    both = ops.Concat(kept, ops.Select(reduced, shape, 1), axis=0)
    paired = ops.Gather(both, np.stack([positions, positions + x.rank], 1).ravel(), axis=0)
    result = reducer(ops.Reshape(x, paired), range(1, 2 * x.rank, 2))
    if not op.keep_dims:
        kept = ops.Gather(shape, ops.reshape(ops.NonZero(~reduced), [x.rank - count]), axis=0)
    return ops.Reshape(result, kept)


@rule(one_of(tf.ArgMax, tf.ArgMin)(x, axis))
def lower_arg_extreme(op: Any, x: Value, axis: Value) -> Value:
    """ArgMax = ArgMax, less its axis; likewise ArgMin."""
    kind: Any = ops.ArgMax if isinstance(op, tf.ArgMax) else ops.ArgMin
    x = ops.cast(x, np.int32) if x.dtype.kind == "b" else x
    if axis.constant:
        at = constant_axis(axis, x.rank)
        return ops.cast(ops.squeeze(kind(x, axis=at), [at]), op.output_type)
    fed = FedAxis(axis, x.rank)
    return ops.cast(ops.Reshape(kind(fed.isolate(x), axis=1), fed.replaced(x, [])), op.output_type)


@rule(one_of(tf.Cumsum, tf.Cumprod)(x, axis))
def lower_scan(op: Any, x: Value, axis: Value) -> Value:
    """Cumsum = CumSum, and Cumprod = CumProd."""
    kind: Any = ops.CumSum if isinstance(op, tf.Cumsum) else ops.CumProd
    if axis.constant:
        result: Value = kind(x, axis=constant_axis(axis, x.rank), **op.attributes)
        return result
    return ops.reshape(
        kind(FedAxis(axis, x.rank).isolate(x), axis=1, **op.attributes), ops.sizes(x)
    )
