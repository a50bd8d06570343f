"""Lowers TensorFlow's reductions and scans.

Canonical axes are attributes. Where an axis is fed, a Reshape brings it to a fixed position.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import FLOATS, Value, one_of, ops, rule, variables
from canon.dialects import tensorflow as tf

from ..lowering.axes import FedAxis, constant_axis
from ..lowering.reductions import mean, reduce_axes
from ..lowering.sizes import flatten
from ..lowering.tables import entry

x, axes, axis = variables("x axes axis")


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
    return reduce_axes(x, axes, lambda x, axes: entry(_PLAIN, op)(x, axes=axes), op.keep_dims)


@rule(tf.Mean)
def lower_mean(op: Any, x: Value, axes: Value) -> Value:
    """Mean = ReduceMean, or for integers their sum in 64 bits over their count."""
    return reduce_axes(x, axes, mean, op.keep_dims)


@rule(tf.EuclideanNorm)
def lower_euclidean_norm(op: Any, x: Value, axes: Value) -> Value:
    """EuclideanNorm(x) = sqrt(sum(x * x))."""
    total = reduce_axes(x * x, axes, lambda x, axes: ops.ReduceSum(x, axes=axes), op.keep_dims)
    if x.dtype in FLOATS:
        return ops.Sqrt(total)
    return ops.cast(ops.Sqrt(ops.cast(total, np.float64)), x.dtype)


@rule(tf.L2Loss)
def lower_l2_loss(x: Value) -> Value:
    """L2Loss(x) = sum(x * x / 2)."""
    x = x if x.ranked else flatten(x)
    halves = x * x * 0.5
    return ops.reshape(ops.ReduceSum(halves, axes=range(x.rank)), []) if x.rank else halves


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
