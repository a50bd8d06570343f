"""Emitters of the elementwise ops."""

from __future__ import annotations

import math

from ... import ops
from ...ir import Op, Value
from ...ir.dtype import BOOL
from .emitters import Scope, emits
from .program import Wire

_SAME = [
    ops.Neg, ops.Abs, ops.Sign, ops.Floor, ops.Ceil, ops.Round, ops.Sqrt, ops.Exp, ops.Log,
    ops.Sigmoid, ops.Softplus, ops.Erf, ops.Sin, ops.Cos, ops.Tan, ops.Asin, ops.Acos, ops.Atan,
    ops.Sinh, ops.Cosh, ops.Tanh, ops.Asinh, ops.Acosh, ops.Atanh, ops.Add, ops.Sub, ops.Mul,
    ops.Div, ops.Max, ops.Min, ops.Equal, ops.Less,
]  # fmt: skip
_KINDS = {kind: kind.name for kind in _SAME} | {ops.LessEqual: "LessOrEqual", ops.Select: "Where"}


@emits(*_KINDS)
def direct(s: Scope, op: Op, *operands: Value) -> Wire:
    return s.emit(_KINDS[type(op)], *operands)


@emits(ops.Cast)
def cast(s: Scope, op: ops.Cast, x: Value) -> Wire:
    return s.cast(x, op.to)


@emits(ops.CommonSize)
def common_size(s: Scope, op: Op, x: Value, y: Value) -> Wire:
    return s.Where(s.Equal(x, 1), y, x)


@emits(ops.Pow)
def power(s: Scope, op: Op, x: Value, y: Value) -> Wire:
    return s.Pow(x, y)


@emits(ops.Rem)
def remainder(s: Scope, op: Op, x: Value, y: Value) -> Wire:
    return s.Mod(x, y, fmod=1) if x.dtype.kind == "f" else s.Sub(x, s.Mul(s.Div(x, y), y))


@emits(ops.Mod)
def modulo(s: Scope, op: Op, x: Value, y: Value) -> Wire:
    return s.Mod(x, y)


@emits(ops.FloorDiv)
def floor_divide(s: Scope, op: Op, x: Value, y: Value) -> Wire:
    return s.Div(s.Sub(x, s.Mod(x, y)), y)


@emits(ops.Not)
def invert(s: Scope, op: Op, x: Value) -> Wire:
    return s.Not(x) if x.dtype == BOOL else s.Sub(~x.dtype.type(0), x)


@emits(ops.And, ops.Or, ops.Xor)
def logic(s: Scope, op: Op, x: Value, y: Value) -> Wire:
    return s.emit(op.name if x.dtype == BOOL else f"Bitwise{op.name}", x, y)


@emits(ops.ShiftLeft, ops.ShiftRight)
def shift(s: Scope, op: Op, x: Value, y: Value) -> Wire:
    bits, by = (s.cast(v, f"u{x.dtype.itemsize}") for v in (x, y))
    if type(op) is ops.ShiftLeft:
        return s.cast(s.BitShift(bits, by, direction="LEFT"), x.dtype)
    plain = s.cast(s.BitShift(bits, by, direction="RIGHT"), x.dtype)
    if x.dtype.kind == "u":
        return plain
    flipped = s.BitShift(s.cast(s.Sub(-1, x), bits.dtype), by, direction="RIGHT")
    return s.Where(s.Less(x, 0), s.Sub(-1, s.cast(flipped, x.dtype)), plain)


@emits(ops.Log1p)
def log1p(s: Scope, op: Op, x: Value) -> Wire:
    u = s.Add(x, 1)
    exact = s.Or(s.Equal(u, 1), s.Equal(x, math.inf))
    return s.Where(exact, x, s.Mul(s.Log(u), s.Div(x, s.Sub(u, 1))))


@emits(ops.Expm1)
def expm1(s: Scope, op: Op, x: Value) -> Wire:
    u = s.Exp(x)
    near = s.Where(s.Equal(u, 1), x, s.Mul(s.Sub(u, 1), s.Div(x, s.Log(u))))
    return s.Where(s.Less(s.Abs(x), 1), near, s.Sub(u, 1))


@emits(ops.Erfc)
def erfc(s: Scope, op: Op, x: Value) -> Wire:
    return s.Sub(1, s.Erf(x))


@emits(ops.Atan2)
def atan2(s: Scope, op: Op, x: Value, y: Value) -> Wire:
    def negative(v: Value) -> Wire:
        return s.Less(s.Add(v, s.Reciprocal(v)), 0)

    rise, run = s.Abs(x), s.Abs(y)
    angle = s.Atan(s.Where(s.Equal(rise, run), s.Sign(rise), s.Div(rise, run)))
    angle = s.Where(negative(y), s.Sub(math.pi, angle), angle)
    return s.Mul(angle, s.Where(negative(x), x.dtype.type(-1), 1))
