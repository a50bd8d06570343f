"""Lowers ONNX's reductions, scans and TopK. One whose axes are fed is carried."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from canon import FLOATS, Never, Value, never, one_of, ops, variables
from canon.dialects import onnx

from ...lowering.axes import constant_axis
from ...lowering.normalization import widened
from ...lowering.reductions import Reducer
from ...lowering.tables import entry
from ..guard import lowers
from ..parts import require_folding

x, axes, axis = variables("x axes axis")


def _sum(x: Value, axes: Sequence[int]) -> Value:
    return ops.ReduceSum(x, axes=axes) if axes else x


def _log_sum_exp(x: Value, axes: Sequence[int]) -> Value:
    """The largest is taken out so that nothing overflows, unless it is infinite itself."""
    largest = ops.ReduceMax(x, axes=axes) if axes else x
    shift = ops.Select(ops.Abs(largest) < np.inf, largest, 0)
    return ops.Log(_sum(ops.Exp(x - shift), axes)) + shift


_TWINS: dict[Any, Any] = {
    onnx.ReduceSum: ops.ReduceSum,
    onnx.ReduceProd: ops.ReduceProd,
    onnx.ReduceMean: ops.ReduceMean,
    onnx.ReduceMax: ops.ReduceMax,
    onnx.ReduceMin: ops.ReduceMin,
}
_SUMS: dict[Any, Reducer] = {
    onnx.ReduceL1: lambda x, axes: _sum(ops.Abs(x), axes),
    onnx.ReduceSumSquare: lambda x, axes: _sum(x * x, axes),
    onnx.ReduceL2: lambda x, axes: ops.Sqrt(_sum(x * x, axes)),
    onnx.ReduceLogSum: lambda x, axes: ops.Log(_sum(x, axes)),
    onnx.ReduceLogSumExp: _log_sum_exp,
}


def _reduced_axes(op: onnx.OnnxOp, x: Value, axes: Value | None) -> list[int]:
    """To name no axis is to name them all, unless `noop_with_empty_axes`."""
    named = op.axes if axes is None else () if axes.facts.shape == (0,) else axes.ints
    if not named:
        return [] if op.noop_with_empty_axes else list(range(x.rank))
    return sorted({ops.positive_axis(axis, x.rank) for axis in named})


@lowers(one_of(*_TWINS)(x, axes))
def lower_onnx_reduction(op: onnx.OnnxOp, x: Value, axes: Value | None) -> Value:
    """A reduction = the canonical one, less the reduced axes unless `keepdims`."""
    chosen = _reduced_axes(op, x, axes)
    result: Value = entry(_TWINS, op)(x, axes=chosen) if chosen else x
    return result if op.keepdims else ops.squeeze(result, chosen)


@lowers(one_of(*_SUMS)(x, axes))
def lower_onnx_reduction_formula(op: onnx.OnnxOp, x: Value, axes: Value | None) -> Value:
    """A norm or a logarithm of a sum = its definition."""
    chosen = _reduced_axes(op, x, axes)
    selected = x.dtype in (np.float32, np.float64)
    require_folding(x, unless=selected and any(x.shape[axis] != 1 for axis in chosen))
    result = ops.cast(entry(_SUMS, op)(widened(x), chosen), x.dtype)
    return result if op.keepdims else ops.squeeze(result, chosen)


def _holds_nan(x: Value) -> bool:
    return x.constant and x.dtype in FLOATS and bool(np.isnan(x.array).any())


_UNORDERED = "the standard does not say how NaN is ordered"


@lowers(one_of(onnx.ArgMax, onnx.ArgMin)(x))
def lower_onnx_arg_extreme(op: onnx.OnnxOp, x: Value) -> Value | Never:
    """ArgMax = ArgMax, counted from the far end for `select_last_index`; likewise ArgMin."""
    if _holds_nan(x):
        return never(_UNORDERED)
    kind: Any = ops.ArgMax if isinstance(op, onnx.ArgMax) else ops.ArgMin
    axis = ops.positive_axis(op.axis, x.rank)
    if op.select_last_index:
        found: Value = x.static_size(axis) - 1 - kind(ops.Reverse(x, axes=[axis]), axis=axis)
    else:
        found = kind(x, axis=axis)
    return found if op.keepdims else ops.squeeze(found, [axis])


@lowers(one_of(onnx.CumSum, onnx.CumProd)(x, axis))
def lower_onnx_running_total(op: onnx.OnnxOp, x: Value, axis: Value) -> Value:
    """CumSum = CumSum, and CumProd = CumProd."""
    kind: Any = ops.CumSum if isinstance(op, onnx.CumSum) else ops.CumProd
    along = constant_axis(axis, x.rank)
    result: Value = kind(x, axis=along, exclusive=bool(op.exclusive), reverse=bool(op.reverse))
    return result


@lowers(onnx.TopK)
def lower_onnx_top_k(op: onnx.OnnxOp, x: Value, k: Value) -> list[Value] | Never:
    """TopK = TopK with its axis last. The smallest are the largest once the order is turned."""
    if not op.sorted:
        return never("the order of its results is the runtime's choice")
    axis, last = ops.positive_axis(op.axis, x.rank), x.rank - 1
    require_folding(x, k, unless=op.largest and axis == last)
    if _holds_nan(x):
        return never(_UNORDERED)

    def turned(v: Value) -> Value:
        return v if op.largest else -v if v.dtype in FLOATS else ~v

    swap = [last if n == axis else axis if n == last else n for n in range(x.rank)]
    values, indices = ops.TopK(ops.transpose(turned(x), swap), k)
    return [turned(ops.transpose(values, swap)), ops.transpose(indices, swap)]
