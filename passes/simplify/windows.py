"""Convolutions and pools: their padding is an attribute, and no more than they read."""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import Value, const, exclusive, named, one_of, ops, rule, variables
from canon.ops import AvgPool, Conv, ConvTranspose, MaxPool, Pad, Slice

from .examples import example
from .queries import elements, holds_sizes, made_by, never_negative, scalar
from .reshapes import RESHAPED, can_sink, with_attributes
from .slices import bounds

x, y, w, a, b, c, xs = variables("x y w a b c xs")
_POOL = one_of(MaxPool, AvgPool)


def _padded(op: Any, before: Value, after: Value) -> list[tuple[int, int]] | None:
    """The pads of `op` with those of a Pad before it, if these are numbers, and all spatial."""
    if not (before.constant and after.constant) or any(before.ints[:2] + after.ints[:2]):
        return None
    rows = zip(op.pads, before.ints[2:], after.ints[2:], strict=True)
    return [(low + more_low, high + more_high) for (low, high), more_low, more_high in rows]


@rule(Conv(Pad(x, a, b, 0), w))
def fold_pad_into_conv(op: Conv, x: Value, a: Value, b: Value, w: Value) -> Value | None:
    """conv(pad(x, 0)) = conv(x) with larger pads."""
    pads = _padded(op, a, b)
    return None if pads is None else with_attributes(op, pads=pads)(x, w)


@rule(MaxPool(Pad(x, a, b, c)))
def fold_pad_into_pool(op: MaxPool, x: Value, a: Value, b: Value, c: Value) -> Value | None:
    """max_pool(pad(x, c)) = max_pool(x) with larger pads, if no element is less than c."""
    pads, fill = _padded(op, a, b), scalar(c)
    if (
        pads is None
        or fill is None
        or any(max(p) >= n for p, n in zip(pads, op.window, strict=True))
    ):
        return None
    # With no element in a window, the pool would give the lowest value and not c.
    filled = all(isinstance(size, int) and size for size in x.shape[2:])
    if fill == -np.inf or (x.dtype.kind == "f" and fill <= 0 and filled and never_negative(x)):
        return with_attributes(op, pads=pads)(x)
    return None


def _spans(op: Any, operands: tuple[Value, ...]) -> list[Any]:
    """How many cells a window covers along each axis."""
    if not isinstance(op, Conv):
        return list(op.window)
    return [(n - 1) * d + 1 for n, d in zip(operands[1].shape[2:], op.dilations, strict=True)]


@rule(Conv(x, w), _POOL(x))
def trim_window(op: Any, root: Value, x: Value) -> Value | None:
    """Padding that no window reaches, the stride of a lone window and the dilation of a lone tap go."""
    operands = root.operands
    spans, pads, strides = _spans(op, operands), list(op.pads), list(op.strides)
    for k, (size, count) in enumerate(zip(x.shape[2:], root.shape[2:], strict=True)):
        low = pads[k][0]
        needed = (count - 1) * strides[k] + spans[k] - low - size
        if isinstance(needed, int) and isinstance(count, int) and count > 0:
            pads[k] = low, max(needed, 0)
            strides[k] = 1 if count == 1 and needed >= 0 else strides[k]
    changes = {"pads": tuple(pads), "strides": tuple(strides)}
    if isinstance(op, Conv):
        changes["dilations"] = tuple(
            1 if n == 1 else d for n, d in zip(spans, op.dilations, strict=True)
        )
    if all(getattr(op, name) == value for name, value in changes.items()):
        return None
    return with_attributes(op, **changes)(*operands)


@rule(_POOL(x))
def reduce_whole_image(op: Any, x: Value) -> Value | None:
    """A pool whose window spans each axis or is one cell = a reduction over those that it spans."""
    rows = list(enumerate(zip(x.shape[2:], op.window, op.strides, op.pads, strict=True), 2))
    axes = [axis for axis, (size, window, _, _) in rows if window == size != 1]
    for _, (size, window, stride, pads) in rows:
        if pads != (0, 0) or not (window == size or window == stride == 1):
            return None
    kind = ops.ReduceMax if isinstance(op, MaxPool) else ops.ReduceMean
    return kind(x, axes=axes) if axes else x


def _cropped(x: Value, w: Value) -> Value:
    x = Pad(x, const([0, 0, 1, 2]), const([0, 0, 3, 0]), const(0, x.dtype))
    y = Conv(x, w, strides=[1, 1], dilations=[2, 1], pads=[(1, 0), (0, 1)])
    return ops.slice_axis(y, 2, 1, ops.size(y, 2) - 2)


@rule(
    Slice(exclusive(named(y, Conv(x, w))), *xs, step=1),
    examples=[example(_cropped, ["n", 2, size, 3], [2, 2, 2, 2]) for size in (4, "h")],
)
def crop_conv(op: Slice, root: Value, x: Value, y: Any, w: Value) -> Value | None:
    """A slice of a convolution that takes off only what padding added = less padding."""
    ends, axis, conv = bounds(root), op.axis, y.op
    if ends is None or axis < 2 or conv.strides[axis - 2] != 1:
        return None
    cut = ends[0], y.shape[axis] - ends[1]
    pads = list(conv.pads)
    outer = x.operands if made_by(x, Pad) else ()
    explicit = bool(outer) and all(map(holds_sizes, outer[1:3])) and scalar(outer[3]) == 0
    extra = [elements(counts)[axis] for counts in outer[1:3]] if explicit else [0, 0]
    left = [own + more - less for own, more, less in zip(pads[axis - 2], extra, cut, strict=True)]
    if not all(isinstance(count, int) and count >= 0 for count in left):
        return None
    pads[axis - 2] = tuple(left)
    if explicit:
        rest = [[0 if k == axis else n for k, n in enumerate(ops.entries(v))] for v in outer[1:3]]
        x = Pad(outer[0], *map(ops.vector, rest), outer[3])
    return with_attributes(conv, pads=pads)(x, w)


@rule(one_of(Conv, ConvTranspose)(RESHAPED, w), _POOL(RESHAPED))
def drop_unit_window_axis(op: Any, root: Value, y: Value, w: Any = None) -> Value | None:
    """A window op on an image that was reshaped to one row = the op with one axis fewer."""
    window = op.window if w is None else w.shape[2:]
    idle = (k for k, n in enumerate(window) if n == y.shape[k + 2] == 1 and op.pads[k] == (0, 0))
    k = next(idle, None)
    if k is None or len(window) == 1 or not can_sink(y) or y.operands[0].rank >= y.rank:
        return None
    per_axis = {name: v for name, v in op.attributes.items() if isinstance(v, tuple)}
    narrow = with_attributes(op, **{name: v[:k] + v[k + 1 :] for name, v in per_axis.items()})
    return ops.expand_dims(narrow(*[ops.squeeze(v, [k + 2]) for v in root.operands]), [k + 2])
