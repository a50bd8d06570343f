"""Lowers ONNX's Resize."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from canon import CanonError, Never, Value, const, never, ops
from canon.dialects import onnx
from canon.ops import Size
from canon.ops._cells import MOST_CELLS, nearest_cells, nearest_resize

from ...lowering.reshapes import repeat_cells
from ...lowering.sizes import known, proved_at_most
from ..guard import lowers
from ..sizes import known_sizes

# The grids and roundings with which a whole factor k makes cell i a copy of cell i // k.
_REPEATING = {
    ("asymmetric", "floor"),
    *(
        (grid, rounding)
        for grid in ("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric")
        for rounding in ("round_prefer_floor", "round_prefer_ceil")
    ),
}
_LARGEST_FACTOR = 32


@lowers(onnx.Resize)
def lower_onnx_resize(
    op: onnx.OnnxOp, x: Value, roi: Value | None, scales: Value | None, sizes: Value | None
) -> Value | Never:
    """Resize = the same, if it interpolates; or copies of cells, if it takes the nearest."""
    if x.dtype != np.float32 or x.rank not in (3, 4, 5):
        return never("only images of float32 with one to three spatial axes are lowered")
    if op.mode == "nearest" and not op.antialias and not _repeats(op, x, scales, sizes):
        return _nearest(op, x, scales, sizes)
    if op.antialias or op.keep_aspect_ratio_policy not in (None, "stretch"):
        return never("no canonical op filters or keeps the aspect ratio")
    if op.mode == "cubic" and (op.exclude_outside or x.rank != 4):
        return never("the canonical cubic op takes two spatial axes, and repeats their edges")
    new, grid = _new_sizes(op, x, scales, sizes), op.coordinate_transformation_mode
    if tuple(map(known, new[:2])) != x.shape[:2]:
        return never("it may resize the batch or the channels")
    if op.mode == "nearest":
        factors = [_factor(x, axis, size) for axis, size in enumerate(new)]
        for axis in reversed(range(2, x.rank)):
            x = repeat_cells(x, axis, factors[axis]) if factors[axis] > 1 else x
        return x
    # PyTorch's grid is another only where one cell is left of several.
    if grid == "pytorch_half_pixel" and all(
        proved_at_most(2, new[axis]) or _factor(x, axis, new[axis]) for axis in range(2, x.rank)
    ):
        grid = "half_pixel"
    if grid not in ("asymmetric", "half_pixel", "align_corners"):
        return never(f"no canonical op has the grid {grid!r}")
    if op.mode == "cubic":
        return ops.CubicResize(x, ops.vector(new[2:]), grid=grid, slope=op.cubic_coeff_a)
    return ops.Resize(x, ops.vector(new[2:]), grid=grid)


def _repeats(op: onnx.OnnxOp, x: Value, scales: Value | None, sizes: Value | None) -> bool:
    """Whether a nearest Resize repeats each cell a whole number of times."""
    if (op.coordinate_transformation_mode, op.nearest_mode) not in _REPEATING:
        return False
    if sizes is not None and sizes.static_size(0):
        if op.keep_aspect_ratio_policy not in (None, "stretch"):
            return False
    elif scales is not None and (scales.array % 1).any():
        return False
    return all(_factor(x, k, size) for k, size in enumerate(_new_sizes(op, x, scales, sizes)))


def _nearest(op: onnx.OnnxOp, x: Value, scales: Value | None, sizes: Value | None) -> Value | Never:
    """A Gather along each axis that changes."""
    mode, cells = (op.coordinate_transformation_mode, op.nearest_mode), {}
    if mode[0] == "tf_crop_and_resize":  # It moves cells even at a scale of 1.
        return never(f"no canonical op has the grid {mode[0]!r}")
    for axis, (new, scale) in sorted(_changes(op, x, scales, sizes).items()):
        old = x.static_size(axis)
        if not (0 < old <= MOST_CELLS and 0 < new <= MOST_CELLS):
            return never("the export does not find it again on an empty or a very long axis")
        taken = nearest_cells(old, new, scale, *mode)
        if taken is None:
            return never("its grid is a rare one, or rounding errors decide which cell is nearest")
        if not np.array_equal(taken, np.arange(old)):
            cells[axis] = taken
    if nearest_resize(x.shape, cells) is None:
        return never("the export would not find it again from the cells that it copies")
    for axis, taken in cells.items():
        x = ops.Gather(x, const(taken), axis=axis)
    return x


def _changes(
    op: onnx.OnnxOp, x: Value, scales: Value | None, sizes: Value | None
) -> dict[int, tuple[int, float]]:
    """The new size and the scale of each axis whose scale is not 1. These axes must be static."""
    axes = [ops.positive_axis(k, x.rank) for k in op.axes or range(x.rank)]
    if sizes is not None and sizes.static_size(0):
        policy, wanted = op.keep_aspect_ratio_policy or "stretch", _new_sizes(op, x, None, sizes)
        axes = [k for k in axes if policy != "stretch" or known(wanted[k]) != x.shape[k]]
        new: list[Any] = [known(wanted[k]) for k in axes]
        if not all(isinstance(n, int) and x.static_size(k) for k, n in zip(axes, new, strict=True)):
            raise CanonError("it resizes an empty axis, or to a dynamic size")
        ratios = {k: n / x.static_size(k) for k, n in zip(axes, new, strict=True)}
        if policy != "stretch":
            common = (min if policy == "not_larger" else max)(ratios.values())
            ratios = dict.fromkeys(axes, common)
        extra = 0.5
    elif scales is not None and scales.array.shape == (len(axes),):
        ratios, extra = dict(zip(axes, scales.array.tolist(), strict=True)), 0
    else:
        raise CanonError("it needs a scale or a size for each of its axes")
    changes = {}
    for axis, scale in ratios.items():
        if scale != 1:
            rough, fine = (
                t(x.static_size(axis)) * t(scale) + extra for t in (np.float32, np.float64)
            )
            if not np.isfinite(rough) or int(rough) != int(fine):
                raise CanonError("rounding errors decide its new size")
            changes[axis] = int(fine), scale
    return changes


def _new_sizes(op: onnx.OnnxOp, x: Value, scales: Value | None, sizes: Value | None) -> list[Size]:
    """The shape of the result. At opset 11, an empty operand stands for an absent one."""
    new, axes = ops.sizes(x), [ops.positive_axis(k, x.rank) for k in op.axes or range(x.rank)]
    by_sizes = sizes is not None and sizes.static_size(0)
    given = sizes if by_sizes else scales
    if given is None or given.static_size(0) != len(axes):
        raise CanonError("it needs a scale or a size for each of its axes")
    entries = (
        known_sizes(given) if by_sizes else map(partial(_scaled, x), axes, given.array.tolist())
    )
    for axis, size in zip(axes, entries, strict=True):
        new[axis] = size
    return new


def _scaled(x: Value, axis: int, scale: float) -> Size:
    if scale.is_integer():
        return ops.size(x, axis) if scale == 1 else ops.size(x, axis) * int(scale)
    size = x.static_size(axis) * scale
    if not size.is_integer():
        raise CanonError("its scale is not the ratio of the sizes, by which canon resizes")
    return int(size)


def _factor(x: Value, axis: int, new: Size) -> int:
    """The whole number by which `axis` grows, or 0."""
    size = known(new)
    return next((k for k in range(1, _LARGEST_FACTOR + 1) if x.shape[axis] * k == size), 0)
