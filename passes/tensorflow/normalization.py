"""Lowers TensorFlow's softmax and normalizations."""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import CanonError, Value, const, one_of, ops, rule, variables
from canon.dialects import tensorflow as tf

from ..lowering.normalization import log_softmax, widened
from ..lowering.sizes import check_shapes, iota, product, shape_of

x, scale, offset, mean, variance = variables("x scale offset mean variance")
_BATCH_NORM = one_of(tf.FusedBatchNorm, tf.FusedBatchNormV2, tf.FusedBatchNormV3)
_MAX_RADIUS = 1 << 16


@rule(tf.Softmax)
def lower_softmax(x: Value) -> Value:
    """Softmax = Softmax along the last axis."""
    return ops.Softmax(x, axis=ops.positive_axis(-1, x.rank))


@rule(tf.LogSoftmax)
def lower_log_softmax(x: Value) -> Value:
    """LogSoftmax(x) = s - log(sum(exp(s))), where s = x - max(x)."""
    return ops.cast(log_softmax(widened(x)), x.dtype)


@rule(tf.SoftmaxCrossEntropyWithLogits)
def lower_cross_entropy(logits: Value, labels: Value) -> list[Value]:
    """The loss = sum(labels * -LogSoftmax(logits)), and its gradient = Softmax(logits) - labels."""
    scores, weights = ops.align_ranks(widened(logits), widened(labels))
    logs = log_softmax(ops.Broadcast(scores, shape_of(ops.with_rank(scores + weights, 2))))
    loss = ops.squeeze(ops.ReduceSum(weights * -logs, axes=[1]), [1])
    return [ops.cast(result, logits.dtype) for result in (loss, ops.Exp(logs) - weights)]


@rule(tf.SparseSoftmaxCrossEntropyWithLogits)
def lower_sparse_cross_entropy(logits: Value, labels: Value) -> list[Value]:
    """The loss = -LogSoftmax(logits)[label], and its gradient = Softmax(logits) - OneHot(label)."""
    logs = log_softmax(ops.with_rank(widened(logits), 2))
    column = ops.expand_dims(ops.with_rank(ops.cast(labels, np.int64), 1), [1])
    check_shapes(logs.shape[:1], column.shape[:1])
    rows, classes = map(iota, ops.sizes(logs))
    loss = -ops.GatherNd(logs, ops.Concat(ops.expand_dims(rows, [1]), column, axis=1))
    chosen = ops.cast(ops.Equal(column, ops.expand_dims(classes, [0])), logs.dtype)
    return [ops.cast(result, logits.dtype) for result in (loss, ops.Exp(logs) - chosen)]


@rule(tf.LRN)
def lower_lrn(op: Any, x: Value) -> Value:
    """LRN(x) = x / (bias + alpha * s) ** beta, where s convolves x * x with ones."""
    if not 0 <= op.depth_radius <= _MAX_RADIUS:
        raise CanonError(f"depth_radius must be from 0 to {_MAX_RADIUS}, not {op.depth_radius}")
    # Channels first, as the convolutions round it are.
    data = ops.Transpose(ops.with_rank(widened(x), 4), perm=[0, 3, 1, 2])
    batch, channels, height, width = shape = ops.sizes(data)
    sums = ops.Conv(
        ops.reshape(data * data, [batch, 1, channels, height * width]),
        np.ones((1, 1, 2 * op.depth_radius + 1, 1), data.dtype),
        strides=[1, 1],
        dilations=[1, 1],
        pads=[(op.depth_radius, op.depth_radius), (0, 0)],
    )
    y = data / (ops.reshape(sums, shape) * op.alpha + op.bias) ** op.beta
    return ops.cast(ops.Transpose(y, perm=[0, 2, 3, 1]), x.dtype)


@rule(_BATCH_NORM(x, scale, offset, mean, variance))
def lower_batch_norm(
    op: Any, x: Value, scale: Value, offset: Value, mean: Value, variance: Value
) -> list[Value]:
    """FusedBatchNorm(x) = (x - mean) * (scale / sqrt(variance + epsilon)) + offset."""
    data = widened(x)
    data = data if data.ranked else ops.with_rank(data, len(op.data_format))
    channels = 1 if op.data_format[1] == "C" else data.rank - 1
    others = [axis for axis in range(data.rank) if axis != channels]

    def spread(vector: Value) -> Value:
        check_shapes(vector.facts.shape, [data.shape[channels]])
        return ops.expand_dims(ops.with_rank(vector, 1), others)

    kept = used = [mean, variance]  # The statistics for later runs, and those for this one.
    if op.is_training:
        centre = ops.ReduceMean(data, axes=others)
        centred = data - centre
        square = ops.ReduceMean(centred * centred, axes=others)
        used = [ops.squeeze(centre, others), ops.squeeze(square, others)]
        count = ops.vector([product(ops.size(data, axis) for axis in others)])
        unbiased = ops.cast(count, data.dtype) / ops.cast(ops.Max(count - 1, 1), data.dtype)
        kept = [used[0], used[1] * unbiased]
        if (factor := op.exponential_avg_factor) != 1:
            pairs = zip([mean, variance], kept, strict=True)
            kept = [old * (1 - factor) + new * factor for old, new in pairs]
    else:
        centred = data - spread(mean)
    deviation = ops.Sqrt(used[1] + op.epsilon)
    # Stored statistics are rounded as in rsqrt(variance + epsilon) * scale, the usual expansion.
    gain = scale / deviation if op.is_training else 1 / deviation * scale
    y = centred * spread(gain) + spread(offset)
    return [ops.cast(y, x.dtype), *kept, *used, const(0.0, np.float32)][: op.result_count]


@rule(tf.BatchNormWithGlobalNormalization)
def lower_global_batch_norm(
    op: Any, x: Value, mean: Value, variance: Value, beta: Value, gamma: Value
) -> Value:
    """BatchNormWithGlobalNormalization(x) = (x - mean) * (gamma / sqrt(variance + ε)) + beta."""
    x, mean, variance, beta, gamma = ops.align_ranks(x, mean, variance, beta, gamma)
    factor: Value = 1 / ops.Sqrt(variance + op.variance_epsilon)
    return (x - mean) * (factor * gamma if op.scale_after_normalization else factor) + beta
