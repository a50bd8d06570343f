"""Emitters of integer arithmetic, which must wrap round and never pass through a float."""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....ir import Facts, Op, Value
from ....ir.dtype import BOOL, FLOATS, INDICES, INT64
from ....rewrite import one_of, variables
from ....symbolic import nonnegative
from ..program import Wire
from .elementwise import lean
from .scope import Scope, emits, selects

x, y = variables("x y")
_UINT64 = np.dtype(np.uint64)


def _at_least_zero(x: Value) -> bool:
    if x.constant:
        return bool((x.array >= 0).all())
    elements = x.facts.elements or [None]
    proved = all(element is not None and nonnegative(element) for element in elements)
    return proved or x.dtype.kind == "u" or isinstance(x.op, ops.Iota)


def _quotient(s: Scope, x: Value, y: Value) -> Wire:
    """The processor traps on the lowest integer over -1, so that division is by 1 instead."""
    if x.dtype not in INDICES or _at_least_zero(y) or _at_least_zero(x):
        return s.Div(x, y)
    sign = s.Where(s.Equal(y, -1), s.constant(-1, x.dtype), 1)
    return s.Mul(s.Div(x, s.Mul(y, sign)), sign)


@selects(ops.Div(x, y))
def divide(s: Scope, x: Value, y: Value) -> Wire | None:
    return None if x.dtype in FLOATS or s.had("Div") else _quotient(s, x, y)


@emits(ops.FloorDiv)
def floor_divide(s: Scope, op: Op, x: Value, y: Value) -> Wire:
    quotient = _quotient(s, x, y)
    if _at_least_zero(x) and _at_least_zero(y):
        return quotient
    rest = s.Sub(x, s.Mul(quotient, y))
    rounded_up = s.Less(rest if _at_least_zero(y) else s.Mul(s.Sign(rest), s.Sign(y)), 0)
    return s.Sub(quotient, s.cast(rounded_up, x.dtype))


@selects(ops.Pow(x, y))
def power(s: Scope, root: Value, x: Value, y: Value) -> Wire | None:
    """Squares and multiplies, since ONNX Runtime's Pow goes through float64."""
    if x.dtype in FLOATS or (s.had("Pow") and s.has("Pow.integers")):
        return None
    if not y.facts.shape and y.splat is not None and y.splat > 0:
        result = s.wire(x)
        for bit in f"{y.splat:b}"[1:]:
            result = s.Mul(result, result)
            result = s.Mul(result, x) if bit == "1" else result
        return result
    body = s.nested()
    body.input(Facts(INT64, ()))
    body.input(Facts(BOOL, ()))
    product, base, exponent = (body.input(Facts(x.dtype)) for _ in range(3))
    product = body.Mul(product, body.Where(body.Equal(body.Mod(exponent, 2), 1), base, 1))
    exponent = body.Div(exponent, 2)
    body.output(body.Less(0, body.ReduceMax(exponent, keepdims=0)), Facts(BOOL, ()))
    for wire in (product, body.Mul(base, base), exponent):
        body.output(wire)
    ones = s.Add(s.Mul(s.Add(x, y), 0), 1)
    return s.emit_many("Loop", [None, np.True_, ones, x, y], [x.dtype] * 3, body=body)[0]


@selects(ops.Not(x))
def invert(s: Scope, x: Value) -> Wire | None:
    if x.dtype == BOOL:
        return None
    return s.BitwiseNot(x) if s.has("Bitwise") else s.Sub(~x.dtype.type(0), x)


@selects(one_of(ops.And, ops.Or, ops.Xor)(x, y))
def bitwise(s: Scope, op: Op, x: Value, y: Value) -> Wire | None:
    if x.dtype == BOOL:
        return None
    if s.has("Bitwise"):
        return s.emit(f"Bitwise{op.name}", *lean(s, [x, y]))
    places = np.arange(8 * x.dtype.itemsize, dtype=_UINT64)
    a, b = (
        s.Mod(s.BitShift(s.Unsqueeze(s.cast(v, _UINT64), [-1]), places, direction="RIGHT"), 2)
        for v in (x, y)
    )
    common = s.cast(s.MatMul(s.Mul(a, b), np.uint64(1) << places), x.dtype)
    if isinstance(op, ops.And):
        return common
    either = s.Sub(s.Add(x, y), common)
    return either if isinstance(op, ops.Or) else s.Sub(either, common)


@emits(ops.ShiftLeft, ops.ShiftRight)
def shift(s: Scope, op: Op, x: Value, y: Value) -> Wire:
    def shifted(bits: Any, direction: str) -> Wire:
        unsigned = [s.cast(v, f"u{x.dtype.itemsize}") for v in (bits, y)]
        return s.cast(s.BitShift(*unsigned, direction=direction), x.dtype)

    direction = "LEFT" if isinstance(op, ops.ShiftLeft) else "RIGHT"
    if s.had("BitShift") and s.has("BitShift.signed"):
        wires = [s.wire(v) for v in lean(s, [x, y])]
        return s.append("BitShift", wires, [x.dtype], {"direction": direction})[0]
    if x.dtype.kind == "u":
        return s.BitShift(*lean(s, [x, y]), direction=direction)
    if isinstance(op, ops.ShiftLeft):
        return shifted(x, "LEFT")
    # The complement of a negative number is not negative, and shifts in zeros.
    return s.Where(s.Less(x, 0), s.Sub(-1, shifted(s.Sub(-1, x), "RIGHT")), shifted(x, "RIGHT"))
