"""How far a result may be off, given how far disturbed roundings moved it."""

from __future__ import annotations

from collections.abc import Mapping

import attrs
import numpy as np

from ..ir import Array
from ..ir.dtype import FLOATS
from .disturbance import ULPS
from .floats import precision

# How much larger than a whole output the terms may be that folding made into one constant.
_CANCELLATION = 100
# An element that jumps, as a rounded one can, must not excuse the others, unless jumps are common.
_MOST_SHARED = 1e-2


@attrs.frozen
class Policy:
    """An element may be off by `margin` times what it was seen to move, plus its `floor`."""

    runs: int
    """The most disturbed runs. The two graphs take turns, as either may lose more to rounding."""
    margin: float
    floor_ulps: Mapping[int, float]
    """The error that needs no measuring, by a float's width in bytes."""
    pooled: bool
    """Whether elements share their moves and their scale, which makes up for few runs."""

    def floor(self, expected: Array, scale: float = 0.0) -> Array:
        """The last digits of each element, taken to be no smaller than `scale`."""
        if expected.dtype not in FLOATS or not expected.size:
            return np.zeros(expected.shape)
        info = precision(expected.dtype)
        sizes = np.maximum(self._sizes(expected), scale)
        # Next to zero, the last digit is the least normal number: a runtime may flush the rest.
        underflow = 0.0 if self.pooled else info.tiny
        return np.asarray(self.floor_ulps[expected.itemsize] * info.eps * sizes + underflow)

    def measured(self, expected: Array, moves: Array) -> Array:
        """What rounding explains beyond the floor. `moves` has each element's largest move."""
        if self.pooled and expected.dtype in FLOATS and expected.size:
            moves = _shared(moves, self._sizes(expected))
        return np.asarray(self.margin * moves)

    def allowance(self, expected: Array, moves: Array) -> Array:
        return np.asarray(self.measured(expected, moves) + self.floor(expected))

    def _sizes(self, expected: Array) -> Array:
        sizes = np.where(np.isfinite(expected), np.abs(expected.astype(np.float64)), 0.0)
        if self.pooled:
            # A small element is most often the difference of larger terms, and has their error.
            sizes = np.maximum(sizes, min(1.0, _CANCELLATION * sizes.max()))
        return np.asarray(sizes)


CHECK = Policy(runs=40, margin=4, floor_ulps=dict.fromkeys((2, 4, 8), ULPS), pooled=False)
"""For the checker. Its graphs are small, so it can afford to measure each element by itself."""
VERIFY = Policy(runs=8, margin=3, floor_ulps={2: 4, 4: 33, 8: 45_000}, pooled=True)
"""For whole models, where a run is dear and folding has hidden the roundings inside constants."""


def _shared(moves: Array, sizes: Array) -> Array:
    """One element may stay put by chance, so it gets the moves of all that are no larger."""
    # Elements within a factor of four of each other are one class.
    classes = np.frexp(sizes)[1] // 2
    classes -= classes.min()
    with np.errstate(all="ignore"):
        relative = np.nan_to_num(moves / sizes, posinf=0)
    smooth = np.isfinite(moves) & (relative <= max(_MOST_SHARED, 4 * np.quantile(relative, 0.9)))
    largest = np.zeros(classes.max() + 1)
    np.maximum.at(largest, classes, np.where(smooth, moves, 0))
    return np.asarray(np.maximum(moves, np.maximum.accumulate(largest)[classes]))
