"""Lowers TensorFlow's convolutions. Canonical ones are channels-first, so transposes wrap them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from canon import CanonError, Value, one_of, ops, rule, variables
from canon.dialects import tensorflow as tf
from canon.ops import Size

from ..lowering.convolutions import convolve, convolve_transposed
from ..lowering.sizes import listed, settled, size_vector
from ..lowering.windows import Window
from ._windows import channels_first, in_format, spatial, spatial_axes, window

x, w, shape = variables("x w shape")


@rule(one_of(tf.Conv2D, tf.Conv3D)(x, w))
def lower_conv(op: Any, x: Value, w: Value) -> Value | bool:
    """Conv2D = Conv, with a group for each time that the filter's channels go into the input's."""
    if x.pending or w.pending:
        return False
    x, w = channels_first(op, x), _weights(op, w)
    groups = _groups(ops.size(x, 1), ops.size(w, 1))
    return in_format(op, convolve(x, w, _windows(op, ops.sizes(x)[2:], w), groups))


@rule(tf.DepthwiseConv2dNative)
def lower_depthwise_conv(op: Any, x: Value, w: Value) -> Value | bool:
    """DepthwiseConv2dNative = Conv, with a group for each channel."""
    if x.pending or w.pending:
        return False
    x, w = channels_first(op, x), ops.with_rank(w, 4)
    height, width, channels, multiplier = ops.sizes(w)
    w = _weights(op, ops.reshape(w, [height, width, 1, channels * multiplier]))
    groups = _groups(channels if isinstance(channels, int) else ops.size(x, 1), 1)
    return in_format(op, convolve(x, w, _windows(op, ops.sizes(x)[2:], w), groups))


@rule(one_of(tf.Conv2DBackpropInput, tf.Conv3DBackpropInputV2)(shape, w, x))
def lower_conv_backprop_input(op: Any, shape: Value, w: Value, x: Value) -> Value | bool:
    """Conv2DBackpropInput = ConvTranspose, cropped or padded to the given shape."""
    if shape.pending or x.pending or w.pending:
        return False
    x, w = channels_first(op, x), _weights(op, w)
    channels, *sizes = _input_sizes(op, shape, ops.size(w, 1))
    groups = _groups(channels, ops.size(w, 1))
    return in_format(op, convolve_transposed(x, w, _windows(op, sizes, w), groups, sizes))


def _input_sizes(op: Any, shape: Value, channels: Size) -> list[Size]:
    """The channels and spatial sizes in `shape`, which may have just a height and a width."""
    axes, rank = [op.data_format.index("C"), *spatial_axes(op)], len(op.data_format)
    if rank == 4 and not shape.facts.static:
        # Its length is fed. Put `channels` behind it, and pick by whether it has two entries.
        given = size_vector(shape)
        picks = ops.Select(ops.Equal(ops.vector(ops.sizes(given)), 2), ops.vector([2, 0, 1]), axes)
        return ops.entries(ops.Gather(ops.vector([given, channels]), picks, axis=0))
    if rank == 4 and shape.shape == (2,):
        return [channels, *ops.entries(shape)]
    sizes = listed(shape, rank)
    return [sizes[axis] for axis in axes]


def _weights(op: Any, w: Value) -> Value:
    """A filter [..., in, out] as [out, in, ...]."""
    rank = len(op.data_format)
    return ops.Transpose(ops.with_rank(w, rank), perm=[rank - 1, rank - 2, *range(rank - 2)])


def _groups(channels: Size, each: Size) -> Size:
    for n in (channels, each):
        if isinstance(n, int) and n < 1:
            raise CanonError("it needs at least one channel")
    if isinstance(channels, int) and isinstance(each, int) and channels % each:
        raise CanonError(f"a filter for {each} channels does not fit {channels}")
    return settled(channels // each)


def _windows(op: Any, sizes: Sequence[Size], w: Value) -> list[Window]:
    columns = (sizes, ops.sizes(w)[2:], spatial(op, "strides"), spatial(op, "dilations"))
    return [window(op, *row) for row in zip(spatial_axes(op), *columns, strict=True)]
