"""The geometry of TensorFlow's sliding windows, for static and dynamic sizes alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from canon import CanonError, Value, const, ops
from canon.ops import Size

from ._sizes import iota, settled


class Window(NamedTuple):
    """How a window slides along one axis, which has `before` and `after` cells of padding."""

    taps: Size
    stride: Size
    dilation: int
    before: Size
    after: Size

    @property
    def span(self) -> Size:
        return settled((self.taps - 1) * self.dilation + 1)

    @property
    def static(self) -> bool:
        return isinstance(self.before, int) and isinstance(self.after, int)


def window(op: Any, axis: int, size: Size, taps: Size, stride: Size, dilation: int = 1) -> Window:
    """The window of `op` along an axis of `size` cells, which is `axis` of its input."""
    if any(isinstance(n, int) and n < 1 for n in (taps, stride, dilation)):
        raise CanonError("windows, strides and dilations must be positive")
    bare = Window(taps, stride, dilation, 0, 0)
    if op.padding == "VALID":
        return bare
    if op.padding == "EXPLICIT":
        pads = op.explicit_paddings[2 * axis : 2 * axis + 2]
        if len(pads) != 2 or min(pads) < 0:
            raise CanonError("explicit_paddings must have two sizes for each axis")
        return Window(taps, stride, dilation, *pads)
    most = bare.span - 1
    total = settled(ops.maximum(most - (size - 1) % stride, 0))
    if isinstance(total, int):
        return Window(taps, stride, dilation, total // 2, total - total // 2)
    # Padding to the most at the end adds no window, and keeps the result's size simple.
    before = 0 if isinstance(most, int) and most < 2 else settled(total // 2)
    return Window(taps, stride, dilation, before, settled(most - before))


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


def lowest(dtype: Any) -> Any:
    """The padding that no maximum notices."""
    return -np.inf if dtype.kind == "f" else np.iinfo(dtype).min


def pad(x: Value, pads: Sequence[tuple[Size, Size]], fill: Any = 0, first: int = 2) -> Value:
    """`x` with `pads` on the axes from `first` on."""
    if all(isinstance(n, int) and n == 0 for pair in pads for n in pair):
        return x
    rest = [0] * (x.rank - first - len(pads))
    before, after = (ops.vector([*[0] * first, *side, *rest]) for side in zip(*pads, strict=True))
    return ops.Pad(x, before, after, const(fill, x.dtype))


def static_pads(x: Value, windows: Sequence[Window], fill: Any = 0) -> tuple[Value, list[Any]]:
    """`x` with the pads that depend on a dynamic size, and the others, for an attribute."""
    dynamic = [(0, 0) if w.static else (w.before, w.after) for w in windows]
    return pad(x, dynamic, fill), [(w.before, w.after) if w.static else (0, 0) for w in windows]


def unfold(x: Value, windows: Sequence[Window], fill: Any = 0, first: int = 2) -> Value:
    """`x` with two axes for each from `first` on: the position of a window, and the tap in it."""
    x = pad(x, [(w.before, w.after) for w in windows], fill, first)
    for axis, w in reversed(list(enumerate(windows, first))):
        starts = iota((ops.size(x, axis) - w.span) // w.stride + 1) * w.stride
        cells = ops.expand_dims(starts, [1]) + ops.expand_dims(iota(w.taps) * w.dilation, [0])
        x = ops.Gather(x, cells, axis=axis)
    return x
