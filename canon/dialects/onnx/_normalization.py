"""Generators of ONNX's softmax and normalizations, and meanings where the reference's won't do."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx.defs import OpSchema

from ...ir import Array, Draw
from ...ir.dtype import FLOATS, accumulator
from ._base import OnnxOp, generates, means
from ._operands import generates_by_schema, real


def _epsilon(draw: Draw) -> dict[str, Any]:
    return {"epsilon": real(draw, 2**-10, 0.25, 1e-5)}


def _widened(x: Array) -> Array:
    return x.astype(accumulator(x.dtype), copy=False)


@generates("Softmax", "LogSoftmax")
def _softmax(draw: Draw, version: int) -> dict[str, Any]:
    return {"axis": draw.axis(draw.operand(FLOATS, min_rank=1).ndim, negative=True)}


@means("Softmax", "LogSoftmax")
def _softmax_of_its_version(op: OnnxOp, x: Array) -> Any:
    """The reference gives old versions the new meaning, and takes the log of what underflows."""
    axes = op.axis if op.version >= 13 else tuple(range(x.ndim)[op.axis :])
    shifted = _widened(x) - _widened(x).max(axes, keepdims=True, initial=-np.inf)
    powers = np.exp(shifted)
    total = powers.sum(axes, keepdims=True)
    result = powers / total if type(op).__name__ == "Softmax" else shifted - np.log(total)
    return result.astype(x.dtype)


@generates("BatchNormalization")
def _batch_norm(draw: Draw, version: int) -> dict[str, Any]:
    x = draw.operand(FLOATS, min_rank=2, min_size=1)
    for _ in range(3):
        draw.operand(x.dtype, x.shape[1:2])
    draw.operand(x.dtype, x.shape[1:2], within=(0, 16))
    return _epsilon(draw)


@means("BatchNormalization")
def _batch_norm_for_inference(op: OnnxOp, x: Array, *vectors: Array) -> Any:
    """At version 9 the reference mixes in the statistics of the batch, as if it were training."""
    if op.training_mode or op.results > 1:
        return NotImplemented
    scale, bias, mean, variance = (_widened(v).reshape(-1, *[1] * (x.ndim - 2)) for v in vectors)
    return ((x - mean) * (scale / np.sqrt(variance + op.epsilon)) + bias).astype(x.dtype)


@means("GroupNormalization")
def _group_normalized(op: OnnxOp, x: Array, scale: Array, bias: Array) -> Any:
    """The reference takes the variance as mean(x²) - mean(x)², which can come out negative."""
    if op.version < 21 or x.dtype == np.float64 or not x.size:
        return NotImplemented
    rows = x.reshape(len(x), op.num_groups, -1).astype(np.float64)
    rows = (rows - rows.mean(2, keepdims=True)) / np.sqrt(rows.var(2, keepdims=True) + op.epsilon)
    scale, bias = (v.reshape(-1, *[1] * (x.ndim - 2)) for v in (scale, bias))
    return (rows.reshape(x.shape) * scale + bias).astype(x.dtype)


@generates("GroupNormalization")
def _group_norm(draw: Draw, version: int) -> dict[str, Any]:
    groups, members = draw.choice([2, 3, 2, 1]), draw.choice([2, 3, 2, 1])
    image = [None] * draw.integer(1, 2)
    x = draw.operand(FLOATS, [None, groups * members, *image], min_size=1)
    for _ in range(2):
        draw.operand(x.dtype, [groups * members if version >= 21 else groups])
    return {"num_groups": groups} | _epsilon(draw)


@generates("InstanceNormalization")
def _instance_norm(draw: Draw, version: int) -> dict[str, Any]:
    x = draw.operand(FLOATS, min_rank=3, min_size=1)
    for _ in range(2):
        draw.operand(x.dtype, x.shape[1:2])
    return _epsilon(draw)


@generates_by_schema("LayerNormalization", "RMSNormalization")
def _layer_norm(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    x = draw.operand(FLOATS, min_rank=1, min_size=1)
    axis = draw.choice([-1, draw.axis(x.ndim, negative=True)])
    shape = x.shape[axis:] if draw.integer(0, 3) < 3 else x.shape[-1:]
    draw.operand(x.dtype, shape)
    attributes = {"axis": axis} | _epsilon(draw)
    if schema.name == "LayerNormalization":
        if draw.present():
            draw.operand(x.dtype, shape)
        attributes["results"] = draw.choice([1, 1, 1, 3])
    return attributes


@means("LayerNormalization")
def _layer_norm_in_float32(op: OnnxOp, x: Array, scale: Array, bias: Array | None) -> Any:
    """The reference ignores `stash_type`: it takes and gives the statistics in the dtype of x."""
    if op.stash_type != 1:
        return NotImplemented
    axes = tuple(range(x.ndim)[op.axis :])
    mean = _widened(x).mean(axes, keepdims=True)
    deviation = np.sqrt(np.square(x - mean).mean(axes, keepdims=True) + op.epsilon)
    y = (x - mean) / deviation * scale + (0 if bias is None else bias)
    results = [y.astype(x.dtype), mean.astype(np.float32), (1 / deviation).astype(np.float32)]
    return [None if k in op.omitted else results[k] for k in range(op.results)]


@means("RMSNormalization")
def _rms_norm_in_float32(op: OnnxOp, x: Array, scale: Array) -> Any:
    """As for LayerNormalization, the statistics are taken in float32 at least."""
    if op.stash_type != 1:
        return NotImplemented
    square = np.square(_widened(x)).mean(tuple(range(x.ndim)[op.axis :]), keepdims=True)
    return (x / np.sqrt(square + op.epsilon)).astype(x.dtype).astype(scale.dtype) * scale


@generates("Hardmax")
def _hardmax(draw: Draw, version: int) -> dict[str, Any]:
    x = draw.operand(FLOATS, min_rank=1, min_size=1, within=(-np.inf, np.inf))
    return {"axis": draw.axis(x.ndim, negative=True)}


@means("Hardmax")
def _hardmax_of_its_version(op: OnnxOp, x: Array) -> Any:
    """The reference gives old versions the new meaning. NaN counts as -inf, as for ArgMax."""
    if not x.size:
        return x
    axis = op.axis % x.ndim
    rows = x if op.version >= 13 else x.reshape(*x.shape[:axis], -1)
    first = np.where(np.isnan(rows), -np.inf, rows).argmax(axis, keepdims=True)
    result = np.zeros(rows.shape, x.dtype)
    np.put_along_axis(result, first, 1, axis)
    return result.reshape(x.shape)


@generates("LpNormalization")
def _lp_normalization(draw: Draw, version: int) -> dict[str, Any]:
    x = draw.operand(FLOATS, min_rank=1, min_size=1)
    return {"axis": draw.axis(x.ndim, negative=True), "p": draw.choice([2, 1])}


@generates("GlobalLpPool")
def _global_lp_pool(draw: Draw, version: int) -> dict[str, Any]:
    draw.operand(FLOATS, min_rank=3, min_size=1)
    return {"p": draw.choice([2, 1, 3, 4])}


@means("LpNormalization", "GlobalLpPool")
def _by_plain_powers(op: OnnxOp, x: Array) -> Any:
    """The powers may overflow or vanish, as in ONNX Runtime. The reference scales them first."""
    pools = type(op).__name__ == "GlobalLpPool"
    axes = tuple(range(2, x.ndim)) if pools else op.axis
    norm = (abs(_widened(x)) ** op.p).sum(axes, keepdims=True) ** (1 / op.p)
    return (norm if pools else np.where(norm == 0, 0, x / norm)).astype(x.dtype)


@generates("MeanVarianceNormalization")
def _mean_variance_norm(draw: Draw, version: int) -> dict[str, Any]:
    if version < 29:  # ONNX Runtime agrees with the standard only on varied images.
        draw.parameter(np.arange(24).reshape(2, 3, 2, 2) % 7, np.dtype(np.float32))
        return {}
    x = draw.operand(FLOATS, min_rank=1, min_size=1)
    return {"axes": sorted(draw.permutation(x.ndim)[: draw.integer(1, x.ndim)])} | _epsilon(draw)
