"""Selects again Celu, Shrink, the gated units and Mod of floats, if the ONNX file had them."""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....ir import Value
from ....ir.dtype import FLOAT32, FLOATS
from ....rewrite import exclusive, named, variables
from ..emit.elementwise import lean
from ..emit.scope import Scope, selects
from ..program import Wire
from .activations import as_attributes

x, y, a, b, low, high, gate, rest, sign = variables("x y a b low high gate rest sign")


def _celu(scaled: Any) -> Any:
    return ops.Select(exclusive(x > 0), x, exclusive(exclusive(ops.Expm1(exclusive(scaled))) * a))


@selects(_celu(x / a), _celu(x * b))
def celu(s: Scope, x: Value, a: Value, b: Value | None) -> Wire | None:
    if not (s.had("Celu") and s.has("Celu" if x.dtype == FLOAT32 else "Celu.halves")):
        return None
    match as_attributes(a, b):
        case [alpha, inverse] if alpha and inverse in (None, float(x.dtype.type(1 / alpha))):
            return s.Celu(x, alpha=alpha)
    return None


def _shrunk(below: Any, above: Any) -> Any:
    upper = ops.Select(exclusive(x > high), above, 0)
    return ops.Select(exclusive(x < low), below, exclusive(upper))


@selects(_shrunk(exclusive(x + a), exclusive(x + b)), _shrunk(x, x))
def shrink(
    s: Scope, x: Value, low: Value, high: Value, a: Value | None, b: Value | None
) -> Wire | None:
    numbers = as_attributes(low, high, a, b) if s.had("Shrink") and x.dtype == FLOAT32 else None
    if numbers is None:
        return None
    below, lambd, bias, opposite = (0.0 if n is None else n for n in numbers)
    return s.Shrink(x, lambd=lambd, bias=bias) if (below, opposite) == (-lambd, -bias) else None


def _alike(x: Value, y: Value) -> bool:
    return x.ranked and y.ranked and x.shape == y.shape


@selects(named(gate, exclusive(ops.Gelu(x))) * y)
def gated_gelu(s: Scope, gate: Value, x: Value, y: Value) -> Wire | None:
    if not (s.had("GeGLU") and s.has("GeGLU") and _alike(x, y)):
        return None
    return s.GeGLU(x, y, approximate="tanh" if gate.op.attributes["form"] == "tanh" else "none")


@selects(*[exclusive(x * exclusive(ops.Sigmoid(v))) * y for v in (exclusive(x * a), x)])
def gated_swish(s: Scope, x: Value, y: Value, a: Value | None) -> Wire | None:
    numbers = as_attributes(a) if s.had("SwiGLU") and s.has("SwiGLU") and _alike(x, y) else None
    return None if numbers is None else s.SwiGLU(x, y, alpha=1.0 if a is None else numbers[0])


_REST = named(rest, ops.Rem(x, y))


def _magnitude(opposite: Any) -> Any:
    return ops.Abs(exclusive(ops.Select(exclusive(opposite), exclusive(_REST + y), _REST)))


@selects(
    exclusive(_magnitude(exclusive(_REST * sign) < 0)) * sign,
    _magnitude(_REST < 0),
    -exclusive(_magnitude(_REST > 0)),
    -exclusive(_magnitude(exclusive(-_REST) < 0)),
)
def floored_remainder(
    s: Scope, root: Value, rest: Value, x: Value, y: Value, sign: Value | None
) -> Wire | None:
    """The truncated remainder, moved to the sign of a constant divisor."""
    if not (s.had("Mod") and s.has("Mod.floats")) or x.dtype not in FLOATS:
        return None
    if not (y.constant and _alike(root, rest) and (sign is None or sign.constant)):
        return None
    signs = (-1 if isinstance(root.op, ops.Neg) else 1) if sign is None else sign.array
    agree = (np.copysign(np.ones_like(y.array), y.array) == signs).all()
    return s.Mod(*lean(s, [x, y])) if agree else None
