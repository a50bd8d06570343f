"""Explicit padding before a convolution or pool becomes its `pads`, and so do crops after one."""

from __future__ import annotations

from functools import partial
from typing import Any, TypeAlias

import numpy as np

from canon import (
    FLOATS,
    Never,
    Value,
    const,
    either,
    exclusive,
    made_by,
    named,
    never,
    ops,
    variables,
)
from canon.ops import Conv, MaxPool, Pad, Reshape, Slice, Transpose
from canon.symbolic import nonnegative

from ..support.attributes import with_attributes
from ..support.axes import same_axes
from ..support.examples import example
from ..support.queries import elements, holds_sizes, never_negative, scalar
from ..support.simplification import simplification
from .reshapes import can_sink
from .slices import bounds

Padding: TypeAlias = dict[int, tuple[Any, Any]]
"""The cells before and after each axis that has any."""

x, y, w, a, b, c, s, xs = variables("x y w a b c s xs")


def _padding(x: Value) -> tuple[Padding, Any]:
    """The padding that `x` has from a Pad, perhaps before a change of layout, and its fill."""
    if made_by(x, Pad):
        _, before, after, fill = x.operands
        if holds_sizes(before) and holds_sizes(after):
            pairs = enumerate(zip(elements(before), elements(after), strict=True))
            return {axis: pair for axis, pair in pairs if pair != (0, 0)}, scalar(fill)
    elif (made_by(x, Transpose) and not made_by(x.operands[0], Transpose)) or (
        can_sink(x) and made_by(x.operands[0], Pad)
    ):
        padding, fill = _padding(x.operands[0])
        places = _places(x, list(padding))
        if places is not None:
            return dict(zip(places, padding.values(), strict=True)), fill
    return {}, None


def _places(x: Value, axes: list[int]) -> tuple[int, ...] | None:
    """Where the transpose or reshape `x` puts these axes of its operand."""
    if isinstance(x.op, Transpose):
        return tuple(map(x.op.perm.index, axes))
    return same_axes(x.shape, x.operands[0].shape, axes)


def _unpadded(x: Value, axes: list[int]) -> Value:
    """`x` without its `_padding` along `axes`."""
    if not axes:
        return x
    source, *others = x.operands
    if made_by(x, Pad):
        counts = [[0 if k in axes else n for k, n in enumerate(ops.entries(v))] for v in others[:2]]
        return Pad(source, ops.vector(counts[0]), ops.vector(counts[1]), others[2])
    padded = list(_padding(source)[0])
    origin = dict(zip(_places(x, padded) or (), padded, strict=True))
    inner = _unpadded(source, [origin[axis] for axis in axes])
    if made_by(x, Transpose):
        return x.op(inner)
    sizes = [ops.size(inner, origin[k]) if k in axes else ops.size(x, k) for k in range(x.rank)]
    return ops.reshape(inner, sizes)


def _absorbed(op: Any, x: Value, padding: Padding, *others: Value) -> Value | Never:
    """The convolution or pool `op` on `x`, with as much of `padding` in its pads as they hold."""
    pads, axes = list(op.pads), []
    for axis, (low, high) in padding.items():
        if axis >= 2 and isinstance(low, int) and isinstance(high, int):  # Spatial and static.
            pair = pads[axis - 2][0] + low, pads[axis - 2][1] + high
            if isinstance(op, Conv) or max(pair) < op.window[axis - 2]:
                pads[axis - 2] = pair
                axes.append(axis)
    if not axes:
        return never("the padding is dynamic, on no spatial axis, or as wide as a pool's window")
    return with_attributes(op, pads=pads)(_unpadded(x, axes), *others)


def _in_any_layout(pad: Any) -> Any:
    return named(y, either(pad, Reshape(pad, s), Transpose(pad), Transpose(Reshape(pad, s))))


@simplification(Conv(_in_any_layout(Pad(x, a, b, 0)), w))
def fold_pad_into_conv(op: Conv, y: Value, w: Value) -> Value | Never:
    """conv(pad(x, 0)) = conv(x) with larger pads."""
    return _absorbed(op, y, _padding(y)[0], w)


