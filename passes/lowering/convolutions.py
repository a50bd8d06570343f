"""Convolutions with the channels first, also of integers and with dynamic pads or groups."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from canon import (
    FLOATS,
    Value,
    ops,
)
from canon.ops import Size

from .sizes import iota, product, settled
from .windows import Window, pad, static_pads, unfold


def _steps(windows: Sequence[Window]) -> dict[str, Any]:
    return {"strides": [w.stride for w in windows], "dilations": [w.dilation for w in windows]}


def convolve(x: Value, w: Value, windows: Sequence[Window], groups: Size) -> Value:
    """The convolution of `x` [N, C, ...] with `w` [M, C / groups, ...]."""
    if x.dtype not in FLOATS:
        return _conv_of_integers(x, w, windows, groups)
    if isinstance(groups, Value):
        batch, _, *sizes = ops.sizes(x)
        apart = ops.reshape(x, [batch * groups, ops.size(w, 1), *sizes])
        return _own_channels(convolve(apart, w, windows, 1), batch, groups)
    x, pads = static_pads(x, windows)
    return ops.Conv(x, w, pads=pads, groups=groups, **_steps(windows))


def convolve_transposed(
    x: Value, w: Value, windows: Sequence[Window], groups: Size, sizes: Sequence[Size]
) -> Value:
    """The adjoint of `convolve`, with `w` [C, M / groups, ...], for an image of these `sizes`."""
    if isinstance(groups, Value):
        w, batch = _regrouped(w, groups), ops.size(x, 0)
        apart = ops.reshape(x, [batch * groups, ops.size(w, 0), *ops.sizes(x)[2:]])
        return _own_channels(convolve_transposed(apart, w, windows, 1, sizes), batch, groups)
    # For each axis, the crop that the op's `pads` can make, or None if a Slice must make it; and
    # the zeros to add where the image is longer than the windows reach.
    crops, spare = [], []
    for given, size, at in zip(ops.sizes(x)[2:], sizes, windows, strict=True):
        # Cells past the last window are zeros. As `pads` can only crop, a Pad adds them.
        after = settled((given - 1) * at.stride + at.span - at.before - size)
        static = isinstance(at.before, int) and isinstance(after, int) and x.dtype in FLOATS
        inside = static and (after >= 0 or (isinstance(at.span, int) and at.before < at.span))
        crops.append((at.before, max(after, 0)) if inside else None)
        spare.append((0, settled(ops.maximum(-after, 0))))
    if x.dtype in FLOATS:
        pads: list[Any] = [crop or (0, 0) for crop in crops]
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
