"""Reductions: over wide axes alone, merged, and with means spelled as means."""

from __future__ import annotations

import math
from typing import Any

from canon import Never, Value, exclusive, made_by, named, never, one_of, ops, variables
from canon.ops import ReduceMax, ReduceMean, ReduceMin, ReduceProd, ReduceSum, Reduction

from ..support.axes import Axes
from ..support.queries import elements, holds_sizes, is_float, scalar
from ..support.simplification import simplification

x, y, n, p, q = variables("x y n p q")


@simplification(Reduction(x, axes=p))
def skip_unit_axes(op: Reduction, x: Value, p: Axes) -> Value | None:
    """Reducing a unit axis does nothing."""
    axes = tuple(axis for axis in p if x.shape[axis] != 1)
    if axes == p:
        return None
    return type(op)(x, axes=axes) if axes else x


@simplification(one_of(Reduction, ops.Softmax)(named(y, ops.Broadcast(x, n))))
def reduce_before_broadcast(op: Any, x: Value, y: Value, n: Value) -> Value | Never:
    """reduce(broadcast(x)) = broadcast(reduce(x)) along axes that are not repeated; so softmax."""
    if not x.ranked or not holds_sizes(n) or made_by(x, ops.Broadcast):
        return never("a shape is not known, or the broadcast follows another")
    added, reduces = y.rank - x.rank, isinstance(op, Reduction)
    axes = op.axes if reduces else (op.axis,)
    if any(k < added or x.shape[k - added] != y.shape[k] or y.shape[k] == 1 for k in axes):
        return never("it works along an axis that is repeated, or a unit axis")
    if not reduces:
        return ops.Broadcast(ops.Softmax(x, axis=op.axis - added), n)
    shape = [1 if k in axes else size for k, size in enumerate(ops.entries(n))]
    return ops.broadcast(type(op)(x, axes=[k - added for k in axes]), shape)


def _merged(op: Reduction, x: Value, p: Axes) -> Value:
    return type(op)(x, axes=sorted({*p, *op.axes}))


@simplification(*[kind(exclusive(kind(x, axes=p))) for kind in (ReduceMax, ReduceMin)])
def merge_extremes(op: Reduction, x: Value, p: Axes) -> Value:
    """The largest of the largest = the largest over all those axes, and so for the smallest."""
    return _merged(op, x, p)


@simplification(
    *[kind(exclusive(kind(x, axes=p))) for kind in (ReduceSum, ReduceMean, ReduceProd)],
    approximate=True,
)
def merge_totals(op: Reduction, x: Value, p: Axes) -> Value:
    """A sum of sums = one sum over all those axes, and so for means and products."""
    return _merged(op, x, p)


@simplification(one_of(ops.Div, ops.Mul)(ReduceSum(x, axes=p), n), approximate=True)
def recognize_mean(op: Any, x: Value, p: Axes, n: Value) -> Value | Never:
    """sum(x) / count = sum(x) * (1 / count) = mean(x)."""
    count: Any = math.prod(x.shape[axis] for axis in p)
    if not is_float(x) or not n.ranked or n.rank not in (0, x.rank) or count == 0:
        return never("it is not a sum of floats, may be of none, or n has another rank")
    if isinstance(count, int):
        wanted = count if isinstance(op, ops.Div) else x.dtype.type(1 / count)
        found = scalar(n) is not None and float(scalar(n)) == wanted
    else:
        size = n.operands[0] if made_by(n, ops.Reshape) else n
        counted = made_by(size, ops.Cast) and elements(size.operands[0]) == (count,)
        # A dynamic count is cast to the dtype, and a float of 16 bits would round it.
        found = counted and isinstance(op, ops.Div) and x.dtype.itemsize > 2
    return (
        ReduceMean(x, axes=p)
        if found
        else never("n is not proved to be the count of the terms, or its inverse")
    )
