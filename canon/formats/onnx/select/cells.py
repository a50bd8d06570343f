"""Selects one instruction for a chain of moves that pick fixed cells along some axes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .... import ops
from ....ir import Array, Value
from ....ir.dtype import FLOAT16, FLOAT32
from ....ir.node import made_by
from ....ops._cells import MOST_CELLS, nearest_resize, padded_cells
from ....rewrite import exclusive, one_of, variables
from ..emit.moves import END
from ..emit.scope import Scope, selects
from ..program import Wire

x, y, z, start, stop, fill = variables("x y z start stop fill")
Cells = dict[int, Array]
"""For some axes of a source: the cell that each cell of the result copies."""
_PICKS = one_of(ops.Gather, ops.Broadcast)(x, y), ops.Slice(x, start, stop), ops.Reverse(x)
_LONGEST = 12


def _picked(value: Value) -> Cells | None:
    """The cells that `value` takes from its operand, if it is such a move and they are known."""
    op: Any = value.op
    if not made_by(value, ops.Gather, ops.Slice, ops.Reverse, ops.Broadcast):
        return None
    source, *others = value.operands
    if not (value.ranked and source.ranked and value.rank == source.rank):
        return None
    if isinstance(op, ops.Broadcast):
        axes = [k for k in range(value.rank) if value.shape[k] != source.shape[k]]
    else:
        axes = list(op.axes) if isinstance(op, ops.Reverse) else [op.axis]
    sizes = [each.shape[k] for each in (source, value) for k in axes]
    if not all(isinstance(size, int) and 0 < size <= MOST_CELLS for size in sizes):
        return None
    if isinstance(op, ops.Broadcast):
        return {k: np.zeros(value.static_size(k), np.int64) for k in axes}
    if isinstance(op, ops.Reverse):
        return {k: np.arange(value.static_size(k))[::-1] for k in axes}
    if not all(other.constant for other in others):
        return None
    if isinstance(op, ops.Slice):
        return {op.axis: np.arange(others[0].ints[0], others[1].ints[0], op.step)}
    cells = others[0].array
    return {op.axis: cells} if cells.min() >= 0 and cells.max() < sizes[0] else None


def _chains(root: Value) -> Iterator[tuple[Value, Cells, set[type]]]:
    """The source, cells and kinds of op of each chain that ends in `root`, the longest first."""
    found: list[tuple[Value, Cells, set[type]]] = []
    cells: Cells = {}
    kinds: set[type] = set()
    while len(found) < _LONGEST and (not found or root.used_once) and (step := _picked(root)):
        cells = cells | {k: taken[cells[k]] if k in cells else taken for k, taken in step.items()}
        kinds, root = kinds | {type(root.op)}, root.operands[0]
        found.append((root, cells, kinds))
    return reversed(found)


@selects(*_PICKS)
def resize_nearest(s: Scope, root: Value) -> Wire | None:
    if not s.had("Resize", "Upsample") or root.dtype != FLOAT32:
        return None
    for source, cells, kinds in _chains(root):
        if kinds in ({ops.Slice}, {ops.Broadcast}) or source.rank < 3:
            return None
        if found := nearest_resize(source.shape, cells):
            scales, grid, rounding = found
            mode = {"coordinate_transformation_mode": grid, "nearest_mode": rounding}
            return s.Resize(source, None, scales, mode="nearest", **mode)
    return None


@selects(*_PICKS)
def pad_with_cells(s: Scope, root: Value) -> Wire | None:
    """A Pad that repeats the edges, wraps round or reflects, and may crop as well."""
    for source, cells, kinds in _chains(root) if s.had("Pad") else ():
        if kinds in ({ops.Slice}, {ops.Broadcast}):
            return None
        # ONNX Runtime refuses to wrap an empty tensor.
        wraps = s.has("Pad.wrap") and s.filled(source, range(source.rank))
        for mode in ["edge", "reflect"] + ["wrap"] * wraps:
            found: Any = {k: _margins(at, source.static_size(k), mode) for k, at in cells.items()}
            if all(found.values()):
                pads = [found.get(k, (0, 0))[end] for end in (0, 1) for k in range(source.rank)]
                return s.Pad(source, pads, mode=mode)
    return None


def _margins(cells: Array, size: int, mode: str) -> tuple[int, int] | None:
    """The pads that give `cells` from an axis of `size`."""
    first = int(cells.min())
    # The kept cells start at the lowest one: at its last copy on an edge, or else at an early one.
    places = np.flatnonzero(cells == first).tolist()
    for before in [-first] if first else places[:2] + places[-1:]:
        after = len(cells) - size - before
        padded: Any = padded_cells(size, before, after, mode)
        if np.array_equal(padded, cells):
            return before, after
    return None


@selects(*_PICKS[1:])
def slice_backwards(s: Scope, root: Value) -> Wire | None:
    for source, cells, kinds in _chains(root) if s.had("Slice", "Gather", "GatherElements") else ():
        if kinds == {ops.Slice, ops.Reverse}:
            rows = []
            for axis, taken in sorted(cells.items()):
                step = int(taken[1] - taken[0]) if len(taken) > 1 else 1
                end = int(taken[-1]) + (1 if step > 0 else -1)
                rows.append((int(taken[0]), -END if end < 0 else end, axis, step))
            return s.Slice(source, *zip(*rows, strict=True))
    return None


@selects(ops.Pad(exclusive(ops.Slice(x, start, stop)), y, z, fill))
def crop_and_pad(s: Scope, root: Value, y: Value, z: Value, fill: Value) -> Wire | None:
    """A negative pad for each end that is cropped and not padded."""
    if not (s.had("Pad", "CenterCropPad") and y.constant and z.constant):
        return None
    for source, cells, kinds in _chains(root.operands[0]):
        if kinds != {ops.Slice} or any((np.diff(taken) != 1).any() for taken in cells.values()):
            continue
        pads, crops = np.array([y.ints, z.ints]), np.zeros((2, source.rank), np.int64)
        for axis, taken in cells.items():
            crops[:, axis] = taken[0], source.static_size(axis) - 1 - taken[-1]
        if not (pads * crops).any():
            return s.Pad(source, (pads - crops).ravel().tolist(), fill)
    return None


@selects(one_of(ops.MaxPool, ops.AvgPool)(x))
def dilated_pool(s: Scope, op: Any, x: Value) -> Wire | None:
    """A pool of gathers that lay the cells of dilated windows side by side."""
    kind = "MaxPool" if isinstance(op, ops.MaxPool) else "AveragePool"
    if not (s.had(kind) and (kind == "MaxPool" or s.has("AveragePool.dilations"))):
        return None
    if not (x.dtype in (FLOAT32, FLOAT16) or x.dtype.itemsize == 1):
        return None
    for source, cells, _ in _chains(x):
        found: list[Any] = [
            _dilated(cells[k], source.static_size(k), *at) if k in cells else (at[1], 1, *at[2])
            for k, at in enumerate(zip(op.window, op.strides, op.pads, strict=True), 2)
        ]
        if all(found) and min(cells, default=0) >= 2:
            strides, dilations, before, after = zip(*found, strict=True)
            if max(dilations) > 1:
                steps = {"strides": strides, "dilations": dilations, "pads": before + after}
                return s.emit(kind, source, kernel_shape=op.window, **steps)
    return None


def _dilated(
    cells: Array, size: int, taps: int, stride: int, pads: tuple[int, int]
) -> tuple[int, int, int, int] | None:
    """The stride, dilation and pads with which an axis of `size` has the windows of `cells`."""
    if pads[0] or len(cells) < taps:
        return None
    windows = sliding_window_view(np.pad(cells, pads, constant_values=size), taps)[::stride]
    dilation = int(windows[0, 1]) if taps > 1 else 1
    stride = int(windows[1, 0]) if len(windows) > 1 else size
    if min(dilation, stride) < 1:
        return None
    wanted = np.arange(len(windows))[:, None] * stride + np.arange(taps) * dilation
    beyond = int(wanted[-1, -1]) + 1 - size
    if not (-stride < beyond < taps and np.array_equal(windows, wanted.clip(max=size))):
        return None
    return stride, dilation, 0, max(beyond, 0)
