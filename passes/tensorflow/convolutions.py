"""Lowers TensorFlow's convolutions. Canonical ones are channels-first, so transposes wrap them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from canon import CanonError, Value, one_of, ops, rule, variables
from canon.dialects import tensorflow as tf
from canon.ops import Size

from ._sizes import iota, listed, product, settled, size_vector
from ._windows import (
    Window,
    channels_first,
    in_format,
    pad,
    spatial,
    spatial_axes,
    static_pads,
    unfold,
    window,
)

x, w, shape = variables("x w shape")


@rule(one_of(tf.Conv2D, tf.Conv3D)(x, w))
def lower_conv(op: Any, x: Value, w: Value) -> Value | bool:
    """Conv2D = Conv, with a group for each time that the filter's channels go into the input's."""
    if x.pending or w.pending:
        return False
    x, w = channels_first(op, x), _weights(op, w)
    groups = _groups(ops.size(x, 1), ops.size(w, 1))
    return in_format(op, _conv(x, w, _windows(op, ops.sizes(x)[2:], w), groups))


@rule(tf.DepthwiseConv2dNative)
def lower_depthwise_conv(op: Any, x: Value, w: Value) -> Value | bool:
    """DepthwiseConv2dNative = Conv, with a group for each channel."""
    if x.pending or w.pending:
        return False
    x, w = channels_first(op, x), ops.with_rank(w, 4)
    height, width, channels, multiplier = ops.sizes(w)
    w = _weights(op, ops.reshape(w, [height, width, 1, channels * multiplier]))
    groups = _groups(channels if isinstance(channels, int) else ops.size(x, 1), 1)
    return in_format(op, _conv(x, w, _windows(op, ops.sizes(x)[2:], w), groups))


@rule(one_of(tf.Conv2DBackpropInput, tf.Conv3DBackpropInputV2)(shape, w, x))
def lower_conv_backprop_input(op: Any, shape: Value, w: Value, x: Value) -> Value | bool:
    """Conv2DBackpropInput = ConvTranspose, cropped or padded to the given shape."""
    if shape.pending or x.pending or w.pending:
        return False
    x, w = channels_first(op, x), _weights(op, w)
    channels, *sizes = _input_sizes(op, shape, ops.size(w, 1))
    groups = _groups(channels, ops.size(w, 1))
    return in_format(op, _conv_transpose(x, w, _windows(op, sizes, w), groups, sizes))


def _input_sizes(op: Any, shape: Value, channels: Size) -> list[Size]:
    """The channels and spatial sizes in `shape`, which may have just a height and a width."""
    axes, rank = [op.data_format.index("C"), *spatial_axes(op)], len(op.data_format)
    if rank == 4 and not shape.facts.static:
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


def _steps(windows: Sequence[Window]) -> dict[str, Any]:
    return {"strides": [w.stride for w in windows], "dilations": [w.dilation for w in windows]}


def _conv(x: Value, w: Value, windows: Sequence[Window], groups: Size) -> Value:
    if x.dtype.kind != "f":
        return _conv_of_integers(x, w, windows, groups)
    if isinstance(groups, Value):
        batch, _, *sizes = ops.sizes(x)
        apart = ops.reshape(x, [batch * groups, ops.size(w, 1), *sizes])
        return _own_channels(_conv(apart, w, windows, 1), batch, groups)
    x, pads = static_pads(x, windows)
    return ops.Conv(x, w, pads=pads, groups=groups, **_steps(windows))


def _conv_transpose(
    x: Value, w: Value, windows: Sequence[Window], groups: Size, sizes: Sequence[Size]
) -> Value:
    if isinstance(groups, Value):
        w, batch = _regrouped(w, groups), ops.size(x, 0)
        apart = ops.reshape(x, [batch * groups, ops.size(w, 0), *ops.sizes(x)[2:]])
        return _own_channels(_conv_transpose(apart, w, windows, 1, sizes), batch, groups)
    crops, spare = [], []
    for given, size, at in zip(ops.sizes(x)[2:], sizes, windows, strict=True):
        # Cells past the last window are zeros. As `pads` can only crop, a Pad adds them.
        after = settled((given - 1) * at.stride + at.span - at.before - size)
        static = isinstance(at.before, int) and isinstance(after, int) and x.dtype.kind == "f"
        inside = static and (after >= 0 or (isinstance(at.span, int) and at.before < at.span))
        crops.append((at.before, max(after, 0)) if inside else None)
        spare.append((0, settled(ops.maximum(-after, 0))))
    if x.dtype.kind == "f":
        pads = [crop or (0, 0) for crop in crops]
        y = ops.ConvTranspose(x, w, pads=pads, groups=groups, **_steps(windows))
    else:
        y = _conv_transpose_of_integers(x, w, windows, groups)
    y = pad(y, spare)
    for axis, (crop, size, at) in enumerate(zip(crops, sizes, windows, strict=True), 2):
        y = y if crop else ops.slice_axis(y, axis, at.before, at.before + size)
    return y


def _regrouped(w: Value, groups: Size) -> Value:
    """Weights [groups * a, b, ...] as [a, groups * b, ...]."""
    channels, each, *taps = ops.sizes(w)
    split = ops.reshape(w, [groups, channels // groups, each, *taps])
    swapped = ops.Transpose(split, perm=[1, 0, *range(2, split.rank)])
    return ops.reshape(swapped, [channels // groups, groups * each, *taps])


def _own_channels(y: Value, batch: Size, groups: Size) -> Value:
    """The result of a grouped convolution, from that of every filter on every group.

    `groups` is an attribute, so where channels are dynamic the groups go into the batch instead.
    There is almost always just one, and then no work is wasted.
    """
    _, channels, *sizes = ops.sizes(y)
    own = iota(channels) + iota(channels) // (channels // groups) * channels
    return ops.Gather(ops.reshape(y, [batch, groups * channels, *sizes]), own, axis=1)


def _conv_of_integers(x: Value, w: Value, windows: Sequence[Window], groups: Size) -> Value:
    """Conv takes floats only, so this is the product of the weights and the unfolded windows."""
    cells = unfold(x, windows)
    positions, taps = range(2, cells.rank, 2), range(3, cells.rank, 2)
    batch, sizes = ops.size(x, 0), [ops.size(cells, axis) for axis in positions]
    filters, inner = ops.size(w, 0), product(ops.sizes(w)[1:])
    columns = ops.Transpose(cells, perm=[0, 1, *taps, *positions])
    y = ops.MatMul(
        ops.reshape(w, [1, groups, filters // groups, inner]),
        ops.reshape(columns, [batch, groups, inner, product(sizes)]),
    )
    return ops.reshape(y, [batch, filters, *sizes])


def _conv_transpose_of_integers(
    x: Value, w: Value, windows: Sequence[Window], groups: Size
) -> Value:
    """The flipped weights, convolved over `x` with zeros between its cells."""
    for axis, at in enumerate(windows, 2):
        sizes = ops.sizes(x)
        sizes[axis] *= at.stride
        spaced = pad(ops.expand_dims(x, [axis + 1]), [(0, at.stride - 1)], first=axis + 1)
        x = ops.slice_axis(ops.reshape(spaced, sizes), axis, 0, sizes[axis] - (at.stride - 1))
    taps = range(2, w.rank)
    flipped = ops.Reverse(ops.Transpose(_regrouped(w, groups), perm=[1, 0, *taps]), axes=taps)
    full = [Window(at.taps, 1, at.dilation, at.span - 1, at.span - 1) for at in windows]
    return _conv_of_integers(x, flipped, full, groups)
