"""Identities, signs, powers and casts."""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import FLOATS, Op, Value, const, either, exclusive, named, one_of, ops, rule, variables
from canon.ops import Abs, Add, Cast, Div, FloorDiv, Mul, Neg, Pow, Sub

from ..support.queries import (
    feeds_a_step,
    holds_sizes,
    is_float,
    literal,
    made_by,
    never_negative,
    scalar,
)
from .broadcasts import spread

x, y, c, d, xs = variables("x y c d xs")
_C = literal(c)


@rule(x * 1, x / 1, FloorDiv(x, 1), x**1, x + -0.0, Neg(Neg(x)))
def drop_identity(x: Value) -> Value:
    """x * 1 = x / 1 = x ** 1 = x + -0 = --x = x."""
    return x


@rule(x + 0, approximate=True)
def drop_zero(x: Value) -> Value:
    """x + 0 = x, but for the sign of a zero."""
    return x


@rule(x - _C)
def add_negated_constant(root: Value, x: Value, c: Value) -> Value | None:
    """x - c = x + -c."""
    return None if holds_sizes(root) or x.constant else x + np.negative(c.array)


@rule(x * -1, x / -1, Sub(-0.0, x))
def negate(root: Value, x: Value) -> Value | None:
    """x * -1 = x / -1 = -0 - x = -x."""
    return -x if x.dtype.kind != "u" and not holds_sizes(root) else None


@rule(Sub(0, x), approximate=True)
def negate_from_zero(x: Value) -> Value | None:
    """0 - x = -x, but for the sign of a zero."""
    return -x if is_float(x) else None


def _is_mirrored(x: Value) -> bool:
    """Whether `x` is a Max or Min of floats whose operands are all negations or constants."""
    extreme = made_by(x, ops.Max, ops.Min) and is_float(x)
    return extreme and all(made_by(operand, Neg, ops.Const) for operand in x.operands)


def _takes_a_sign(x: Value) -> bool:
    """Whether -x is about to be rewritten, so that the rules for its users must let it be."""
    if made_by(x, Add, Mul, Div):
        return x.used_once and any(operand.constant for operand in x.operands)
    return made_by(x, Neg) or ((made_by(x, Sub) or _is_mirrored(x)) and x.used_once)


@rule(x + -y, x - -y)
def absorb_negation(op: Op, root: Value, x: Value, y: Value) -> Value | None:
    """x + -y = x - y, and x - -y = x + y."""
    if holds_sizes(root) or _takes_a_sign(y) or (isinstance(op, Add) and made_by(x, Neg)):
        return None
    return x - y if isinstance(op, Add) else x + y


@rule(exclusive(-x) - y, -x + -y, approximate=True)
def factor_negation(root: Value, x: Value, y: Value) -> Value | None:
    """-x - y = -x + -y = -(x + y), but for the sign of a zero."""
    if holds_sizes(root) or _takes_a_sign(x) or made_by(y, Neg, ops.Const):
        return None
    return None if made_by(root, Add) and _takes_a_sign(y) else -(x + y)


@rule(-x * y, -x / y, y / -x)
def sink_negation(op: Op, root: Value, x: Value, y: Value) -> Value | None:
    """-x * y = -(x * y), and so for quotients; a constant y takes the sign itself."""
    if holds_sizes(root) or _takes_a_sign(x) or not (is_float(x) or isinstance(op, Mul)):
        return None
    first = root.operands[1] is y
    other = -y if y.constant else y
    product = op(x, other) if first else op(other, x)
    return product if y.constant else -product


@rule(-exclusive(x * _C), -exclusive(x / _C), -exclusive(_C / x))
def negate_factor(root: Value, x: Value, c: Value) -> Value | None:
    """-(x * c) = x * -c, and so for quotients."""
    (inner,) = root.operands
    if holds_sizes(root) or x.constant or not (is_float(x) or made_by(inner, Mul)):
        return None
    return inner.op(*[-c if operand is c else operand for operand in inner.operands])


@rule(-exclusive(x - y), -exclusive(x + _C), approximate=True)
def reverse_difference(root: Value, x: Value, y: Any = None, c: Any = None) -> Value | None:
    """-(x - y) = y - x, and -(x + c) = -c - x, but for the sign of a zero."""
    return None if holds_sizes(root) else (-c if y is None else y) - x


@rule(-exclusive(named(d, one_of(ops.Max, ops.Min)(-x, y))), approximate=True)
def mirror_extreme(d: Value, x: Value, y: Value) -> Value | None:
    """-max(-x, -y) = min(x, y), and the dual, for floats, but for the sign of a zero."""
    if not _is_mirrored(d) or _takes_a_sign(x):
        return None
    other = y.operands[0] if made_by(y, Neg) else 0 - y
    return ops.Min(x, other) if made_by(d, ops.Max) else ops.Max(x, other)


_COMPARED = one_of(ops.Less, ops.LessEqual, ops.Equal)


