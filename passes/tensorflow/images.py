"""Lowers TensorFlow's image ops."""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import CanonError, Value, const, ops, rule
from canon.dialects import tensorflow as tf
from canon.ops import Size

from ..lowering.reshapes import repeat_cells
from ..lowering.sizes import iota, known, listed, product, wait_for
from ..lowering.windows import unfold
from ._windows import window

# Up to this size, a static axis has its indices in a constant. A long Iota would not be folded.
_MAX_TABLE = 1 << 16


@rule(tf.ResizeBilinear)
def lower_resize_bilinear(op: Any, x: Value, size: Value) -> Value:
    """ResizeBilinear = Resize, of float32 with the channels first."""
    x = ops.Transpose(ops.with_rank(ops.cast(x, np.float32), 4), perm=[0, 3, 1, 2])
    resized = ops.Resize(x, ops.cast(size, np.int64), grid=_grid(op))
    return ops.Transpose(resized, perm=[0, 2, 3, 1])


@rule(tf.ResizeBicubic)
def lower_resize_bicubic(op: Any, x: Value, size: Value) -> Value | bool:
    """ResizeBicubic = a weighted sum of four gathered cells, along the height and the width."""
    if size.pending:
        return False
    x = ops.with_rank(ops.cast(x, np.float32), 4)
    for axis, new in enumerate(listed(size, 2), 1):
        cells, weights = _cubic(_grid(op), ops.size(x, axis), new)
        weights = ops.expand_dims(weights, [*range(axis), *range(axis + 2, 5)])
        total = ops.ReduceSum(ops.Gather(x, cells, axis=axis) * weights, axes=[axis + 1])
        x = ops.squeeze(total, [axis + 1])
    return x


@rule(tf.ResizeNearestNeighbor)
def lower_resize_nearest_neighbor(op: Any, x: Value, size: Value) -> Value | bool:
    """ResizeNearestNeighbor = a Gather or a repetition along the width, and along the height."""
    if x.pending or size.pending:
        return False
    x, (height, width) = ops.with_rank(x, 4), listed(size, 2)
    for axis, new in [(2, width), (1, height)]:
        old = ops.size(x, axis)
        # Any other factor has an inexact inverse, and then the rounding shows.
        factors = [k for k in (1, 2, 4, 8, 16) if known(new) == k * x.shape[axis]]
        if factors and _grid(op) != "align_corners" and not isinstance(old, int):
            x = repeat_cells(x, axis, factors[0])
        else:
            x = ops.Gather(x, _nearest(_grid(op), old, new), axis=axis)
    return x


@rule(tf.ResizeArea)
def lower_resize_area(op: Any, x: Value, size: Value) -> Value:
    """ResizeArea = a weighted sum of the cells that each new one covers, along each axis."""
    wait_for(x, size)
    x = ops.with_rank(ops.cast(x, np.float32), 4)
    for axis, new in enumerate(listed(size, 2), 1):
        cells, weights = _areas(ops.size(x, axis), new, op.align_corners)
        weights = ops.expand_dims(weights, [*range(axis), *range(axis + 2, 5)])
        # A cell that is not covered must not spread its NaN.
        covered = ops.Select(weights > 0, ops.Gather(x, cells, axis=axis), 0)
        x = ops.squeeze(ops.ReduceSum(covered * weights, axes=[axis + 1]), [axis + 1])
    return x


def _areas(old: Size, new: Size, align_corners: bool) -> tuple[Value, Value]:
    """The cells that each new one may cover, and their shares of it."""
    if isinstance(new, int) and new < 1:
        raise CanonError("sizes must be positive")
    corners = ops.minimum(new - 1, 1) if align_corners else 0
    scale = _ratio(old - corners, new - corners)
    start, stop = (
        ops.expand_dims(ops.cast(iota(new) + k, np.float32) * scale, [1]) for k in (0, 1)
    )
    taps = iota((old - corners) // (new - corners) + 2)
    cells = ops.cast(start, np.int64) + ops.expand_dims(taps, [0])
    edges = ops.cast(cells, np.float32)
    shares = ops.Max(ops.Min(edges + 1, stop) - ops.Max(edges, start), 0)
    return ops.Min(cells, old - 1), shares / scale


def _ratio(old: Size, new: Size) -> Value:
    """old / new in float32. In float64 it rounds to the same, however later rules compute it."""
    dividend, divisor = (ops.cast(ops.vector([n]), np.float64) for n in (old, new))
    return ops.cast(dividend / divisor, np.float32)


def _grid(op: Any) -> str:
    if op.align_corners and op.half_pixel_centers:
        raise CanonError("align_corners and half_pixel_centers exclude each other")
    if op.align_corners:
        return "align_corners"
    return "half_pixel" if op.half_pixel_centers else "asymmetric"


def _doubled_positions(grid: str, old: Size, new: Size) -> Value:
    """Twice where each new cell lies, with the float32 rounding by which TensorFlow breaks ties."""
    corners = int(grid == "align_corners")
    scale = _ratio(old - corners, ops.maximum(new - corners, 1))
    # Doubling is exact, and leaves one product, which no later rule can regroup.
    cells = const(np.arange(new)) if isinstance(new, int) and new <= _MAX_TABLE else iota(new)
    return ops.cast(cells * 2 + int(grid == "half_pixel"), np.float32) * scale


def _nearest(grid: str, old: Size, new: Size) -> Value:
    """The cell that each new one copies."""
    halves = ops.cast(_doubled_positions(grid, old, new), np.int64)
    return ops.Min((halves + int(grid == "align_corners")) // 2, old - 1)


def _cubic(grid: str, old: Size, new: Size) -> tuple[Value, Value]:
    """The four cells that each new one reads, and their weights."""
    centred = grid == "half_pixel"
    a, doubled = -0.5 if centred else -0.75, _doubled_positions(grid, old, new)
    first = (ops.cast(doubled, np.int64) - int(centred)) // 2
    cells = ops.expand_dims(first, [1]) + np.arange(-1, 3)[None]
    # TensorFlow has a table of weights, for distances in steps of 1/1024.
    steps = ops.cast(ops.Round(doubled * 512), np.int64) - (512 if centred else 0)
    t = ops.cast(ops.Abs(ops.expand_dims(steps, [1]) - cells * 1024), np.float32) / 1024
    # Keys' cubic kernel with the parameter a, at the distance t.
    far = (t - 1) * (t - 2) * (t - 2) * a
    weights = ops.Select(t <= 1, (t * (a + 2) - (a + 3)) * t * t + 1, far)
    inside = ops.Min(ops.Max(cells, 0), old - 1)
    if centred:
        weights = ops.Select(ops.Equal(cells, inside), weights, 0)
        weights /= ops.ReduceSum(weights, axes=[1])
    return inside, weights


@rule(tf.ExtractImagePatches)
def lower_extract_image_patches(op: Any, x: Value) -> Value | bool:
    """ExtractImagePatches = the gathered cells of each window, moved into the channels."""
    if x.pending:
        return False
    x, columns = ops.with_rank(x, 4), (op.ksizes, op.strides, op.rates)
    if any(len(values) != 4 or values[0] != 1 or values[3] != 1 for values in columns):
        raise CanonError("ksizes, strides and rates must have the form [1, rows, columns, 1]")
    windows = [window(op, a, ops.size(x, a), *(values[a] for values in columns)) for a in (1, 2)]
    cells = ops.Transpose(unfold(x, windows, first=1), perm=[0, 1, 3, 2, 4, 5])
    sizes = ops.sizes(cells)
    return ops.reshape(cells, [*sizes[:3], product(sizes[3:])])
