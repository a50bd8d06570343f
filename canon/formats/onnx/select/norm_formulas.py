"""Selects again Hardmax and the instructions that take a norm, if the ONNX file had them."""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....ir import Value
from ....ir.dtype import FLOAT32, FLOAT64, FLOATS
from ....rewrite import exclusive, named, variables
from ..emit.linear import along_axis
from ..emit.scope import Scope, selects
from ..program import Wire

x, p, q, square, axes, norm, epsilon, first, positions = variables(
    "x p q square axes norm epsilon first positions"
)


def _sum(terms: Any) -> Any:
    return ops.ReduceSum(exclusive(terms), axes=axes)


_NORMS = [named(norm, _sum(ops.Abs(x))), named(norm, ops.Sqrt(exclusive(_sum(x * x))))]


def _order(norm: Value) -> int:
    return 2 if isinstance(norm.op, ops.Sqrt) else 1


@selects(*[ops.Select(exclusive(ops.Equal(n, 0)), 0, exclusive(x / n)) for n in _NORMS])
def lp_normalization(s: Scope, norm: Value, x: Value, axes: tuple[int, ...]) -> Wire | None:
    if not s.had("LpNormalization") or x.dtype not in (FLOAT32, FLOAT64) or len(axes) != 1:
        return None
    return s.LpNormalization(x, axis=axes[0], p=_order(norm))


# A third or a fourth power has become a product by now.
_POWERS = [
    ops.Pow(exclusive(ops.Abs(x)), p),
    exclusive(ops.Abs(x)) * exclusive(x * x),
    named(square, x * x) * square,
]


@selects(*_NORMS, *[ops.Pow(exclusive(_sum(powers)), q) for powers in _POWERS])
def global_lp_pool(
    s: Scope,
    root: Value,
    x: Value,
    axes: tuple[int, ...],
    p: Value | None,
    q: Value | None,
    square: Value | None,
) -> Wire | None:
    if not s.had("GlobalLpPool") or x.dtype != FLOAT32 or not root.ranked or min(axes) < 2:
        return None
    if root.shape != (*x.shape[:2], *[1] * (x.rank - 2)):
        return None
    # ONNX Runtime refuses an empty image, which only a file's own GlobalLpPool is sure to lack.
    if 0 in x.shape or (s.had("ReduceL1", "ReduceL2", "ReduceSum") and not s.filled(x, axes)):
        return None
    if q is None:
        return s.GlobalLpPool(x, p=_order(root))
    order = p.splat if p is not None else 3 if square is None else 4
    if order is None or not 1 <= order < 2**24 or order % 1:
        return None
    return s.GlobalLpPool(x, p=int(order)) if q.splat == np.float32(1 / int(order)) else None


_CENTRED = x - exclusive(ops.ReduceMean(x, axes=axes))
_VARIANCE = exclusive(ops.ReduceMean(exclusive(_CENTRED * _CENTRED), axes=axes))


@selects(_CENTRED / exclusive(exclusive(ops.Sqrt(_VARIANCE)) + epsilon))
def mean_variance_norm(s: Scope, x: Value, axes: tuple[int, ...], epsilon: Value) -> Wire | None:
    kind = "MeanVarianceNormalization"
    if not (s.had(kind) and s.has(f"{kind}.epsilon")) or x.dtype not in (FLOAT32, FLOAT64):
        return None
    if epsilon.facts.shape != () or not epsilon.constant:
        return None
    number = float(np.float32(epsilon.splat))
    return s.emit(kind, x, axes=list(axes), epsilon=number) if number == epsilon.splat else None


@selects(ops.Cast(exclusive(ops.Equal(named(first, exclusive(ops.ArgMax(x))), positions))))
def hardmax(s: Scope, root: Value, first: Value, x: Value, positions: Value) -> Wire | None:
    if not s.had("Hardmax") or x.dtype not in FLOATS or root.dtype != x.dtype:
        return None
    axis = first.op.attributes["axis"]
    shape = tuple(n if k == axis else 1 for k, n in enumerate(x.shape))
    if not positions.constant or positions.shape != shape:
        return None
    counts = np.array_equal(positions.array.reshape(-1), np.arange(positions.array.size))
    return along_axis(s, "Hardmax", x, axis) if counts else None
