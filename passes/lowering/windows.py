"""The geometry of sliding windows, for static and dynamic sizes alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from canon import (
    FLOATS,
    Value,
    const,
    ops,
)
from canon.ops import Size

from .sizes import iota, settled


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


def same_window(size: Size, taps: Size, stride: Size, dilation: int = 1) -> Window:
    """The window that gives ⌈size / stride⌉ cells, with any odd cell of padding at the end."""
    most = Window(taps, stride, dilation, 0, 0).span - 1
    total = settled(ops.maximum(most - (size - 1) % stride, 0))
    if isinstance(total, int):
        return Window(taps, stride, dilation, total // 2, total - total // 2)
    # Padding to the most at the end adds no window, and keeps the result's size simple.
    before = 0 if isinstance(most, int) and most < 2 else settled(total // 2)
    return Window(taps, stride, dilation, before, settled(most - before))


def lowest(dtype: Any) -> Any:
    """The padding that no maximum notices."""
    return -np.inf if dtype in FLOATS else np.iinfo(dtype).min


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


def pool(kind: Any, x: Value, windows: Sequence[Window], fill: Any) -> Value:
    """The canonical pool `kind`. A Pad of `fill` adds the padding that it cannot hold."""
    x, pads = static_pads(x, windows, fill)
    taps, strides = [w.taps for w in windows], [w.stride for w in windows]
    result: Value = kind(x, window=taps, strides=strides, pads=pads)
    return result
