"""Lowers TensorFlow's ops that look for values among others.

Unique sorts. The rest compare each value with all the others, so time and memory grow
with the product of the two.
"""

from __future__ import annotations

import numpy as np

from canon import FLOATS, Value, const, ops, rule
from canon.dialects import tensorflow as tf

from ..lowering.segments import descending, members, positions, put, take
from ..lowering.sizes import flatten, iota, wait_for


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


@rule(tf.Unique, tf.UniqueWithCounts)
def lower_unique(op: tf.Unique, x: Value) -> list[Value]:
    """Unique(x) = the elements that are their own first occurrence, which a stable sort finds."""
    wait_for(x)
    x = ops.with_rank(x, 1)
    own = iota(ops.size(x, 0))
    if x.dtype in FLOATS:  # NaN has no place in the order, and is always its own first.
        numbers = positions(ops.Equal(x, x))
        ordered, order = descending(take(x, numbers))
        order = take(numbers, order)
    else:
        ordered, order = descending(ops.cast(x, np.int32) if x.dtype == bool else x)
    ranks = iota(ops.size(order, 0))
    opens = ops.Equal(ranks, 0) | ~ops.Equal(ordered, take(ordered, ops.Max(ranks - 1, 0)))
    runs = ops.CumSum(ops.cast(opens, np.int64), axis=0) - 1
    first = put(own, order, take(take(order, positions(opens)), runs))
    new = ops.Equal(first, own)
    distinct = take(x, positions(new))
    indices = take(ops.CumSum(ops.cast(new, np.int64), axis=0, exclusive=True), first)
    results = [indices, members(indices, ops.size(distinct, 0))][: op.result_count - 1]
    return [distinct, *(ops.cast(result, op.out_idx) for result in results)]
