"""Turns ONNX's own layers, where they are still carried, into the ops of the phase `layers`."""

from __future__ import annotations

import numpy as np

from canon import Never, Value, named, never, ops, variables
from canon.dialects import onnx

from ..lowering.einsum import einsum, explicit
from ..support.examples import example
from . import adoption
from .guard import lowers

x, y, shape, scale, bias, operands = variables("x y shape scale bias operands")


@lowers(onnx.Attention(*operands), approximate=True)
def adopt_onnx_attention(op: onnx.OnnxOp, root: Value) -> list[Value | None] | Never:
    """ONNX's Attention = Attention, on keys and values that are joined to their past."""
    return adoption.attention(op, root)


@lowers(onnx.Einsum(x, y))
def open_onnx_einsum(op: onnx.OnnxOp, x: Value, y: Value) -> Value:
    """Einsum = a product between moves, however many, since it may be a part of attention."""
    return einsum(explicit(op.equation), [x, y])


@lowers(onnx.RotaryEmbedding(*operands), approximate=True)
def adopt_onnx_rotary_embedding(op: onnx.OnnxOp, root: Value) -> Value:
    """ONNX's RotaryEmbedding = RotaryEmbedding, on the rows of the tables at `positions`."""
    return adoption.rotary_embedding(op, root)


@lowers(onnx.RMSNormalization, approximate=True)
def adopt_onnx_rms_norm(op: onnx.OnnxOp, x: Value, scale: Value) -> Value | Never:
    """RMSNormalization = RMSNorm, where it was not lowered to its parts."""
    axis = ops.positive_axis(op.axis, x.rank)
    if op.stash_type != 1 or scale.shape != x.shape[axis:]:
        return never("its statistics are not in float32, or its scale is broadcast")
    return ops.RMSNorm(x, scale, axis=axis, epsilon=op.epsilon)


@lowers(onnx.GroupNormalization, approximate=True)
def adopt_onnx_group_norm(op: onnx.OnnxOp, x: Value, scale: Value, bias: Value) -> Value | Never:
    """GroupNormalization = GroupNorm."""
    if op.version < 21 or op.stash_type != 1:
        return never("it has a scale for each group, or its statistics are not in float32")
    if x.dtype == np.float64:
        return never("it takes the statistics of float64 in float32")
    return ops.GroupNorm(x, scale, bias, groups=op.num_groups, epsilon=op.epsilon)


def _groups_as_channels(x: Value) -> Value:
    ones, zeros = np.ones(2, x.dtype), np.zeros(2, x.dtype)
    groups = ops.reshape(x, [ops.size(x, 0), 2, ops.size(x, 2) * 2])
    norm: Value = onnx.InstanceNormalization(groups, ones, zeros, version=22, epsilon=0.25)
    return norm


@lowers(
    onnx.InstanceNormalization(named(y, ops.Reshape(x, shape)), scale, bias),
    approximate=True,
    examples=[example(_groups_as_channels, ["n", 4, 3])],
)
def find_onnx_group_norm(
    op: onnx.OnnxOp, y: Value, x: Value, shape: Value, scale: Value, bias: Value
) -> Value | Never:
    """InstanceNormalization(x with each group as one channel) = GroupNorm(x)."""
    if x.rank < 2 or y.rank < 3 or x.shape[0] != y.shape[0] or (scale.splat, bias.splat) != (1, 0):
        return never("the reshape changes the batch, or the norm has parameters")
    channels, groups = x.static_size(1), y.static_size(1)
    if not groups or channels % groups:
        return never("the groups do not divide the channels")
    ones, zeros = (np.full(channels, number, x.dtype) for number in (1, 0))
    return ops.Reshape(ops.GroupNorm(x, ones, zeros, groups=groups, epsilon=op.epsilon), shape)


@lowers(onnx.LSTM(*operands), onnx.GRU(*operands), approximate=True)
def adopt_onnx_recurrent_layer(op: onnx.OnnxOp, root: Value) -> list[Value | None] | Never:
    """ONNX's LSTM and GRU = LSTM and GRU, with the usual activations and no peepholes."""
    return adoption.recurrent_layer(op, root)
