"""Lowers ONNX's ops that take a norm, or divide by one, and Hardmax."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from canon import Never, Value, const, never, ops
from canon.dialects import onnx

from ...lowering.normalization import widened
from ..guard import lowers
from ..parts import require_folding


def _norm(x: Value, p: int, axes: Sequence[int]) -> Value:
    if p == 1:
        return ops.ReduceSum(ops.Abs(x), axes=axes)
    if p == 2:
        return ops.Sqrt(ops.ReduceSum(x * x, axes=axes))
    return ops.Pow(ops.ReduceSum(ops.Pow(ops.Abs(x), p), axes=axes), 1 / p)


def _reduces(x: Value, axes: Sequence[int]) -> bool:
    """Whether a reduction over `axes` stays one, so that the export finds it."""
    return any(x.shape[axis] != 1 for axis in axes)


@lowers(onnx.LpNormalization)
def lower_onnx_lp_normalization(op: onnx.OnnxOp, x: Value) -> Value | Never:
    """LpNormalization(x) = x over its norm, or 0 where that is 0."""
    if op.p not in (1, 2):
        return never("the standard has it only for p of 1 or 2")
    axes = [ops.positive_axis(op.axis, x.rank)]
    require_folding(x, unless=x.dtype in (np.float32, np.float64) and _reduces(x, axes))
    data = widened(x)
    norm = _norm(data, op.p, axes)
    return ops.cast(ops.Select(ops.Equal(norm, 0), 0, data / norm), x.dtype)


@lowers(onnx.GlobalLpPool)
def lower_onnx_global_lp_pool(op: onnx.OnnxOp, x: Value) -> Value | Never:
    """GlobalLpPool = the norm of each image."""
    if x.rank < 3 or op.p < 1:
        return never("it has no image, or its p gives no norm")
    axes = range(2, x.rank)
    require_folding(x, unless=x.dtype == np.float32 and _reduces(x, axes))
    return ops.cast(_norm(widened(x), op.p, axes), x.dtype)


@lowers(onnx.MeanVarianceNormalization)
def lower_onnx_mean_variance_norm(op: onnx.OnnxOp, x: Value) -> Value | Never:
    """MeanVarianceNormalization(x) = (x - mean) / (sqrt(variance) + epsilon)."""
    if op.version < 29:
        return never("before opset 29 runtimes differ on its variance and its epsilon")
    axes = sorted({ops.positive_axis(axis, x.rank) for axis in op.axes or range(x.rank)})
    selected = x.dtype in (np.float32, np.float64) and op.epsilon > 0
    require_folding(x, unless=selected and _reduces(x, axes))
    data = widened(x)
    centred = data - ops.ReduceMean(data, axes=axes)
    deviation = ops.Sqrt(ops.ReduceMean(centred * centred, axes=axes))
    return ops.cast(centred / (deviation + op.epsilon), x.dtype)


@lowers(onnx.Hardmax)
def lower_onnx_hardmax(op: onnx.OnnxOp, x: Value) -> Value | Never:
    """Hardmax(x) = 1 where the position along the axis is ArgMax(x), and 0 elsewhere."""
    axis = ops.positive_axis(op.axis, x.rank)
    if op.version < 13 and axis != x.rank - 1:
        return never("before opset 13 it takes several axes as one")
    if x.constant and np.isnan(x.array).any():
        return never("the standard does not say how NaN is ordered")
    shape = [x.static_size(k) if k == axis else 1 for k in range(x.rank)]
    positions = const(np.arange(shape[axis], dtype=np.int64).reshape(shape))
    return ops.cast(ops.Equal(ops.ArgMax(x, axis=axis), positions), x.dtype)
