"""Generators of ONNX's reductions and scans, and their meanings where the reference's won't do."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from onnx.defs import OpSchema

from ...ir import Array, Draw
from ...ir.dtype import FLOATS, INDICES, accumulator
from ._base import OnnxOp, means
from ._operands import admitted, flags, generates_by_schema


@generates_by_schema(
    "ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin", "ReduceMean", "ReduceL1", "ReduceL2",
    "ReduceSumSquare", "ReduceLogSum", "ReduceLogSumExp",
)  # fmt: skip
def _reduction(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    # The standard does not say how these round an integer, nor what the mean of nothing is.
    inexact = schema.name in ("ReduceL2", "ReduceLogSum", "ReduceLogSumExp")
    x = draw.operand(
        FLOATS if inexact else admitted(schema), min_size=int(schema.name == "ReduceMean")
    )
    axes, attributes = draw.axes(x.ndim, negative=True), {}
    if "axes" in schema.attributes:
        attributes["axes"] = axes or None
    elif draw.present():
        draw.parameter(axes)
    return attributes | flags(draw, schema, "keepdims", "noop_with_empty_axes")


def _log_sum_exp(x: Array, axes: tuple[int, ...]) -> Any:
    for axis in axes:
        x = np.logaddexp.reduce(x, axis, keepdims=True, initial=-np.inf)
    return x


def _mean(x: Array, axes: tuple[int, ...]) -> Any:
    total, count = x.sum(axes, keepdims=True), math.prod(x.shape[axis] for axis in axes)
    return total / count if x.dtype in FLOATS else (total - np.fmod(total, count)) // count


# The reference widens an integer sum of squares, takes the mean of integers in float64, overflows
# in float16, and fails on a scalar.
_SUMS: dict[str, Any] = {
    "ReduceSum": lambda x, axes: x.sum(axes, keepdims=True),
    "ReduceMean": _mean,
    "ReduceProd": lambda x, axes: x.prod(axes, keepdims=True),
    "ReduceSumSquare": lambda x, axes: np.square(x).sum(axes, keepdims=True),
    "ReduceL1": lambda x, axes: abs(x).sum(axes, keepdims=True),
    "ReduceL2": lambda x, axes: np.sqrt(np.square(x).sum(axes, keepdims=True)),
    "ReduceLogSum": lambda x, axes: np.log(x.sum(axes, keepdims=True)),
    "ReduceLogSumExp": _log_sum_exp,
}


@means(*_SUMS)
def _accumulated(op: OnnxOp, x: Array, given: Array | None) -> Any:
    axes = tuple(op.axes or ()) if given is None else tuple(given.ravel().tolist())
    axes = axes if axes or op.noop_with_empty_axes else tuple(range(x.ndim))
    wide = x.astype(accumulator(x.dtype), copy=False)
    result = np.asarray(_SUMS[type(op).__name__](wide, axes)).astype(x.dtype)
    return result if op.keepdims else result.squeeze(axes)


@generates_by_schema("ArgMax", "ArgMin")
def _arg_extreme(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    x = draw.operand(admitted(schema), min_rank=1, min_size=1)
    axis = draw.axis(x.ndim, negative=True)
    return {"axis": axis} | flags(draw, schema, "keepdims", "select_last_index")


@means("ArgMax", "ArgMin")
def _arg_extreme_past_nan(op: OnnxOp, x: Array) -> Any:
    """The standard is silent on NaN. The reference chooses it, and ONNX Runtime mostly does not."""
    if x.dtype not in FLOATS:
        return NotImplemented
    scores = np.fmax(x if type(op).__name__ == "ArgMax" else -x, -np.inf)
    scores = np.flip(scores, op.axis) if op.select_last_index else scores
    found = np.argmax(scores, op.axis, keepdims=bool(op.keepdims)).astype(np.int64)
    return x.shape[op.axis] - 1 - found if op.select_last_index else found


@generates_by_schema("CumSum", "CumProd")
def _scan(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    x = draw.operand(admitted(schema), min_rank=1)
    draw.parameter(draw.axis(x.ndim, negative=True), draw.choice(INDICES))
    return flags(draw, schema, "exclusive", "reverse")


@generates_by_schema("TopK")
def _top(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    x = draw.operand(admitted(schema), min_rank=1, min_size=1)
    axis = draw.axis(x.ndim, negative=True)
    draw.parameter([draw.integer(1, x.shape[axis])])
    return {"axis": axis, "largest": draw.choice([1, 1, 0]), "results": 2}
