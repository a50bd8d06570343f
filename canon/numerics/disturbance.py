"""How a rounding is disturbed: element by element, or alike for equal values."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..ir import Array
from ..ir.dtype import FLOATS
from .floats import precision

ULPS = 4
"""How far a rounding is moved, in units in the last place."""
# The last two bits span those four units. A float64 gets 12, as a runtime's special functions may
# be far from correctly rounded in it.
_BITS_BY_WIDTH = {2: 2, 4: 2, 8: 12}


def moved(array: Array, random: np.random.Generator, unit: float | None = None) -> Array:
    """`array` with each element moved by up to `ULPS` times `unit`, by default its dtype's eps.

    This is for a caller that knows the array to be rounded, from the op that made it.
    """
    unit = precision(array.dtype).eps if unit is None else unit
    other = np.asarray(array * (1 + ULPS * unit * random.uniform(-1, 1, array.shape)), array.dtype)
    return np.where(np.isfinite(other), other, array)


def disturbed(array: Any, seed: int) -> Any:
    """`array` with other last bits in each float that looks rounded.

    This is for a caller that disturbs every value of a graph. The new bits depend on the other bits
    alone, so equal values stay equal and a second disturbance changes nothing. Whole numbers,
    halves and infinities stay: they may be sizes or masks.
    """
    if not isinstance(array, np.ndarray) or array.dtype not in FLOATS:
        return array
    count, unsigned = _BITS_BY_WIDTH[array.itemsize], np.dtype(f"u{array.itemsize}").type
    bits = np.atleast_1d(array).view(unsigned)
    kept = bits >> count
    # Multiplicative hashing: the top bits of a product with a large odd number look random.
    odd = np.random.default_rng(seed).integers(np.iinfo(unsigned).max, dtype=unsigned) | 1
    changed = (kept << count) | (kept * odd >> (8 * array.itemsize - count))
    rounded = kept & (0b11 if array.itemsize == 2 else 0b11111111)
    return np.where(rounded, changed, bits).view(array.dtype).reshape(array.shape)
