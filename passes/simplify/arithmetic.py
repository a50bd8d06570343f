"""Identities, signs, powers and casts."""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import (
    FLOATS,
    Never,
    Op,
    Value,
    const,
    either,
    exclusive,
    literal,
    made_by,
    named,
    never,
    one_of,
    ops,
    variables,
)
from canon.ops import Abs, Add, Cast, Div, FloorDiv, Mul, Neg, Pow, Sub

from ..support.queries import SOON_ROUNDED, feeds_a_step, is_float, never_negative, scalar
from ..support.simplification import simplification
from .broadcasts import spread

x, y, c, d, xs = variables("x y c d xs")
_C = literal(c)


@simplification(x * 1, x / 1, FloorDiv(x, 1), x**1, x + -0.0, Neg(Neg(x)))
def drop_identity(x: Value) -> Value:
    """x * 1 = x / 1 = x ** 1 = x + -0 = --x = x."""
    return x


@simplification(x + 0, approximate=True)
def drop_zero(x: Value) -> Value:
    """x + 0 = x, but for the sign of a zero."""
    return x


@simplification(x - _C)
def add_negated_constant(x: Value, c: Value) -> Value | None:
    """x - c = x + -c."""
    return None if x.constant else x + np.negative(c.array)


@simplification(x * -1, x / -1, Sub(-0.0, x))
def negate(x: Value) -> Value | None:
    """x * -1 = x / -1 = -0 - x = -x."""
    return -x if x.dtype.kind != "u" else None


@simplification(Sub(0, x), approximate=True)
def negate_from_zero(x: Value) -> Value | None:
    """0 - x = -x, but for the sign of a zero."""
    return -x if is_float(x) else None


# The rules that take a Neg into its operand. They go before those that take it into its user.
_INWARDS = ("drop_identity", "negate_factor", "reverse_difference", "mirror_extreme")


@simplification(x + -y, x - -y, yields_to=_INWARDS)
def absorb_negation(op: Op, x: Value, y: Value) -> Value | Never:
    """x + -y = x - y, and x - -y = x + y."""
    if isinstance(op, Add) and made_by(x, Neg):
        return never("both terms are negated, which is for factor_negation")
    return x - y if isinstance(op, Add) else x + y


@simplification(exclusive(-x) - y, -x + -y, approximate=True, yields_to=_INWARDS)
def factor_negation(x: Value, y: Value) -> Value | None:
    """-x - y = -x + -y = -(x + y), but for the sign of a zero."""
    if made_by(y, Neg, ops.Const):
        return None
    return -(x + y)


@simplification(-x * y, -x / y, y / -x, yields_to=_INWARDS)
def sink_negation(op: Op, root: Value, x: Value, y: Value) -> Value | Never:
    """-x * y = -(x * y), and so for quotients; a constant y takes the sign itself."""
    if not (is_float(x) or isinstance(op, Mul)):
        return never("it is a division of integers")
    x_is_first = root.operands[1] is y
    other = -y if y.constant else y
    product = op(x, other) if x_is_first else op(other, x)
    return product if y.constant else -product


@simplification(-exclusive(x * _C), -exclusive(x / _C), -exclusive(_C / x))
def negate_factor(root: Value, x: Value, c: Value) -> Value | Never:
    """-(x * c) = x * -c, and so for quotients."""
    (inner,) = root.operands
    if x.constant or not (is_float(x) or made_by(inner, Mul)):
        return never("x is constant, or it is a division of integers")
    return inner.op(*[-c if operand is c else operand for operand in inner.operands])


@simplification(-exclusive(x - y), -exclusive(x + _C), approximate=True)
def reverse_difference(x: Value, y: Any = None, c: Any = None) -> Value:
    """-(x - y) = y - x, and -(x + c) = -c - x, but for the sign of a zero."""
    first: Value = -c if y is None else y
    return first - x


@simplification(
    -exclusive(named(d, one_of(ops.Max, ops.Min)(-x, y))), approximate=True, yields_to=_INWARDS
)
def mirror_extreme(d: Value, x: Value, y: Value) -> Value | Never:
    """-max(-x, -y) = min(x, y), and the dual, for floats, but for the sign of a zero."""
    if not is_float(d) or not made_by(y, Neg, ops.Const):
        return never("it is not of floats, or y is neither negated nor constant")
    other = y.operands[0] if made_by(y, Neg) else 0 - y
    return ops.Min(x, other) if made_by(d, ops.Max) else ops.Max(x, other)


_COMPARED = one_of(ops.Less, ops.LessEqual, ops.Equal)


@simplification(_COMPARED(-x, -y), _COMPARED(-x, _C), _COMPARED(_C, -x), yields_to=_INWARDS)
def compare_without_signs(op: Op, root: Value, x: Value) -> Value | None:
    """-x < -y = y < x, and -x < c = -c < x, for floats: integers wrap round."""
    if not is_float(x):
        return None
    return op(*[v.operands[0] if made_by(v, Neg) else 0 - v for v in root.operands[::-1]])


