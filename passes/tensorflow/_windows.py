"""Reads the attributes of TensorFlow's sliding windows: padding, strides and data format."""

from __future__ import annotations

from typing import Any

from canon import CanonError, Value, ops
from canon.ops import Size

from ..lowering.windows import Window, same_window


def window(op: Any, axis: int, size: Size, taps: Size, stride: Size, dilation: int = 1) -> Window:
    """The window of `op` along an axis of `size` cells, which is `axis` of its input."""
    if any(isinstance(n, int) and n < 1 for n in (taps, stride, dilation)):
        raise CanonError("windows, strides and dilations must be positive")
    if op.padding == "VALID":
        return Window(taps, stride, dilation, 0, 0)
    if op.padding == "EXPLICIT":
        pads = op.explicit_paddings[2 * axis : 2 * axis + 2]
        if len(pads) != 2 or min(pads) < 0:
            raise CanonError("explicit_paddings must have two sizes for each axis")
        return Window(taps, stride, dilation, *pads)
    return same_window(size, taps, stride, dilation)


def spatial_axes(op: Any) -> list[int]:
    """The spatial axes of the input of `op`."""
    return [axis for axis, letter in enumerate(op.data_format) if letter not in "NC"]


def spatial(op: Any, name: str) -> list[int]:
    """The spatial entries of an attribute of `op` that has one for each axis."""
    values, letters = getattr(op, name), op.data_format
    if len(values) != len(letters) or values[0] != 1 or values[letters.index("C")] != 1:
        raise CanonError(f"{name} must have {len(letters)} entries, with 1 for batch and channels")
    return [values[axis] for axis in spatial_axes(op)]


def channels_first(op: Any, x: Value) -> Value:
    """An image in the format of `op`, as canonical ops take it."""
    x = ops.with_rank(x, len(op.data_format))
    return ops.transpose(x, [0, op.data_format.index("C"), *spatial_axes(op)])


def in_format(op: Any, x: Value) -> Value:
    """The inverse of `channels_first`."""
    return x if op.data_format[1] == "C" else ops.Transpose(x, perm=[0, *range(2, x.rank), 1])
