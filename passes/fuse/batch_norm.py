"""Groups a batch norm's constants as its usual expansion does, so that both fold to equal bits."""

from __future__ import annotations

import numpy as np

from canon import Never, Value, exclusive, literal, named, never, rule, variables

from ..support.queries import SOON_ROUNDED, feeds_a_step, is_float
from .affine import is_modest, swallows

x, y, b, m, k, c = variables("x y b m k c")
_CENTRED = exclusive(named(y, x + literal(b)) + literal(m))


@rule(exclusive(_CENTRED * literal(k)) + literal(c), approximate=True)
def shift_after_scaling(root: Value, y: Value, m: Value, k: Value, c: Value) -> Value | Never:
    """(y + m) * k + c = y * k + (m * k + c), where y has a bias that m would else be added to."""
    if not is_float(y) or not m.facts.shape == k.facts.shape == c.facts.shape or not m.rank:
        return never("it is not of floats, or the constants are scalars or differ in shape")
    with np.errstate(all="ignore"):
        moved = m.array * k.array
        if not (is_modest(moved, y) and is_modest(c.array, y)) or swallows(moved, c.array, y):
            return never("a shift is too large to move, or would be lost in the other")
    return SOON_ROUNDED if feeds_a_step(root) else y * k + (moved + c.array)