@simplification(x / _C)
def multiply_by_exact_inverse(x: Value, c: Value) -> Value | Never:
    """x / c = x * (1 / c), for powers of two. Any other inverse is rounded."""
    if not is_float(x) or x.constant:
        return never("x is constant, or is not a float")
    with np.errstate(all="ignore"):
        inverse = 1 / c.array
    # The mantissa of a power of two is 0.5.
    exact = all((abs(np.frexp(array)[0]) == 0.5).all() for array in (c.array, inverse))
    return x * inverse if exact else never("c or its inverse is not a power of two")


@simplification(x * (1 / named(y, one_of(ops.Sqrt, Add)(*xs))), approximate=True)
def divide_directly(root: Value, x: Value, y: Value) -> Value | Never:
    """x * (1 / y) = x / y, for a y whose inverse cannot overflow: a root, or a sum with about 1."""
    if not is_float(x):
        return never("it is a division of integers")
    if made_by(y, Add) and not any(abs(scalar(v) or 0) >= 2**-4 for v in y.operands):
        return never("the sum has no constant term that keeps its inverse from overflowing")
    if made_by(x, Div) and scalar(x.operands[0]) == 1:
        return never("both factors are inverses, and neither is to be preferred")
    return SOON_ROUNDED if feeds_a_step(root) else x / y


@simplification(x + x)
def double(x: Value) -> Value | None:
    """x + x = x * 2."""
    return x * 2


@simplification(Pow(x, _C), approximate=True)
def expand_power(x: Value, c: Value) -> Value | Never:
    """x ** 2 = x * x, and so for the exponents 3, 4, -1 and -2."""
    exponent = scalar(c)
    if exponent not in (2, 3, 4, -1, -2) or (exponent < 0 and not is_float(x)):
        return never("the exponent is not 2, 3 or 4, nor -1 or -2 on floats")
    square = x * x
    power = {1: x, 2: square, 3: square * x, 4: square * square}[int(abs(exponent))]
    return power if exponent > 0 else 1 / power


@simplification(x**0)
def raise_to_zero(root: Value, x: Value) -> Value | None:
    """x ** 0 = 1, even for NaN."""
    return spread(const(1, x.dtype), root)


@simplification(x * (x * named(y, x * x)), approximate=True, yields_to="drop_unseen_sign")
def square_twice(y: Value) -> Value:
    """x * x * x * x = (x * x) * (x * x)."""
    return y * y


@simplification(x**0.5, x**-0.5, approximate=True)
def take_root(root: Value, x: Value) -> Value | Never:
    """x ** 0.5 = sqrt(x) where x is not negative: at -inf one is inf and the other NaN."""
    if not is_float(x) or not never_negative(x):
        return never("x is not a float that is proved never to be negative")
    return ops.Sqrt(x) if scalar(root.operands[1]) > 0 else 1 / ops.Sqrt(x)


_SIGNLESS = named(d, either(Abs(x), -x, _C - x))


@simplification(Abs(_SIGNLESS), _SIGNLESS * _SIGNLESS)
def drop_unseen_sign(op: Op, x: Value, c: Value | None = None) -> Value | None:
    """|-x| = |x| and |c - x| = |x - c|, and so for squares."""
    if x.constant:
        return None
    inner = x if c is None else x - c
    return Abs(inner) if isinstance(op, Abs) else inner * inner


_ROUNDING = one_of(ops.Floor, ops.Ceil, ops.Round)


@simplification(_ROUNDING(named(y, _ROUNDING(x))), ops.Sign(named(y, ops.Sign(x))))
def drop_second_rounding(y: Value) -> Value:
    """floor(round(x)) = round(x), and so on: a whole number stays."""
    return y


@simplification(Cast(x))
def drop_cast(root: Value, x: Value) -> Value | None:
    """A cast to the operand's own dtype = the operand."""
    return x if x.dtype == root.dtype else None


def _can_hold(wide: np.dtype[Any], narrow: np.dtype[Any]) -> bool:
    """Whether every value of `narrow` is one of `wide`."""
    if narrow.kind in "iu" and wide in FLOATS:  # numpy calls int64 to float64 safe.
        return narrow.itemsize < wide.itemsize
    return bool(np.can_cast(narrow, wide))


@simplification(Cast(named(y, Cast(x))))
def merge_casts(root: Value, x: Value, y: Value) -> Value | Never:
    """cast(cast(x, u), t) = cast(x, t), if u holds every value of x."""
    if not _can_hold(y.dtype, x.dtype):
        return never("the first cast loses values")
    narrows_to_integers = root.dtype.kind in "iu" and not _can_hold(root.dtype, x.dtype)
    if narrows_to_integers and is_float(y) and not is_float(x):
        return never("an integer out of range wraps round, where a float gives anything")
    return ops.cast(x, root.dtype)


@simplification(Cast(exclusive(named(y, ops.CumSum(Cast(x))))))
def narrow_running_sum(root: Value, x: Value, y: Value) -> Value | Never:
    """int32(cumsum(int64(x))) = cumsum(int32(x)), since integers wrap round."""
    if is_float(x) or y.dtype != np.int64 or root.dtype != np.int32:
        return never("it does not narrow a sum of integers from int64 to int32")
    return y.op(ops.cast(x, root.dtype))
