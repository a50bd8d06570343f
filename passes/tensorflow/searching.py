"""Lowers TensorFlow's ops that look for values among others.

Each value is compared with all the others, so time and memory grow with the product of the two.
"""

from __future__ import annotations

import numpy as np

from canon import Value, const, ops, rule
from canon.dialects import tensorflow as tf

from ..lowering.sizes import flatten


def _count(conditions: Value, dtype: object) -> Value:
    """How many along the last axis are true."""
    last = [conditions.rank - 1]
    return ops.squeeze(ops.ReduceSum(ops.cast(conditions, dtype), axes=last), last)


@rule(tf.LowerBound, tf.UpperBound)
def lower_bound_search(op: tf.LowerBound, sorted_inputs: Value, values: Value) -> Value:
    """LowerBound = how many inputs are below each value; UpperBound, how many are not above."""
    rows = ops.expand_dims(ops.with_rank(sorted_inputs, 2), [1])
    values = ops.expand_dims(ops.with_rank(values, 2), [2])
    return _count(rows < values if isinstance(op, tf.LowerBound) else ~(values < rows), op.out_type)


@rule(tf.Bucketize)
def lower_bucketize(op: tf.Bucketize, x: Value) -> Value:
    """Bucketize(x) = how many boundaries x is not below. Integers are compared as float32."""
    dtype = np.float64 if x.dtype == np.float64 else np.float32
    boundaries = const(np.array(op.boundaries, np.float32, ndmin=x.rank + 1), dtype)
    return _count(~(ops.expand_dims(ops.cast(x, dtype), [-1]) < boundaries), np.int32)


@rule(tf.ListDiff)
def lower_list_diff(op: tf.ListDiff, x: Value, y: Value) -> tuple[Value, Value]:
    """ListDiff(x, y) = x at the indices where it equals no element of y, and those indices."""
    x, y = ops.with_rank(x, 1), ops.with_rank(y, 1)
    equal = ops.Equal(ops.expand_dims(x, [1]), ops.expand_dims(y, [0]))
    found = ops.squeeze(ops.ReduceMax(equal, axes=[1]), [1])
    indices = flatten(ops.NonZero(~found))
    return ops.Gather(x, indices, axis=0), ops.cast(indices, op.out_idx)
