"""Emitters of reductions and scans."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from .... import ops
from ....ir import Facts, Op, Value
from ....ir.dtype import BOOL, FLOATS, INDICES, INT64, accumulator, limits
from ..program import Wire
from .moves import END
from .scope import Scope, emits

_UNROLLED = 8
# The instructions that are lowered to a reduction, and have the same faults as it.
_KINDRED = {
    "ReduceMax": ("GlobalMaxPool",),
    "ReduceMean": ("GlobalAveragePool",),
    "ReduceSum": ("ReduceL1", "ReduceSumSquare"),
}


@emits(ops.ReduceSum, ops.ReduceProd, ops.ReduceMean, ops.ReduceMax, ops.ReduceMin)
def reduction(s: Scope, op: ops.Reduction, x: Value, keep: bool = True) -> Wire:
    """Without `keep`, the reduced axes go."""

    def plain(kind: str, data: Any) -> Wire:
        return s.emit(kind, data, op.axes, keepdims=keep)

    if x.dtype == BOOL and s.had(op.name) and s.has("ReduceMax.bool"):
        return s.append(op.name, [s.wire(x), s.wire(op.axes)], [BOOL], {"keepdims": keep})[0]
    if s.had(op.name, *_KINDRED.get(op.name, ())) and x.dtype != BOOL:
        return plain(op.name, x)
    if isinstance(op, ops.ReduceMax | ops.ReduceMin):
        largest = isinstance(op, ops.ReduceMax)
        if x.dtype in FLOATS:
            # ONNX Runtime may drop NaN. The sum of magnitudes keeps it, and is never the nearer.
            extreme, bound = plain(op.name, x), plain("ReduceSum", s.Abs(x))
            return s.Min(extreme, bound) if largest else s.Max(extreme, s.Neg(bound))
        if x.dtype in INDICES or s.filled(x, op.axes):
            return plain(op.name, x)
        # Over nothing, the other dtypes would get a wrong limit.
        return plain(op.name, _padded(s, x, op.axes, limits(x.dtype)[not largest]))
    if isinstance(op, ops.ReduceMean) and not s.filled(x, op.axes):  # It would give 0 for NaN.
        sizes = [ops.vector([ops.size(x, axis)]) for axis in op.axes]
        wide = accumulator(x.dtype)
        count = s.cast(reduce(operator.mul, sizes), wide)
        count = s.Squeeze(count) if len(op.axes) == x.rank and not keep else count
        return s.cast(s.Div(plain("ReduceSum", s.cast(x, wide)), count), x.dtype)
    if x.dtype in FLOATS or _counts(x):
        return plain(op.name, x)
    total = reduce(lambda data, axis: _whole_total(s, op, data, axis), op.axes, x)
    return s.wire(total) if keep else s.Squeeze(total, op.axes)


def _counts(x: Value) -> bool:
    """Whether the sum or product of `x` counts elements, so that float64 holds it exactly."""
    from_bool = isinstance(x.op, ops.Cast) and x.operands[0].dtype == BOOL
    return x.dtype in INDICES and (from_bool or isinstance(x.op, ops.Shape))


def _whole_total(s: Scope, op: Op, x: Value, axis: int) -> Value:
    """An integer sum or product without ONNX Runtime's, which are taken in float64."""
    size, summing = x.shape[axis], isinstance(op, ops.ReduceSum)
    if not summing and isinstance(size, int) and 0 < size <= _UNROLLED:
        return reduce(operator.mul, [ops.slice_axis(x, axis, k, k + 1) for k in range(size)])
    if not s.filled(x, [axis]):
        after = np.array([k == axis for k in range(x.rank)], INT64)
        x = ops.Pad(x, 0 * after, after, x.dtype.type(not summing))
    scan = ops.CumSum if summing else ops.CumProd
    return ops.slice_axis(scan(x, axis=axis, reverse=True), axis, 0, 1)


def _padded(s: Scope, x: Value, axes: Sequence[int], fill: Any, at_end: bool = False) -> Wire:
    """`x` with one cell of `fill` on each of `axes`."""
    cells, none = [int(axis in axes) for axis in range(x.rank)], [0] * x.rank
    return s.Pad(x, none + cells if at_end else cells + none, fill)


@emits(ops.ArgMax, ops.ArgMin)
def arg_extreme(s: Scope, op: ops.ArgMax | ops.ArgMin, x: Value, keep: bool = True) -> Wire:
    data = s.wire(x)
    if x.dtype in FLOATS and not s.had(
        op.name
    ):  # ONNX Runtime would choose a NaN that comes first.
        data = s.Where(s.IsNaN(x), limits(x.dtype)[isinstance(op, ops.ArgMin)], x)
    return s.emit(op.name, data, axis=op.axis, keepdims=keep)


@emits(ops.CumSum, ops.CumProd)
def scan(s: Scope, op: ops.CumSum | ops.CumProd, x: Value) -> Wire:
    if isinstance(op, ops.CumSum) or s.has("CumProd"):
        return s.emit(op.name, x, np.int64(op.axis), exclusive=op.exclusive, reverse=op.reverse)
    # The padding is the first exclusive product, and gives the loop at least one step.
    padded = _padded(s, x, [op.axis], 1, at_end=op.reverse)
    padded = s.cast(padded, accumulator(x.dtype))
    body = s.nested()
    step, going = body.input(Facts(INT64, ())), body.input(Facts(BOOL, ()))
    factor = body.Gather(padded, body.Sub(-1, step) if op.reverse else step, axis=op.axis)
    product = body.Mul(body.input(Facts(padded.dtype)), factor)
    body.output(going, Facts(BOOL, ()))
    body.output(product)
    body.output(product)
    count = s.Squeeze(s.Shape(padded, start=op.axis, end=op.axis + 1))
    one = s.Gather(padded, np.int64(-op.reverse), axis=op.axis)
    _, rows = s.emit_many("Loop", [count, np.True_, one], [padded.dtype] * 2, body=body)
    if op.reverse:
        rows = s.Slice(rows, [-1], [-END], [0], [-1])
    rows = s.Slice(rows, [1], [END]) if op.exclusive == op.reverse else s.Slice(rows, [0], [-1])
    if op.axis:
        rows = s.Transpose(rows, perm=[*range(1, op.axis + 1), 0, *range(op.axis + 1, x.rank)])
    return s.cast(rows, x.dtype)
