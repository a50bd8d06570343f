"""Lowers TensorFlow's softmax and normalizations."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from canon import Value, const, one_of, ops, rule, variables
from canon.dialects import tensorflow as tf

x, scale, offset, mean, variance = variables("x scale offset mean variance")
_BATCH_NORM = one_of(tf.FusedBatchNorm, tf.FusedBatchNormV2, tf.FusedBatchNormV3)


@rule(tf.Softmax)
def lower_softmax(x: Value) -> Value:
    """Softmax = Softmax along the last axis."""
    return ops.Softmax(x, axis=ops.positive_axis(-1, x.rank))


@rule(tf.LogSoftmax)
def lower_log_softmax(x: Value) -> Value:
    """LogSoftmax(x) = s - log(sum(exp(s))), where s = x - max(x)."""
    last, wide = [ops.positive_axis(-1, x.rank)], _widened(x)
    shifted = wide - ops.ReduceMax(wide, axes=last)
    return ops.cast(shifted - ops.Log(ops.ReduceSum(ops.Exp(shifted), axes=last)), x.dtype)


@rule(tf.LRN)
def lower_lrn(op: Any, x: Value) -> Value:
    """LRN(x) = x / (bias + alpha * s) ** beta, where s convolves x * x with ones."""
    wide = ops.with_rank(_widened(x), 4)
    batch, height, width, channels = shape = ops.sizes(wide)
    radius = ops.minimum(op.depth_radius, channels) if type(channels) is int else op.depth_radius
    sums = ops.Conv(
        ops.reshape(wide * wide, [batch, 1, height * width, channels]),
        np.ones((1, 1, 1, 2 * radius + 1), wide.dtype),
        strides=[1, 1],
        dilations=[1, 1],
        pads=[(0, 0), (radius, radius)],
    )
    return ops.cast(wide / (ops.reshape(sums, shape) * op.alpha + op.bias) ** op.beta, x.dtype)


@rule(_BATCH_NORM(x, scale, offset, mean, variance))
def lower_batch_norm(
    op: Any, x: Value, scale: Value, offset: Value, mean: Value, variance: Value
) -> list[Value]:
    """FusedBatchNorm(x) = (x - mean) * (scale / sqrt(variance + epsilon)) + offset."""
    data = _widened(x)
    data = data if data.ranked else ops.with_rank(data, len(op.data_format))
    channels = 1 if op.data_format[1] == "C" else data.rank - 1
    others = [axis for axis in range(data.rank) if axis != channels]

    def spread(vector: Value) -> Value:
        return ops.expand_dims(ops.with_rank(vector, 1), others)

    kept = used = [mean, variance]
    if op.is_training:
        centre = ops.ReduceMean(data, axes=others)
        centred = data - centre
        square = ops.ReduceMean(centred * centred, axes=others)
        used = [ops.squeeze(centre, others), ops.squeeze(square, others)]
        count = ops.vector([math.prod([ops.size(data, axis) for axis in others])])
        unbiased = ops.cast(count, data.dtype) / ops.cast(ops.Max(count - 1, 1), data.dtype)
        kept = [used[0], used[1] * unbiased]
        if (factor := op.exponential_avg_factor) != 1:
            pairs = zip([mean, variance], kept, strict=True)
            kept = [old * (1 - factor) + new * factor for old, new in pairs]
    else:
        centred = data - spread(mean)
    y = centred * spread(scale / ops.Sqrt(used[1] + op.epsilon)) + spread(offset)
    return [ops.cast(y, x.dtype), *kept, *used, const(0.0, np.float32)][: op.result_count]


def _widened(x: Value) -> Value:
    """`x` in float32 at least: squares and sums overflow float16."""
    return ops.cast(x, np.float32) if x.dtype == np.float16 else x
