"""Convolutions and pools: one spelling of their attributes, and no axis that they do not use."""

from __future__ import annotations

from typing import Any

from canon import Never, Value, either, never, one_of, ops, variables
from canon.ops import AvgPool, Conv, ConvTranspose, MaxPool

from ..support.attributes import with_attributes
from ..support.simplification import simplification
from .reshapes import RESHAPE_VANISHES, RESHAPED, can_sink

x, w = variables("x w")
_POOL = one_of(MaxPool, AvgPool)


def _spans(op: Any, operands: tuple[Value, ...]) -> list[Any]:
    """How many cells a window covers along each axis."""
    if not isinstance(op, Conv):
        return list(op.window)
    return [(n - 1) * d + 1 for n, d in zip(operands[1].shape[2:], op.dilations, strict=True)]


@simplification(Conv(x, w), _POOL(x))
def trim_window(op: Any, root: Value, x: Value) -> Value | Never:
    """Unread padding, the stride of a lone window and the dilation of a lone tap all go."""
    operands = root.operands
    spans, pads, strides = _spans(op, operands), list(op.pads), list(op.strides)
    for k, (size, count) in enumerate(zip(x.shape[2:], root.shape[2:], strict=True)):
        low = pads[k][0]
        # How far the last window reaches past the image. It is negative if it stops short.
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
        return never("the pads, strides and dilations are as small as they can be")
    return with_attributes(op, **changes)(*operands)


@simplification(_POOL(x))
def reduce_whole_image(op: Any, x: Value) -> Value | Never:
    """A pool whose window spans each axis or is one cell = a reduction over those that it spans."""
    spanned = []
    for k, size in enumerate(x.shape[2:]):
        window, stride = op.window[k], op.strides[k]
        if op.pads[k] != (0, 0) or not (window == size or window == stride == 1):
            return never("an axis is padded, or the window slides along it")
        if window != 1:
            spanned.append(k + 2)
    kind = ops.ReduceMax if isinstance(op, MaxPool) else ops.ReduceMean
    return kind(x, axes=spanned) if spanned else x


_ROW = either(RESHAPED, ops.Transpose(RESHAPED))


@simplification(one_of(Conv, ConvTranspose)(_ROW, w), _POOL(_ROW), yields_to=RESHAPE_VANISHES)
def drop_unit_window_axis(op: Any, root: Value, y: Value, w: Any = None) -> Value | Never:
    """A window op on an image that was reshaped to one row = the op with one axis fewer."""
    image = root.operands[0]
    window = op.window if w is None else w.shape[2:]
    idle = (
        k for k, n in enumerate(window) if n == image.shape[k + 2] == 1 and op.pads[k] == (0, 0)
    )
    k = next(idle, None)
    if k is None or len(window) == 1:
        return never("no unpadded axis has one cell and one tap, or it is the only axis")
    if not can_sink(y) or y.operands[0].rank >= y.rank:
        return never("the reshape cannot sink, or adds no axis")
    per_axis = {name: v for name, v in op.attributes.items() if isinstance(v, tuple)}
    narrow = with_attributes(op, **{name: v[:k] + v[k + 1 :] for name, v in per_axis.items()})
    return ops.expand_dims(narrow(*[ops.squeeze(v, [k + 2]) for v in root.operands]), [k + 2])
