"""How much of a difference between two results rounding can explain.

No fixed tolerance suits both a deep model and a subtle fault. So it is measured: a graph is run
with the last bits of every float disturbed, and its results move as far as rounding could take
them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ir import Array
from ..ir.dtype import FLOATS

# By a float's width in bytes: the bits to disturb, and the relative error that is always allowed.
_BITS = {2: 2, 4: 2, 8: 12}
_FLOOR = {2: 4e-3, 4: 4e-6, 8: 1e-11}
_MARGIN = 3
# How much larger than a whole output the terms may be that folding made into one constant.
_CANCELLATION = 100
# An element that jumps, as a rounded one can, must not excuse the others, unless
# jumps are common.
_MOST_SHARED = 1e-2


def disturbed(array: Any, seed: int) -> Any:
    """`array` with other last bits in each float that looks rounded.

    The new bits depend on the other bits alone, so equal values stay equal and a second
    disturbance changes nothing. Whole numbers, halves and infinities stay: they may be sizes or
    masks.
    """
    if not isinstance(array, np.ndarray) or array.dtype not in FLOATS:
        return array
    count, unsigned = _BITS[array.itemsize], np.dtype(f"u{array.itemsize}").type
    bits = np.atleast_1d(array).view(unsigned)
    kept = bits >> count
    # Multiplicative hashing: the top bits of a product with a large odd number look random.
    odd = np.random.default_rng(seed).integers(np.iinfo(unsigned).max, dtype=unsigned) | 1
    changed = (kept << count) | (kept * odd >> (8 * array.itemsize - count))
    rounded = kept & (0b11 if array.itemsize == 2 else 0b11111111)
    return np.where(rounded, changed, bits).view(array.dtype).reshape(array.shape)


def distance(a: Array, b: Array) -> Array:
    """|a - b| for each element: 0 where both are NaN, and infinite where one is."""
    if a.dtype not in FLOATS:
        return np.where(a == b, 0.0, np.inf)
    with np.errstate(all="ignore"):
        gap = np.abs(a.astype(np.float64) - b)
    return np.where(
        (a == b) | (np.isnan(a) & np.isnan(b)), 0.0, np.nan_to_num(gap, nan=np.inf, posinf=np.inf)
    )


def allowance(expected: Array, moves: Sequence[Array]) -> Array:
    """How far each element may lie from `expected`, given the `moves` that disturbance caused."""
    own = np.max(moves, axis=0) if moves else np.zeros(expected.shape)
    if expected.dtype not in FLOATS or not expected.size:
        return np.asarray(own)
    sizes = np.where(np.isfinite(expected), np.abs(expected), 0).astype(np.float64)
    # A small element is most often the difference of larger terms, and has their error.
    sizes = np.maximum(sizes, min(1.0, _CANCELLATION * sizes.max()))
    # One element may stay put by chance, so it shares the moves of all that are no larger.
    classes = np.frexp(sizes)[1] // 2
    classes -= classes.min()
    shared = np.zeros(classes.max() + 1)
    with np.errstate(all="ignore"):
        relative = np.nan_to_num(own / sizes, posinf=0)
    most = max(_MOST_SHARED, 4 * np.quantile(relative, 0.9))
    np.maximum.at(shared, classes, np.where(np.isfinite(own) & (relative <= most), own, 0))
    noise = np.maximum(own, np.maximum.accumulate(shared)[classes])
    return np.asarray(_MARGIN * noise + _FLOOR[expected.itemsize] * sizes)
