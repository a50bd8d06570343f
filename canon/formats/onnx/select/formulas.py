"""Selects again the instructions of an ONNX file that were lowered to their definitions.

Each is chosen only if the file had it: the runtime that the model is for may lack it otherwise.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .... import ops
from ....ir import Op, Value
from ....ir.dtype import BOOL, FLOATS
from ....rewrite import exclusive, named, one_of, variables
from ..emit.elementwise import lean
from ..emit.scope import Scope, selects
from ..program import Wire
from .activations import as_attributes

x, w, a, low, high, axes, inner, target = variables("x w a low high axes inner target")


@selects(ops.Select(exclusive(x > 0), x, exclusive(x * a)), ops.Max(x, exclusive(x * a)))
def parametric_relu(s: Scope, op: Op, root: Value, x: Value, a: Value) -> Wire | None:
    if not s.had("PRelu") or x.dtype not in FLOATS or not root.ranked or root.shape != x.shape:
        return None
    if isinstance(op, ops.Max) and not (a.constant and ((a.array > 0) & (a.array <= 1)).all()):
        return None
    data, slope = lean(s, [x, a])
    return s.PRelu(x, slope if data is x else a)


@selects(x * exclusive(ops.Tanh(exclusive(ops.Softplus(x)))))
def mish(s: Scope, x: Value) -> Wire | None:
    return s.Mish(x) if s.had("Mish") and s.has("Mish") else None


@selects(x * exclusive(ops.Sigmoid(exclusive(x * a))), x * exclusive(ops.Sigmoid(x)))
def swish(s: Scope, x: Value, a: Value | None) -> Wire | None:
    numbers = as_attributes(a) if s.had("Swish") and s.has("Swish") else None
    return None if numbers is None else s.Swish(x, alpha=1.0 if a is None else numbers[0])


@selects(ops.Select(exclusive(x > a), x, 0))
def thresholded_relu(s: Scope, x: Value, a: Value) -> Wire | None:
    numbers = as_attributes(a) if s.had("ThresholdedRelu") else None
    return None if numbers is None else s.ThresholdedRelu(x, alpha=numbers[0])


@selects(one_of(ops.Expm1, ops.Log1p)(x))
def function_near_zero(s: Scope, op: Op, x: Value) -> Wire | None:
    return s.emit(op.name, x) if s.had(op.name) and s.has(op.name) else None


@selects(ops.Min(exclusive(ops.Max(x, low)), high))
def clip_by_any_scalars(s: Scope, x: Value, low: Value, high: Value) -> Wire | None:
    """Clip ignores a bound of NaN, so this is only for a file that had no Min to pass one on."""
    scalars = low.facts.shape == high.facts.shape == ()
    spreads_nan = x.dtype in FLOATS and s.had("Min", "Max")
    return s.Clip(x, low, high) if s.had("Clip") and scalars and not spreads_nan else None


@selects(~exclusive(ops.Xor(x, w)))
def equal_truths(s: Scope, x: Value, w: Value) -> Wire | None:
    return s.Equal(*lean(s, [x, w])) if s.had("Equal") and x.dtype == BOOL else None


def dropped_axes(reshaped: Value, reduced: Value, axes: Sequence[int]) -> list[int] | None:
    """The axes that `reduced` loses to become `reshaped`, if `axes` are among them.

    The others had size 1 before the reduction, so it may as well take them too.
    """
    if not reshaped.ranked:
        return None
    wanted, dropped = list(reshaped.shape), []
    for axis, size in enumerate(reduced.shape):
        if axis not in axes and wanted[:1] == [size]:
            wanted.pop(0)
        elif size == 1:
            dropped.append(axis)
        else:
            return None
    return None if wanted else dropped


def _sum(terms: Any) -> Any:
    return ops.ReduceSum(terms, axes=axes)


def _select_reduction(kind: str, pattern: Any) -> None:
    """Register `kind` for `pattern`, whether its reduced axes stay or are then dropped."""

    def reduction_formula(
        s: Scope, root: Value, inner: Value | None, x: Value, w: Value | None, axes: tuple[int, ...]
    ) -> Wire | None:
        if not s.had(kind) or x.dtype not in FLOATS:
            return None
        if w is not None:
            x = ops.Reshape(x, w)
        reduced = axes if inner is None else dropped_axes(root, inner, axes)
        return None if reduced is None else s.emit(kind, x, reduced, keepdims=inner is None)

    selects(pattern, ops.Reshape(named(inner, exclusive(pattern)), target))(reduction_formula)


_select_reduction("ReduceL1", _sum(exclusive(ops.Abs(x))))
# A reshape that splits the features into heads has sunk below the square.
for _squares in (x * x, ops.Reshape(exclusive(x * x), w)):
    _select_reduction("ReduceSumSquare", _sum(exclusive(_squares)))
    _select_reduction("ReduceL2", ops.Sqrt(exclusive(_sum(exclusive(_squares)))))
_select_reduction("ReduceLogSum", ops.Log(exclusive(_sum(x))))
_LARGEST = ops.ReduceMax(x, axes=axes)
_SHIFT = ops.Select(exclusive(exclusive(ops.Abs(_LARGEST)) < math.inf), _LARGEST, 0)
_POWERS = exclusive(ops.Exp(exclusive(x - _SHIFT)))
_select_reduction("ReduceLogSumExp", exclusive(ops.Log(exclusive(_sum(_POWERS)))) + _SHIFT)

_BACKWARD = exclusive(ops.Reverse(x, axes=axes))
_FROM_THE_END = a - named(w, exclusive(one_of(ops.ArgMax, ops.ArgMin)(_BACKWARD)))


@selects(_FROM_THE_END, ops.Reshape(named(inner, exclusive(_FROM_THE_END)), target))
def last_extreme(
    s: Scope, root: Value, inner: Value | None, a: Value, w: Value, x: Value, axes: tuple[int, ...]
) -> Wire | None:
    """The first of the reversed elements, counted from the other end, is the last."""
    kind, axis = w.op.name, w.op.attributes["axis"]
    if not (s.had(kind) and s.has("ArgMax.last")) or axes != (axis,):
        return None
    if a.facts.shape != () or not a.constant or x.shape[axis] != a.ints[0] + 1:
        return None
    if inner is not None and dropped_axes(root, inner, axes) != [axis]:
        return None
    return s.emit(kind, x, axis=axis, keepdims=inner is None, select_last_index=1)


@selects(ops.Reshape(named(inner, exclusive(x @ w)), target))
def product_with_vector(s: Scope, root: Value, inner: Value, x: Value, w: Value) -> Wire | None:
    """A row on the left or a column on the right, whose axis of size 1 is then dropped."""
    if not (s.had("MatMul") and root.ranked and inner.ranked):
        return None
    *batch, rows, columns = inner.shape
    row, column = _vector(s, x, 0), _vector(s, w, 1)
    if column and root.shape == (*batch, rows):
        return s.MatMul(x, column)
    if row and root.shape == (*batch, columns):
        return s.MatMul(row, w)
    return s.MatMul(row, column) if row and column and not root.shape else None


def _vector(s: Scope, matrix: Value, unit: int) -> Wire | None:
    """`matrix` without its axis `unit` of size 1, if that takes no instruction."""
    if matrix.rank != 2 or matrix.shape[unit] != 1:
        return None
    if matrix.constant:
        return s.constant(matrix.array.reshape(-1), source=matrix.node)
    source = matrix.operands[0] if isinstance(matrix.op, ops.Reshape) else matrix
    return s.wire(source) if source.facts.shape == (matrix.shape[1 - unit],) else None
