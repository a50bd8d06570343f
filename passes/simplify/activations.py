"""Activations: clipping as Max and then Min, and one spelling of each of the others."""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import (
    Never,
    Op,
    Value,
    const,
    either,
    literal,
    made_by,
    named,
    never,
    one_of,
    ops,
    variables,
)
from canon.ops import Exp, Expm1, Less, LessEqual, Max, Min, Select

from ..support.queries import is_float, scalar
from ..support.simplification import simplification

x, y, a, b, p, q = variables("x y a b p q")
_A, _B = literal(a), literal(b)
_ORDER = one_of(Less, LessEqual)


@simplification(Max(Max(x, _A), _B), Min(Min(x, _A), _B))
def merge_bounds(op: Op, x: Value, a: Value, b: Value) -> Value | None:
    """max(max(x, a), b) = max(x, max(a, b)), and so for min."""
    return None if x.constant else op(x, op(a, b))


@simplification(Max(Min(x, _B), _A))
def clip_from_below_first(x: Value, a: Value, b: Value) -> Value | None:
    """max(min(x, b), a) = min(max(x, a), max(a, b))."""
    return None if x.constant else Min(Max(x, a), Max(a, b))


@simplification(one_of(Max, Min)(x, _A))
def drop_idle_bound(op: Op, x: Value, a: Value) -> Value | None:
    """max(x, the lowest value) = min(x, the highest) = x."""
    lowest, highest = (
        (-np.inf, np.inf) if is_float(x) else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    )
    return x if scalar(a) == (highest if isinstance(op, Min) else lowest) else None


@simplification(
    Max(x, -x), Select(_ORDER(x, 0), -x, x), Select(_ORDER(0, x), x, -x), approximate=True
)
def recognize_abs(x: Value) -> Value | None:
    """max(x, -x) = select(x < 0, -x, x) = |x|, but for the sign of a zero."""
    return ops.Abs(x)


@simplification(Select(Less(x, 1), -x, x))
def recognize_integer_abs(x: Value) -> Value | None:
    """select(x < 1, -x, x) = |x|, for integers."""
    return None if is_float(x) else ops.Abs(x)


@simplification(Select(named(p, _ORDER(x, y)), either(x, y), either(y, x)), approximate=True)
def select_extreme(root: Value, x: Value, y: Value) -> Value | Never:
    """select(x < y, y, x) = max(x, y), unless a NaN could be on the side that is not taken."""
    _, taken, otherwise = root.operands
    if taken is otherwise:
        return never("both branches are the same value")
    # A comparison with NaN is false, so only `otherwise` passes its NaN on.
    if is_float(x) and not (taken.constant and not np.isnan(taken.array).any()):
        return never("the branch that a true condition takes might be NaN")
    return Min(x, y) if taken is x else Max(x, y)


@simplification(Select(Less(x, _A), x, _B), Select(Less(x, _A), _B, x))
def select_integer_extreme(root: Value, x: Value, a: Value, b: Value) -> Value | Never:
    """select(x < b + 1, x, b) = min(x, b), for integers."""
    if is_float(x) or scalar(a) is None or scalar(b) is None:
        return never("x is a float, or a constant is not a scalar")
    if int(scalar(a)) != int(scalar(b)) + 1:
        return never("the constant in the comparison is not one more than the bound")
    return Min(x, b) if root.operands[1] is x else Max(x, b)


_BELOW = named(y, either(x * a, Expm1(x), Expm1(x) * a))


@simplification(
    Select(_ORDER(x, 0), _BELOW, x),
    Select(_ORDER(0, x), x, _BELOW),
    approximate=True,
)
def spell_rectifier(x: Value, y: Value, a: Any = None) -> Value | Never:
    """select(x < 0, y, x) = select(0 < x, x, y) for y = a * x or a * expm1(x), which are 0 at 0.

    For y = a * x with 0 < a < 1, it is max(x, y).
    """
    if not is_float(x) or not (a is None or (a.constant and np.isfinite(a.array).all())):
        return never("x is not a float, or the slope is not a finite constant")
    if a is not None and {*y.operands} == {x, a} and ((a.array > 0) & (a.array < 1)).all():
        return Max(x, y)
    return Select(const(0, x.dtype) < x, x, y)


_NEGATIVE = either(Min(x, 0), named(q, Max(-x, 0)))


@simplification(
    one_of(ops.Add, ops.Sub)(Max(x, 0), either(_NEGATIVE, _NEGATIVE * _A)), approximate=True
)
def join_rectifiers(op: Op, x: Value, a: Any = None, q: Any = None) -> Value | Never:
    """max(x, 0) + a * min(x, 0) = max(x, 0) - a * max(-x, 0) = select(0 < x, x, a * x)."""
    if not is_float(x) or not (a is None or np.isfinite(a.array).all()):
        return never("x is not a float, or the slope is not finite")
    slope = const(1, x.dtype) if a is None else a
    # q is max(-x, 0), which is -min(x, 0). It and a subtraction each turn the sign.
    turned = (q is not None) != isinstance(op, ops.Sub)
    return Select(x > 0, x, x * (-slope if turned else slope))


@simplification(Select(named(p, _ORDER(0, x)), x, Exp(x) + -1), approximate=True)
def recognize_elu(p: Value, x: Value) -> Value:
    """select(0 < x, x, exp(x) - 1) = select(0 < x, x, expm1(x))."""
    return Select(p, x, Expm1(x))


@simplification(y / (Exp(x) + 1), approximate=True)
def recognize_sigmoid(x: Value, y: Value) -> Value | None:
    """y / (exp(x) + 1) = y * sigmoid(-x)."""
    # exp(x) / (exp(x) + 1) is NaN once the exponential overflows.
    return None if made_by(y, Exp) else y * ops.Sigmoid(-x)
