"""Which cells of an axis ONNX's Resize and Pad copy. Lowerings and selections must agree on it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..ir import Array

MOST_CELLS = 1 << 16
"""The most indices that are listed for one op, and the longest axis that a selection follows."""

# Where the new cells `i` lie among the old ones.
_GRIDS: dict[str, Any] = {
    "asymmetric": lambda i, scale, old: i / scale,
    "half_pixel": lambda i, scale, old: (i + 0.5) / scale - 0.5,
    "pytorch_half_pixel": lambda i, scale, old: ((i + 0.5) / scale - 0.5) * (len(i) > 1),
    "align_corners": lambda i, scale, old: i * (old - 1) / max(len(i) - 1, 1),
}
_ROUNDINGS: dict[str, Any] = {
    "floor": np.floor,
    "round_prefer_floor": lambda position: np.ceil(position - 0.5),
    "round_prefer_ceil": lambda position: np.floor(position + 0.5),
    "ceil": np.ceil,
}


def nearest_cells(old: int, new: int, scale: float, grid: str, rounding: str) -> Array | None:
    """The cell that each new one copies, unless that depends on how a runtime rounds."""
    if grid not in _GRIDS or (grid == "align_corners" and old * scale != new):
        return None
    rough, fine = (
        _GRIDS[grid](np.arange(new, dtype=t), t(scale), old) for t in (np.float32, np.float64)
    )
    doubt = 1e-6 * (1 + abs(fine)) * (rough != fine)
    low, high = (_ROUNDINGS[rounding](p).clip(0, old - 1) for p in (fine - doubt, fine + doubt))
    return low.astype(np.int64) if np.array_equal(low, high) else None


def nearest_resize(
    shape: tuple[Any, ...], cells: Mapping[int, Array]
) -> tuple[Array, str, str] | None:
    """The scales, grid and rounding with which a Resize copies `cells` along each axis."""
    scales = np.ones(len(shape), np.float32)
    for axis, taken in cells.items():
        old, new = shape[axis], len(taken)
        scales[axis] = new / old
        if float(scales[axis]) * old < new:  # The new size is rounded down.
            scales[axis] = np.nextafter(scales[axis], np.float32(math.inf))
        if old == new:
            return None
    for mode in itertools.product(_GRIDS, _ROUNDINGS):
        found: Any = (
            nearest_cells(shape[axis], len(taken), float(scales[axis]), *mode)
            for axis, taken in cells.items()
        )
        if all(map(np.array_equal, found, cells.values())):
            return scales, *mode
    return None


def padded_cells(size: int, before: int, after: int, mode: Any) -> Array | None:
    """The cells of a padded axis, unless it is gone through twice. Negative pads crop it first."""
    kept = np.arange(max(-before, 0), size + min(after, 0))
    longest = {"edge": math.inf, "wrap": len(kept), "reflect": len(kept) - 1}[mode]
    if not len(kept) or max(before, after) > longest:
        return None
    return np.asarray(np.pad(kept, (max(before, 0), max(after, 0)), mode), np.int64)
