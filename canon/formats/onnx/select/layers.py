"""Selects the instructions that take a layer whole: with its bias, transposes or pooling."""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....ir import Op, Value
from ....ir.dtype import FLOAT32, FLOAT64, FLOATS
from ....rewrite import exclusive, named, one_of, variables
from ..emit.scope import Scope, selects
from ..emit.windows import convolution
from ..program import Wire

x, w, c, d, layer, axes = variables("x w c d layer axes")


def _per_channel(s: Scope, c: Value, like: Value) -> Wire | None:
    """`c` as a vector, if it varies along axis 1 of `like` alone and that takes no instruction."""
    if not (c.ranked and like.ranked and c.rank <= like.rank and like.rank > 1):
        return None
    channels, shape = like.shape[1], (1,) * (like.rank - c.rank) + c.shape
    if not isinstance(channels, int) or any(n != 1 for n in (shape[0], *shape[2:])):
        return None
    if shape[1] not in (1, channels):
        return None
    if not c.constant:  # It is fed, or dequantised.
        source = c.operands[0] if isinstance(c.op, ops.Reshape) else c
        return s.wire(source) if source.facts.shape == (channels,) else None
    return s.constant(np.broadcast_to(c.array.reshape(-1), channels), source=c.node)


@selects(named(layer, exclusive(one_of(ops.Conv, ops.ConvTranspose)(x, w))) + c)
def biased_convolution(s: Scope, layer: Value, x: Value, w: Value, c: Value) -> Wire | None:
    bias = _per_channel(s, c, layer)
    return bias and convolution(s, layer.op, x, w, bias)


@selects(exclusive(x * c) + d)
def batch_norm(s: Scope, x: Value, c: Value, d: Value) -> Wire | None:
    if x.dtype != FLOAT32 or not x.ranked:
        return None
    if not s.had("BatchNormalization") and (x.rank < 4 or c.splat is not None):
        return None
    if not (c.constant and d.constant):
        return None
    scale, bias = _per_channel(s, c, x), _per_channel(s, d, x)
    if scale is None or bias is None or not s.filled(x, [1]):
        return None
    mean, variance = (np.full(x.static_size(1), n, FLOAT32) for n in (0, 1))
    return s.BatchNormalization(x, scale, bias, mean, variance, epsilon=0.0)


@selects(named(layer, exclusive(x @ w)) + c)
def biased_gemm(s: Scope, layer: Value, x: Value, w: Value, c: Value) -> Wire | None:
    if x.dtype not in FLOATS or not (layer.ranked and c.ranked) or not c.rank <= layer.rank == 2:
        return None
    if not all(n == 1 or n == m for n, m in zip(c.shape[::-1], layer.shape[::-1], strict=False)):
        return None
    return _gemm(s, x, w, _per_channel(s, c, layer) or c)


@selects(x @ w)
def transposed_gemm(s: Scope, root: Value, x: Value, w: Value) -> Wire | None:
    matrices = x.dtype in FLOATS and root.ranked and root.rank == 2
    return _gemm(s, x, w) if matrices and (_transposed(x) or _transposed(w)) else None


def _transposed(matrix: Value) -> bool:
    return matrix.op is ops.Transpose(perm=(1, 0))


def _gemm(s: Scope, a: Value, b: Value, *bias: Any) -> Wire:
    flags = {f"trans{letter}": 1 for letter, v in zip("AB", (a, b), strict=True) if _transposed(v)}
    return s.Gemm(*[v.operands[0] if _transposed(v) else v for v in (a, b)], *bias, **flags)


_MEAN_SQUARE = exclusive(ops.ReduceMean(exclusive(x * x), axes=axes))
_NORMALIZED = x / exclusive(ops.Sqrt(exclusive(_MEAN_SQUARE + d)))


@selects(exclusive(_NORMALIZED) * c, _NORMALIZED)
def rms_norm(s: Scope, x: Value, axes: tuple[int, ...], d: Value, c: Value | None) -> Wire | None:
    first = axes[0] if s.had("RMSNormalization") else x.rank - 1
    if not s.has("RMSNormalization") or x.dtype != FLOAT32 or axes != tuple(range(first, x.rank)):
        return None
    sizes: Any = x.shape[first:]
    if not all(isinstance(n, int) and n for n in sizes) or d.facts.shape != () or not d.constant:
        return None
    if c is not None and not (c.constant and c.shape == (1,) * first + sizes):
        return None
    scale = np.ones(sizes, FLOAT32) if c is None else c.array.reshape(sizes)
    axis, epsilon = first - x.rank, float(d.splat)
    return s.RMSNormalization(x, scale, axis=axis, epsilon=epsilon) if epsilon >= 0 else None


@selects(ops.ReduceMean(x))
def global_average_pool(s: Scope, op: ops.ReduceMean, x: Value) -> Wire | None:
    return s.GlobalAveragePool(x) if is_global_pool(s, op, x) else None


def is_global_pool(s: Scope, op: Op, x: Value) -> bool:
    """Whether `op` is the mean of each whole image of `x`."""
    if s.had("ReduceMean") and not s.had("GlobalAveragePool"):
        return False
    images = isinstance(op, ops.ReduceMean) and x.rank > 3 and op.axes == tuple(range(2, x.rank))
    return (
        images
        and x.dtype != FLOAT64
        and (s.had("GlobalAveragePool") or s.filled(x, range(1, x.rank)))
    )
