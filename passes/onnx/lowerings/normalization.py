"""Lowers ONNX's softmax and normalizations."""

from __future__ import annotations

import numpy as np

from canon import Never, Value, const, made_by, never, one_of, ops, variables
from canon.dialects import onnx

from ...lowering.normalization import log_softmax, widened
from ...lowering.sizes import product
from ..guard import lowers
from ..parts import require_folding

x = variables("x")
_STASHED = "it asks for statistics in another dtype than float32"


@lowers(one_of(onnx.Softmax, onnx.LogSoftmax)(x))
def lower_onnx_softmax(op: onnx.OnnxOp, x: Value) -> Value:
    """Softmax = Softmax, and LogSoftmax = its definition.

    Before opset 13 they take all the axes from `axis` on as one.
    """
    axis = ops.positive_axis(op.axis, x.rank)
    joined = op.version < 13 and any(size != 1 for size in x.shape[axis + 1 :])
    require_folding(x, unless=not joined)
    rows = ops.reshape(x, [*ops.sizes(x)[:axis], product(ops.sizes(x)[axis:])]) if joined else x
    if isinstance(op, onnx.Softmax):
        result = ops.Softmax(rows, axis=axis)
    else:
        require_folding(x, unless=x.dtype.name != "bfloat16" and x.shape[axis] != 1)
        result = ops.cast(log_softmax(widened(rows), axis), x.dtype)
    return ops.reshape(result, ops.sizes(x)) if joined else result


def _per_channel(vector: Value, x: Value) -> Value:
    return ops.expand_dims(vector, [axis for axis in range(x.rank) if axis != 1])


@lowers(onnx.BatchNormalization)
def lower_onnx_batch_norm(
    op: onnx.OnnxOp, x: Value, scale: Value, bias: Value, mean: Value, variance: Value
) -> Value | Never:
    """BatchNormalization(x) = (x - mean) * (scale / sqrt(variance + epsilon)) + bias."""
    if op.training_mode or op.results > 1:
        return never("it is training")
    if x.rank < 2:
        return never("it has no axis of channels")
    require_folding(scale, bias, mean, variance)
    require_folding(x, unless=x.dtype == np.float32)
    data = widened(x)
    scale, bias, mean, variance = (ops.cast(v, data.dtype) for v in (scale, bias, mean, variance))
    gain = scale / ops.Sqrt(variance + op.epsilon)  # Rounded as PyTorch's exporters fold it.
    y = _centred(data, mean) * _per_channel(gain, x) + _per_channel(bias, x)
    return ops.cast(y, x.dtype)


def _centred(x: Value, mean: Value) -> Value:
    """x - mean. The mean first joins the bias of a convolution, as in PyTorch's exporters."""
    if made_by(x, ops.Add) and x.used_once:
        product, bias = x.operands
        if made_by(product, ops.Conv, ops.ConvTranspose) and bias.constant:
            return product + (bias - _per_channel(mean, x))
    return x - _per_channel(mean, x)


def _deviation(centred: Value, axes: range, epsilon: float) -> Value:
    return ops.Sqrt(ops.ReduceMean(centred * centred, axes=axes) + epsilon)


def _normalized_channels(x: Value, epsilon: float) -> Value:
    fills = (ops.broadcast(const(n, x.dtype), ops.sizes(x)[2:]) for n in (1, 0))
    return ops.LayerNorm(x, *fills, axis=2, epsilon=epsilon)


@lowers(onnx.InstanceNormalization)
def lower_onnx_instance_norm(op: onnx.OnnxOp, x: Value, scale: Value, bias: Value) -> Value:
    """InstanceNormalization = a LayerNorm of each channel's image, then scaled and shifted."""
    require_folding(scale, bias)
    several = x.rank > 2 and x.shape[1] == scale.static_size(0) > 1
    require_folding(x, unless=x.dtype == np.float32 and several)
    y = _normalized_channels(widened(x), op.epsilon) * _per_channel(widened(scale), x)
    return ops.cast(y + _per_channel(widened(bias), x), x.dtype)


@lowers(onnx.GroupNormalization)
def lower_onnx_group_norm(op: onnx.OnnxOp, x: Value, scale: Value, bias: Value) -> Value | Never:
    """GroupNormalization = InstanceNormalization with a channel for each group."""
    if op.version < 21 or op.stash_type != 1:
        return never("it has a scale for each group, or statistics in another dtype than float32")
    if x.dtype != np.float32:
        return never("the export selects it again only in float32")
    groups, channels = op.num_groups, x.static_size(1)
    require_folding(scale, bias)
    # Past a scale that is one number the last reshape would sink, away from the norm.
    selectable = 1 < groups < channels and scale.splat is None
    require_folding(x, unless=selectable)
    batch, _, *image = ops.sizes(x)
    rows = ops.reshape(x, [batch, groups, product([channels // groups, *image])])
    y = ops.reshape(_normalized_channels(rows, op.epsilon), ops.sizes(x))
    return y * _per_channel(scale, x) + _per_channel(bias, x)


@lowers(onnx.LayerNormalization)
def lower_onnx_layer_norm(
    op: onnx.OnnxOp, root: Value, x: Value, scale: Value, bias: Value | None
) -> list[Value | None] | Never:
    """LayerNormalization = LayerNorm, and beside it the statistics, if they are used."""
    if op.stash_type != 1:
        return never(_STASHED)
    axis = ops.positive_axis(op.axis, x.rank)
    used = [bool(result.users) for result in root.node.results[1:]]
    if any(used):  # The export finds the statistics beside a LayerNorm with constant weights.
        require_folding(scale, bias)
        beside = bool(root.node.results[0].users) and 1 not in x.shape[axis:]
        require_folding(x, unless=beside and x.dtype == np.float32)

    def spread(parameter: Value) -> Value:
        # A size other than 1 cannot broadcast, so it is that of x even if the facts do not say so.
        pairs = zip(parameter.shape, x.shape[axis:], strict=False)
        fits = all(n == m or (isinstance(n, int) and n != 1) for n, m in pairs)
        if fits and parameter.rank == x.rank - axis:
            return parameter
        require_folding(parameter)
        return ops.broadcast(parameter, [x.static_size(k) for k in range(axis, x.rank)])

    scale = spread(scale)
    bias = ops.broadcast(const(0, x.dtype), ops.sizes(scale)) if bias is None else spread(bias)
    y = ops.LayerNorm(x, scale, bias, axis=axis, epsilon=op.epsilon)
    if not any(used):
        return [y, *[None] * len(used)]
    data, axes = widened(x), range(axis, x.rank)
    mean = ops.ReduceMean(data, axes=axes)
    statistics = zip((mean, 1 / _deviation(data - mean, axes, op.epsilon)), used, strict=False)
    return [y, *[ops.cast(value, np.float32) if needed else None for value, needed in statistics]]


@lowers(onnx.RMSNormalization)
def lower_onnx_rms_norm(op: onnx.OnnxOp, x: Value, scale: Value) -> Value | Never:
    """RMSNormalization(x) = x / sqrt(mean(x * x) + epsilon) * scale."""
    if op.stash_type != 1:
        return never(_STASHED)
    if x.dtype != scale.dtype:
        return never("its operands have two dtypes")
    axes = range(ops.positive_axis(op.axis, x.rank), x.rank)
    require_folding(scale)
    whole = scale.shape == x.shape[axes[0] :] and 1 not in scale.shape
    require_folding(x, unless=x.dtype == np.float32 and whole)
    data = widened(x)
    normal = ops.cast(data / _deviation(data, axes, op.epsilon), x.dtype)
    return ops.Mul(*ops.align_ranks(normal, scale))
