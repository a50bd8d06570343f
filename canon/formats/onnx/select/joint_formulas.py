"""Selects again instructions with several results or operands, if the ONNX file had them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .... import ops
from ....ir import Op, Value
from ....ir.dtype import FLOAT32, FLOAT64, FLOATS
from ....rewrite import exclusive, named, one_of, variables
from ..emit.elementwise import lean
from ..emit.scope import Scope, selects
from ..program import Wire

x, y, w, c, axes, epsilon, total, share, layer, target = variables(
    "x y w c axes epsilon total share layer target"
)
_LONGEST_MEAN = 16
_PRODUCTS = (ops.Conv, ops.ConvTranspose, ops.MatMul, ops.Mul)


def _norm_beside(s: Scope, x: Value, axes: tuple[int, ...]) -> Value | None:
    """A LayerNorm of `x` over `axes`, which can be written as soon as `x` is."""
    if not (s.had("LayerNormalization") and s.has("LayerNormalization")) or x.dtype != FLOAT32:
        return None
    for user in x.users:
        if isinstance(user.op, ops.LayerNorm) and user.operands[0] is x:
            weights = all(v.constant for v in user.operands[1:])
            if weights and axes == tuple(range(user.op.axis, x.rank)) and s.filled(x, axes):
                return user.results[0]
    return None


def _with_statistics(s: Scope, norm: Value) -> Sequence[Wire]:
    """The result, the mean and the inverse deviation. The builder writes the instruction once."""
    x, scale, bias = norm.operands
    operands = [x, scale] if bias.splat == 0 else [x, scale, bias]
    axis, epsilon = norm.op.attributes["axis"] - x.rank, norm.op.attributes["epsilon"]
    return s.emit_many("LayerNormalization", operands, [None] * 3, axis=axis, epsilon=epsilon)


@selects(ops.LayerNorm(x, w, c))
def norm_with_statistics(s: Scope, root: Value, op: ops.LayerNorm, x: Value) -> Wire | None:
    axes = tuple(range(op.axis, x.rank))
    wanted = any(user.op is ops.ReduceMean(axes=axes) for user in x.users)
    return _with_statistics(s, root)[0] if wanted and _norm_beside(s, x, axes) is root else None


_MEAN = ops.ReduceMean(x, axes=axes)
_CENTRED = x - _MEAN


@selects(_MEAN)
def mean_of_norm(s: Scope, x: Value, axes: tuple[int, ...]) -> Wire | None:
    norm = _norm_beside(s, x, axes)
    return None if norm is None else _with_statistics(s, norm)[1]


_DEVIATION = ops.Sqrt(ops.ReduceMean(_CENTRED * _CENTRED, axes=axes) + epsilon)


@selects(1 / _DEVIATION, _DEVIATION)
def deviation_of_norm(
    s: Scope, op: Op, x: Value, axes: tuple[int, ...], epsilon: Value
) -> Wire | None:
    norm = _norm_beside(s, x, axes)
    if norm is None or epsilon.facts.shape != () or not epsilon.constant:
        return None
    if epsilon.splat != np.float32(norm.op.attributes["epsilon"]):
        return None
    inverse = _with_statistics(s, norm)[2]
    return s.Reciprocal(inverse) if isinstance(op, ops.Sqrt) else inverse


def _is_bias(x: Value) -> bool:
    """Whether `x` adds a constant to a product, which this export or the runtime fuses."""
    constant = isinstance(x.op, ops.Add) and any(v.constant for v in x.operands)
    return constant and any(isinstance(v.op, _PRODUCTS) for v in x.operands)


def _chain(root: Value) -> list[Value]:
    """The operands of a chain of the op of `root`, in the order in which they are combined."""
    later: list[Value] = []
    while True:
        links = [v for v in root.operands if v.op is root.op and v.used_once and not _is_bias(v)]
        if not links:
            return [*root.operands, *reversed(later)]
        later.append(root.operands[root.operands[0] is links[0]])
        root = links[0]


@selects(one_of(ops.Add, ops.Max, ops.Min)(x, y))
def variadic(s: Scope, root: Value, op: Op) -> Wire | None:
    kind = "Sum" if isinstance(op, ops.Add) else op.name
    if not s.had(kind) or root.dtype not in (FLOAT32, FLOAT64):
        return None
    operands = _chain(root)
    return s.emit(kind, *lean(s, operands)) if len(operands) > 2 else None


_TOTAL = named(total, exclusive(x + y))


@selects(_TOTAL / c, _TOTAL * c, *[named(share, exclusive(v)) + w for v in (total / c, total * c)])
def mean_of_operands(
    s: Scope, root: Value, total: Value, c: Value, share: Value | None, w: Value | None
) -> Wire | None:
    """Constant operands have become one term, `w`. The others are written as -0."""
    if not s.had("Mean") or total.dtype != FLOAT32 or c.facts.shape != () or not c.constant:
        return None
    if w is not None and not w.constant:
        return None
    divides = isinstance((root if share is None else share).op, ops.Div)
    operands: list[Any] = _chain(total) if isinstance(total.op, ops.Add) else [total]
    padded = w is not None or any(v.constant for v in operands)
    least = len(operands) + (w is not None)
    for count in range(least, max(least, _LONGEST_MEAN * padded) + 1):
        if c.splat == np.float32(count if divides else 1 / count):
            if w is not None and not (abs(w.array) < np.finfo(FLOAT32).max / count).all():
                return None
            constants = [] if w is None else [w.array * np.float32(count)]
            return s.Mean(*lean(s, operands), *constants, *[-0.0] * (count - least))
    return None


_PRODUCT = named(layer, exclusive(x @ w))


@selects(
    _PRODUCT + c,
    exclusive(ops.Reshape(_PRODUCT, target)) + c,
    ops.Reshape(exclusive(_PRODUCT + c), target),
    ops.Reshape(_PRODUCT, target),
)
def gemm_of_rows(
    s: Scope, root: Value, layer: Value, x: Value, w: Value, c: Value | None
) -> Wire | None:
    """A vector, or a batch of matrices, times one matrix."""
    if not (s.had("Gemm") and s.has("Gemm.ranks")) or x.dtype not in FLOATS:
        return None
    if not all(v.ranked for v in (root, x, w)) or any(n != 1 for n in w.shape[:-2]):
        return None
    if c is not None and not (c.ranked and _broadcasts(c, layer) and _broadcasts(c, root)):
        return None
    if root.shape != layer.shape:
        if not isinstance(x.op, ops.Reshape) or x.rank != 2 or root.rank != 1 or x.shape[0] != 1:
            return None
        if (source := x.operands[0]).facts.shape != x.shape[1:]:
            return None
        x = source
    elif x.rank != root.rank or x.rank == 2 or not isinstance(root.op, ops.Add):
        return None
    if c is None:
        return s.Gemm(x, _with_rank(w, 2))
    ones = next((k for k, n in enumerate(c.shape) if n != 1), c.rank)
    return s.Gemm(x, _with_rank(w, 2), _with_rank(c, c.rank - ones))


def _broadcasts(c: Value, like: Value) -> bool:
    """Whether `c` adds no element to `like`."""
    sizes = (*like.shape[::-1], *[1] * c.rank)
    return all(n in (1, m) for n, m in zip(c.shape[::-1], sizes, strict=False))


def _with_rank(x: Value, rank: int) -> Any:
    """`x` without leading axes of size 1, down to `rank`."""
    if x.constant:
        return x.array.reshape(x.array.shape[x.rank - rank :])
    source = x.operands[0] if isinstance(x.op, ops.Reshape) else x
    if source.facts.shape == x.shape[x.rank - rank :]:
        return source
    return ops.squeeze(x, range(x.rank - rank))
