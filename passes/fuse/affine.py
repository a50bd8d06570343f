"""Reads an op with a constant operand as x * scale + shift, and says which new constants are safe.

There is no rule in here. The arithmetic is in float64, and is rounded once, by `rounded`.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from canon import Value, const, made_by
from canon.ops import Add, Div, Mul, Neg, Sub

from ..support.queries import Array, is_float

QUIETLY = np.errstate(all="ignore")
"""Silences numpy in a function. A constant that overflows is refused when it is `rounded`."""


class Step(NamedTuple):
    """x * scale + shift. None stands for a scale of 1 or a shift of 0."""

    x: Value
    scale: Array | None
    shift: Array | None


@QUIETLY
def as_step(value: Value) -> Step | None:
    """`value` as a step, if it is -x, x + c, c - x, x * c or x / c on floats.

    The constant c must be finite, and must not broadcast x to a larger shape.
    """
    if not made_by(value, Add, Sub, Mul, Div, Neg) or not value.ranked or not is_float(value):
        return None
    operands = value.operands
    if made_by(value, Neg):
        return Step(operands[0], np.array(-1.0), None)
    constant_first = operands[0].constant and not made_by(value, Div)
    x, c = operands[::-1] if constant_first else operands
    if x.constant or not c.constant or x.shape != value.shape or c.rank not in (0, x.rank):
        return None
    precise = c.array.astype(np.float64)
    if not np.isfinite(precise).all() or (made_by(value, Div) and not precise.all()):
        return None
    if made_by(value, Add):
        return Step(x, None, precise)
    if made_by(value, Sub):
        return Step(x, np.array(-1.0), precise) if constant_first else None
    return Step(x, precise if made_by(value, Mul) else 1 / precise, None)


def times(a: Array | None, b: Array | None) -> Any:
    """a * b, where None stands for 1. A product that is 0 only by underflow is kept above 0."""
    if a is None or b is None:
        return b if a is None else a
    product = a * b
    if product.any():
        return product
    # `rounded` would take plain zeros for exact. It refuses the smallest subnormal number.
    return np.where((a != 0) & (b != 0), np.finfo(np.float64).smallest_subnormal, product)


@QUIETLY
def rounded(array: Any, like: Value) -> Value | None:
    """A constant for `array`, unless the dtype of `like` overflows or loses its digits."""
    limits, peak = np.finfo(like.dtype), np.abs(array).max(initial=0)
    if not peak <= limits.max or 0 < peak < limits.tiny:
        return None
    return const(np.asarray(array).astype(like.dtype))


def is_modest(shift: Array | None, like: Value) -> bool:
    """Whether moving `shift` cancels at most a third of the digits of values near 1."""
    return shift is None or np.abs(shift).max(initial=0) <= np.finfo(like.dtype).eps ** (-1 / 3)


def swallows(a: Array, b: Array, like: Value) -> bool:
    """Whether a + b rounds to one of them, so that an epsilon would vanish without trace.

    That may happen in a few channels, as in the dead ones of a batch norm. But not next to a round
    number, which an input can well cancel exactly, as in 1 - p + epsilon.
    """
    total = (a + b).astype(like.dtype)
    is_round = total.astype(np.float64) * 16 % 1 == 0
    for kept, lost in ((a, b), (b, a)):
        unchanged = total == kept.astype(like.dtype)
        if unchanged.all() or (unchanged & is_round & (lost != 0)).any():
            return True
    return False