@simplification(MaxPool(_in_any_layout(Pad(x, a, b, c))))
def fold_pad_into_pool(op: MaxPool, x: Value, y: Value) -> Value | Never:
    """max_pool(pad(x, c)) = max_pool(x) with larger pads, if no element is less than c."""
    padding, fill = _padding(y)
    if fill is None or x.dtype not in FLOATS:
        return never("the fill is not a float constant")
    # With no element in a window, the pool would give the lowest value and not c.
    cells = [y.shape[axis] - sum(pair) for axis, pair in padding.items()]
    filled = all(isinstance(count, int) and count for count in cells)
    unseen = fill == -np.inf or (fill <= 0 and filled and never_negative(x))
    return (
        _absorbed(op, y, padding)
        if unseen
        else never("the fill might be the largest value in a window")
    )


def _cropped(axis: int, strides: list[int], x: Value, w: Value) -> Value:
    """An example: a padded convolution that loses its first and last cell along `axis`."""
    count = len(strides)
    before, after = ([0, *widths[:count], 0] for widths in ([1, 2, 0], [3, 0, 0]))
    x = Pad(x, const(before), const(after), const(0, x.dtype))
    x = Transpose(x, perm=[0, count + 1, *range(1, count + 1)])
    pads = [(1, 0), (0, 2), (2, 1)][:count]
    y = Conv(x, w, strides=strides, dilations=[2, 1, 1][:count], pads=pads)
    return ops.slice_axis(y, axis, 1, ops.size(y, axis) - 1)


# The spatial sizes, the axis that is cropped, and the strides.
_CROPS: list[tuple[list[Any], int, list[int]]] = [
    ([4, 3], 2, [1, 1]),
    (["h", 5], 2, [1, 2]),
    ([2, 3, 2], 3, [2, 1, 2]),
    ([2, 2, 3], 4, [1, 2, 1]),
]


@simplification(
    Slice(exclusive(named(y, Conv(x, w))), *xs, step=1),
    examples=[
        example(partial(_cropped, axis, strides), ["n", *sizes, 2], [2] * (2 + len(sizes)))
        for sizes, axis, strides in _CROPS
    ],
)
def crop_conv(op: Slice, root: Value, x: Value, y: Any, w: Value) -> Value | Never:
    """A slice of y = conv(x, w) that takes off only what padding added = less padding.

    The padding may be the convolution's own, or that of a Pad of zeros before it.
    """
    ends, axis, conv = bounds(root), op.axis, y.op
    spatial = axis - 2  # The batch and the channels come first.
    if ends is None or spatial < 0 or conv.strides[spatial] != 1:
        return never("the bounds are not known, or the axis is not a spatial one of stride 1")
    padding, fill = _padding(x)
    has_pad = axis in padding and fill == 0 and not np.signbit(fill)
    # Each is a pair: the cells at the start of the axis, and those at its end.
    own, explicit = conv.pads[spatial], padding[axis] if has_pad else (0, 0)
    cut = (ends[0], y.shape[axis] - ends[1])
    remaining = tuple(own[side] + explicit[side] - cut[side] for side in (0, 1))
    if not all(isinstance(count, int) and count >= 0 for count in remaining):
        return never("the slice takes off more than the padding added, or what is left is dynamic")
    image = _unpadded(x, [axis] if has_pad else [])
    # A slice may be empty, but runtimes refuse a convolution that is. So a cell must be left for
    # every size, or as many as the image has. The exception is a cut that is nothing at some sizes:
    # it undoes the rounding up by which TensorFlow spells a dilation, and is part of that op.
    kept = root.shape[axis]
    leaves_cells = nonnegative(kept - 1) or nonnegative(kept - image.shape[axis])
    always_cuts = nonnegative(sum(cut) - 1)
    if always_cuts and not leaves_cells:
        return never("the convolution might be left empty")
    pads = [*conv.pads[:spatial], remaining, *conv.pads[spatial + 1 :]]
    return with_attributes(conv, pads=pads)(image, w)
