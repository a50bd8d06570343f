"""The generator and the meaning of ONNX's Resize."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ir import Array, Draw
from ...ir.dtype import FLOAT32
from ._base import generates, means
from ._shapes import leave_out

# Where the new cells `i` lie among the old ones.
_GRIDS: dict[str, Any] = {
    "half_pixel": lambda i, scale, old: (i + 0.5) / scale - 0.5,
    "asymmetric": lambda i, scale, old: i / scale,
    "pytorch_half_pixel": lambda i, scale, old: ((i + 0.5) / scale - 0.5) * (len(i) > 1),
    "align_corners": lambda i, scale, old: i * (old - 1) / max(len(i) - 1, 1),
}
_ROUNDINGS: dict[str, Any] = {
    "round_prefer_floor": lambda position: np.ceil(position - 0.5),
    "round_prefer_ceil": lambda position: np.floor(position + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


@means("Resize")
def _resized(op: Any, x: Array, roi: Any, scales: Any, sizes: Any) -> Any:
    """The reference weighs the cells even to take the nearest, so an infinity spreads as NaN."""
    grid = _GRIDS.get(op.coordinate_transformation_mode)
    common = {"not_larger": min, "not_smaller": max}.get(op.keep_aspect_ratio_policy)
    plain = not op.antialias and (common is None or op.mode == "nearest")
    if grid is None or not plain or op.exclude_outside or x.dtype != FLOAT32 or not x.size:
        return NotImplemented
    by_sizes = sizes is not None and sizes.size
    axes = list(op.axes or range(x.ndim))
    ratio = common(sizes / np.take(x.shape, axes)) if common and by_sizes else None
    for axis, entry in zip(axes, sizes if by_sizes else scales, strict=True):
        old = x.shape[axis]
        new, scale = (entry, np.float32(entry / old)) if by_sizes else (int(old * entry), entry)
        if ratio is not None:
            new, scale = int(old * ratio + 0.5), np.float32(ratio)
        if scale == 1:
            continue
        unbounded = grid(np.arange(new, dtype=FLOAT32), scale, old)
        positions = unbounded.clip(0, old - 1)
        if op.mode == "cubic":
            x = _cubic(x, axis, unbounded, op.cubic_coeff_a)
        elif op.mode == "nearest":
            x = x.take(_ROUNDINGS[op.nearest_mode](positions).astype(int), axis)
        else:
            low, high = (x.take(f(positions).astype(int), axis) for f in (np.floor, np.ceil))
            share = (positions % 1).reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))
            x = low * (1 - share) + high * share
    return x


def _cubic(x: Array, axis: int, positions: Array, a: float) -> Array:
    """The Hermite spline whose tangent at a cell is -a times the difference of its neighbours."""
    first = np.floor(positions).astype(int)
    t = (positions - first).reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))
    p, q, r, s = (x.take(first + k, axis, mode="clip").astype(float) for k in (-1, 0, 1, 2))
    bend = t * (1 - t) * ((1 - t) * a * (p - r) - t * a * (q - s))
    return np.asarray(q + t * t * (3 - 2 * t) * (r - q) + bend, x.dtype)


@generates("Resize")
def _resize(draw: Draw, version: int) -> dict[str, Any]:
    linear = draw.boolean()
    # The standard does not say whether an infinity that has no weight gives NaN.
    # Nor how a position is rounded, which shows where cells of both signs cancel.
    within = (4, 12) if linear else None
    x = draw.operand(FLOAT32, min_rank=3, max_rank=4, min_size=1, within=within)
    attributes: dict[str, Any] = {"coordinate_transformation_mode": draw.choice([*_GRIDS])}
    if linear:
        attributes["mode"] = "cubic" if x.ndim == 4 and draw.boolean() else "linear"
        attributes["cubic_coeff_a"] = draw.choice([-0.75, -0.5])
        # That rounding also shows far along an axis, unless the scale is exact.
        exact = 1 if attributes["coordinate_transformation_mode"] == "align_corners" else 2
        new = [draw.choice([2 * n, draw.size(1, 6)]) if n <= 8 else exact * n for n in x.shape[2:]]
    else:
        attributes["nearest_mode"] = draw.choice([*_ROUNDINGS])
        new = [n * draw.choice([2, 1, 3]) for n in x.shape[2:]]
        if draw.boolean():
            new = [draw.size(1, 8) for _ in new]
    first = 2 if version >= 18 and draw.boolean() else 0
    if first:
        attributes["axes"] = range(first, x.ndim)
    sizes = np.array([*x.shape[:2], *new][first:])
    scales = sizes / x.shape[first:]
    by_scales = not (scales * 4 % 1).any() and draw.boolean()
    for values in (None, scales if by_scales else None):
        if values is not None or version < 13:
            draw.parameter([] if values is None else values, FLOAT32)
        else:
            leave_out(draw)
    if by_scales:
        leave_out(draw)
    else:
        if first and not linear and draw.boolean():
            attributes["keep_aspect_ratio_policy"] = draw.choice(["not_larger", "not_smaller"])
        draw.parameter(sizes)
    return attributes
