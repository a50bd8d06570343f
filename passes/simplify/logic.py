"""Comparisons, Boolean algebra and selections. Floats keep their negations: NaN is unordered."""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import Never, Op, Value, either, literal, made_by, named, never, one_of, ops, variables
from canon.ops import And, Equal, Less, LessEqual, Not, Or, Select, Xor

from ..support.examples import example
from ..support.queries import is_float, scalar
from ..support.simplification import simplification
from .broadcasts import spread

x, y, p, c = variables("x y p c")
_C = literal(c)
_ORDER = one_of(Less, LessEqual)
_WITHOUT_NOT = ("drop_repetition", "flip_comparison")


def _has_opposite(p: Value) -> bool:
    """Whether the negation of `p` is spelled without Not."""
    return made_by(p, Not) or (made_by(p, Less, LessEqual) and not is_float(p.operands[0]))


def _opposite(p: Value) -> Value:
    """The negation of a comparison of integers."""
    x, y = p.operands
    return y <= x if made_by(p, Less) else y < x


@simplification(Not(Not(x)), one_of(And, Or, ops.Max, ops.Min)(x, x))
def drop_repetition(x: Value) -> Value:
    """not not x = x and x = x or x = max(x, x) = min(x, x) = x."""
    return x


@simplification(Not(named(p, _ORDER(x, y))))
def flip_comparison(p: Value) -> Value | None:
    """not x < y = y <= x, for integers."""
    return _opposite(p) if _has_opposite(p) else None


@simplification(x <= _C, x >= _C)
def make_strict(root: Value, x: Value, c: Value) -> Value | None:
    """x <= c = x < c + 1, and c <= x = c - 1 < x, for integers."""
    if is_float(x) or x.constant:
        return None
    limits = np.iinfo(x.dtype)
    if root.operands[0] is x:
        return x < c + 1 if (c.array < limits.max).all() else None
    return c - 1 < x if (c.array > limits.min).all() else None


@simplification(Or(x < y, Equal(x, y)))
def join_comparisons(x: Value, y: Value) -> Value:
    """x < y or x == y = x <= y."""
    return x <= y


@simplification(one_of(And, Or, Xor)(x, _C))
def apply_constant_mask(op: Op, root: Value, x: Value, c: Value) -> Value | None:
    """x and true = x or false = x xor false = x, x xor true = not x, and x and false = false."""
    bits = scalar(c)
    if bits is None or (bits and ~bits):  # On integers, true is the mask with every bit set.
        return None
    if isinstance(op, Xor):
        return ~x if bits else x
    return x if bool(bits) == isinstance(op, And) else spread(c, root)


@simplification(Equal(x, y))
def compare_booleans(x: Value, y: Value) -> Value | None:
    """x == y = not (x xor y), for Booleans."""
    return ~Xor(x, y) if x.dtype == bool else None


@simplification(Xor(~x, y), yields_to=_WITHOUT_NOT)
def sink_not(x: Value, y: Value) -> Value | None:
    """(not x) xor y = not (x xor y)."""
    return ~Xor(x, y)


@simplification(one_of(And, Or)(~x, ~y), yields_to=_WITHOUT_NOT)
def factor_not(op: Op, x: Value, y: Value) -> Value | None:
    """not x and not y = not (x or y), and the dual."""
    return ~(x | y if isinstance(op, And) else x & y)


@simplification((x | y) & ~(x & y))
def recognize_xor(x: Value, y: Value) -> Value | None:
    """(x or y) and not (x and y) = x xor y."""
    return None if x is y else Xor(x, y)


@simplification(
    Select(either(Not(p), named(c, _ORDER(*variables("xs")))), x, y), group="swap_branches"
)
def swap_branches_of_select(
    x: Value, y: Value, p: Value | None = None, c: Any = None
) -> Value | Never:
    """select(not p, x, y) = select(p, y, x). An integer condition is a < b, with a not constant."""
    if p is not None:
        return Select(p, y, x)
    if not _has_opposite(c):
        return never("the condition compares floats, and has no opposite for NaN")
    low, high = c.operands
    if high.constant or not (low.constant or made_by(c, LessEqual)):
        return never("the condition has its canonical spelling")
    return Select(_opposite(c), y, x)


@simplification(Select(p, x, y))
def decide_selection(root: Value, p: Value, x: Value, y: Value) -> Value | None:
    """select(true, x, y) = select(p, x, x) = x, and select(p, 1, 0) = cast(p)."""
    if x is y or scalar(p) is not None:
        return spread(x if scalar(p) else y, root)
    one, zero = scalar(x), scalar(y)
    return ops.cast(p, x.dtype) if one == 1 and zero == 0 and not np.signbit(zero) else None


_POSITIONS = [
    example(lambda x: Select((i := ops.Iota(ops.Dim(x, axis=0))) < 0, i + 3, i), ["n"]),
    example(lambda x: Select((i := ops.Iota(n := ops.Dim(x, axis=0)) + n) < 0, i + 3, i), ["n"]),
]


@simplification(Select(x < 0, y, x), examples=_POSITIONS)
def keep_positions(root: Value, x: Value) -> Value | Never:
    """select(x < 0, y, x) = x, where x counts positions from 0 or from a size."""
    terms = x.operands if made_by(x, ops.Add) else (x,)
    if all(made_by(term, ops.Iota, ops.Dim) for term in terms) and x.shape == root.shape:
        return x
    return never("it may be negative")