@rule(_COMPARED(-x, -y), _COMPARED(-x, _C), _COMPARED(_C, -x))
def compare_without_signs(op: Op, root: Value, x: Value) -> Value | None:
    """-x < -y = y < x, and -x < c = -c < x, for floats: integers wrap round."""
    signed = [v.operands[0] for v in root.operands if made_by(v, Neg)]
    if not is_float(x) or any(map(_takes_a_sign, signed)):
        return None
    return op(*[v.operands[0] if made_by(v, Neg) else 0 - v for v in root.operands[::-1]])


@rule(x / _C)
def multiply_by_exact_inverse(x: Value, c: Value) -> Value | None:
    """x / c = x * (1 / c), for powers of two. Any other inverse is rounded."""
    if not is_float(x) or x.constant:
        return None
    with np.errstate(all="ignore"):
        inverse = 1 / c.array
    exact = all((abs(np.frexp(array)[0]) == 0.5).all() for array in (c.array, inverse))
    return x * inverse if exact else None


@rule(x * (1 / named(y, one_of(ops.Sqrt, Add)(*xs))), approximate=True)
def divide_directly(root: Value, x: Value, y: Value) -> Value | None:
    """x * (1 / y) = x / y, for a y whose inverse cannot overflow: a root, or a sum with about 1."""
    if not is_float(x):
        return None
    if made_by(y, Add) and not any(abs(scalar(v) or 0) >= 2**-4 for v in y.operands):
        return None
    both = made_by(x, Div) and scalar(x.operands[0]) == 1
    return None if both or feeds_a_step(root) else x / y


@rule(x + x)
def double(root: Value, x: Value) -> Value | None:
    """x + x = x * 2."""
    return None if holds_sizes(root) else x * 2


@rule(Pow(x, _C), approximate=True)
def expand_power(x: Value, c: Value) -> Value | None:
    """x ** 2 = x * x, and so for the exponents 3, 4, -1 and -2."""
    exponent = scalar(c)
    if exponent not in (2, 3, 4, -1, -2) or (exponent < 0 and not is_float(x)):
        return None
    square = x * x
    power = {1: x, 2: square, 3: square * x, 4: square * square}[int(abs(exponent))]
    return power if exponent > 0 else 1 / power


@rule(x**0)
def raise_to_zero(root: Value, x: Value) -> Value | None:
    """x ** 0 = 1, even for NaN."""
    return spread(const(1, x.dtype), root)


@rule(x * (x * named(y, x * x)), approximate=True)
def square_twice(x: Value, y: Value) -> Value | None:
    """x * x * x * x = (x * x) * (x * x)."""
    return None if made_by(x, Abs) else y * y  # The square is about to lose its Abs.


@rule(x**0.5, x**-0.5, approximate=True)
def take_root(root: Value, x: Value) -> Value | None:
    """x ** 0.5 = sqrt(x) where x is not negative: at -inf one is inf and the other NaN."""
    if not is_float(x) or not never_negative(x):
        return None
    return ops.Sqrt(x) if scalar(root.operands[1]) > 0 else 1 / ops.Sqrt(x)


_SIGNLESS = named(d, either(Abs(x), -x, _C - x))


@rule(Abs(_SIGNLESS), _SIGNLESS * _SIGNLESS)
def drop_unseen_sign(op: Op, root: Value, x: Value, c: Value | None = None) -> Value | None:
    """|-x| = |x| and |c - x| = |x - c|, and so for squares."""
    if holds_sizes(root) or x.constant:
        return None
    inner = x if c is None else x - c
    return op(*[inner] * len(root.operands))


_ROUNDING = one_of(ops.Floor, ops.Ceil, ops.Round)


@rule(_ROUNDING(named(y, _ROUNDING(x))), ops.Sign(named(y, ops.Sign(x))))
def drop_second_rounding(y: Value) -> Value:
    """floor(round(x)) = round(x), and so on: a whole number stays."""
    return y


@rule(Cast(x))
def drop_cast(root: Value, x: Value) -> Value | None:
    """A cast to the operand's own dtype = the operand."""
    return x if x.dtype == root.dtype else None


def _holds(wide: np.dtype[Any], narrow: np.dtype[Any]) -> bool:
    """Whether every value of `narrow` is one of `wide`."""
    if narrow.kind in "iu" and wide in FLOATS:  # numpy calls int64 to float64 safe.
        return narrow.itemsize < wide.itemsize
    return bool(np.can_cast(narrow, wide))


@rule(Cast(named(y, Cast(x))))
def merge_casts(root: Value, x: Value, y: Value) -> Value | None:
    """cast(cast(x, u), t) = cast(x, t), if u holds every value of x."""
    # An integer wraps round where a float that is out of range gives anything.
    wraps = is_float(y) and root.dtype.kind in "iu" and not _holds(root.dtype, x.dtype)
    if holds_sizes(root) or not _holds(y.dtype, x.dtype) or (wraps and not is_float(x)):
        return None
    return ops.cast(x, root.dtype)
