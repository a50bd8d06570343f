"""Emitters of the real functions that ONNX lacks, each accurate over its whole range.

The first choice of a Where is never -0, which ONNX Runtime would turn into 0.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce

from .... import ops
from ....ir import Op, Value
from ....ir.dtype import FLOAT32, FLOAT64, accumulator
from ....rewrite import variables
from ..program import Wire
from .scope import Scope, emits, selects

x = variables("x")

# erfc(z) * exp(z²) * (z + 3) as a polynomial in (z - 3) / (z + 3), the highest power first. They
# are least-squares fits up to where erfc underflows, with relative errors of 1e-7 and 5e-15.
_ERFC = {
    FLOAT32: [
        7.849322e-05, 0.0030726604, -0.001609135, -0.026911782, 0.11961686, -0.3104511, 0.5902212,
        -0.8833951, 1.074007,
    ],
    FLOAT64: [
        4.46807379577931e-09, 2.9601911678429875e-08, 2.3166374874745672e-08,
        -2.0918017950290534e-07, -3.7327240291008273e-07, 9.83492374518048e-07,
        2.7368555941912673e-06, -4.743724113932115e-06, -1.745634219038973e-05,
        3.039712770041049e-05, 0.00010755706319599615, -0.00027677777249849597,
        -0.0005483088521805765, 0.00303406200345551, -0.0012124167169442947, -0.0268272346244616,
        0.11952776129177606, -0.3104672619006255, 0.5902283571040434, -0.8833944531698875,
        1.0740069070883411,
    ],
}  # fmt: skip


def _formula(kind: type[Op]) -> Callable[[Callable[..., Wire]], Callable[..., Wire]]:
    """Register a formula of wires as an emitter. Float16 is rounded once, at its end."""

    def register(formula: Callable[..., Wire]) -> Callable[..., Wire]:
        @emits(kind)
        def emit(s: Scope, op: Op, *operands: Value) -> Wire:
            dtype = operands[0].dtype
            wide = [s.cast(operand, accumulator(dtype)) for operand in operands]
            return s.cast(formula(s, *wide), dtype)

        return formula

    return register


@_formula(ops.Log1p)
def log1p(s: Scope, x: Wire) -> Wire:
    """The logarithm of the rounded sum, times the ratio by which rounding changed x."""
    u = s.Add(x, 1)
    kept = s.Sub(u, 1)
    inexact = s.Not(s.Or(s.Equal(u, 1), s.Equal(x, math.inf)))
    return s.Where(inexact, s.Mul(s.Log(u), s.Div(x, kept)), x)


@_formula(ops.Expm1)
def expm1(s: Scope, x: Wire) -> Wire:
    """Near 0, the same correction as for log1p."""
    u = s.Exp(x)
    kept = s.Sub(u, 1)
    near = s.Where(s.Not(s.Equal(u, 1)), s.Mul(kept, s.Div(x, s.Log(u))), x)
    return s.Where(s.LessOrEqual(1, s.Abs(x)), kept, near)


@_formula(ops.Erfc)
def erfc(s: Scope, x: Wire) -> Wire:
    """Not 1 - erf(x), which has no digit left from x = 4 on."""
    moved = s.Add(s.Abs(x), 3)
    t = s.Sub(1, s.Div(6, moved))
    first, *others = _ERFC[x.dtype]
    scaled = reduce(lambda total, c: s.Add(s.Mul(total, t), c), others, s.constant(first, x.dtype))
    tail = s.Mul(s.Exp(s.Neg(s.Mul(x, x))), s.Div(scaled, moved))
    return s.Where(s.LessOrEqual(x, 0), s.Max(s.Sub(2, tail), 1), tail)


@_formula(ops.Atan2)
def atan2(s: Scope, y: Wire, x: Wire) -> Wire:
    def negative(v: Wire) -> Wire:  # The reciprocal shows the sign of a zero.
        return s.Less(s.Add(v, s.Reciprocal(v)), 0)

    rise, run = s.Abs(y), s.Abs(x)
    # 0 / 0 counts as 0, and inf / inf as 1.
    angle = s.Atan(s.Where(s.Equal(rise, run), s.Sign(rise), s.Div(rise, run)))
    angle = s.Where(negative(x), s.Sub(math.pi, angle), angle)
    return s.Mul(angle, s.Where(negative(y), s.constant(-1, y.dtype), 1))


@selects(ops.Sigmoid(x))
def expand_sigmoid(s: Scope, root: Value, x: Value) -> Wire | None:
    """ONNX Runtime's has a small absolute error, which in the lower tail is all of the result."""
    magnified = any(isinstance(user.op, ops.Log) for user in root.users)
    if s.had("Sigmoid") or (x.dtype != FLOAT64 and not magnified):
        return None
    wide = s.cast(x, accumulator(x.dtype))
    return s.cast(s.Reciprocal(s.Add(s.Exp(s.Neg(wide)), 1)), x.dtype)


@selects(ops.Softplus(x))
def expand_softplus(s: Scope, x: Value) -> Wire | None:
    """For float64 ONNX Runtime falls back on log(exp(x) + 1), which overflows and cancels."""
    return s.Add(s.Max(x, 0), log1p(s, s.Exp(s.Neg(s.Abs(x))))) if x.dtype == FLOAT64 else None
