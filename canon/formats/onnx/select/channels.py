"""Selects InstanceNormalization and GroupNormalization: a LayerNorm of each channel or group."""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....ir import Array, Value
from ....ir.dtype import FLOAT32
from ....rewrite import exclusive, named, variables
from ..emit.scope import Scope, selects
from ..program import Wire

x, rows, norm, ones, zeros, scale, bias, a, b = variables("x rows norm ones zeros scale bias a b")
_NORM = named(norm, ops.LayerNorm(x, ones, zeros, axis=2))
_ROWS = named(rows, exclusive(ops.Reshape(x, a)))
_GROUPS = ops.Reshape(exclusive(named(norm, ops.LayerNorm(_ROWS, ones, zeros, axis=2))), b)


def _affine(inner: Any) -> list[Any]:
    """Patterns for `inner` with a scale, a bias, both or neither: either may have been folded."""
    scaled = exclusive(inner) * scale
    return [exclusive(scaled) + bias, scaled, exclusive(inner) + bias, inner]


@selects(*_affine(_NORM))
def instance_norm(
    s: Scope, root: Value, norm: Value, x: Value, scale: Value | None, bias: Value | None
) -> Wire | None:
    """The scale and the bias may be computed, as in the adaptive norms of generative models."""
    wanted = s.had("InstanceNormalization", "GroupNormalization")
    # Where its sizes are static, a LayerNormalization needs no fills of a dynamic shape.
    bare = root is norm and not norm.operands[1].facts.static
    if not (wanted or bare or (scale is not None and bias is not None)):
        return None
    vectors = _per_channel(norm, x, scale, bias) if x.rank > 2 else None
    if vectors is None:
        return None
    return s.InstanceNormalization(x, *vectors, epsilon=norm.op.attributes["epsilon"])


@selects(*_affine(_GROUPS))
def group_norm(
    s: Scope,
    root: Value,
    norm: Value,
    rows: Value,
    x: Value,
    scale: Value | None,
    bias: Value | None,
) -> Wire | None:
    if not (s.had("GroupNormalization") and s.has("GroupNormalization")):
        return None
    if not x.ranked or x.rank < 2 or root.facts.shape != x.shape or rows.shape[0] != x.shape[0]:
        return None
    if norm.users[0].results[0].facts.shape != x.shape:
        return None
    groups, channels = rows.shape[1], x.shape[1]
    if not (isinstance(groups, int) and isinstance(channels, int) and groups) or channels % groups:
        return None
    if (vectors := _per_channel(norm, x, scale, bias)) is None:
        return None
    epsilon = norm.op.attributes["epsilon"]
    return s.GroupNormalization(x, *vectors, num_groups=groups, epsilon=epsilon)


def _per_channel(
    norm: Value, x: Value, scale: Value | None, bias: Value | None
) -> list[Value | Array] | None:
    """The vectors that stand for the fills of `norm`, and for the `scale` and `bias` after it."""
    channels, fills = x.shape[1], [_fill(value) for value in norm.operands[1:]]
    if x.dtype != FLOAT32 or not isinstance(channels, int) or not channels or None in fills:
        return None
    if (scale is not None and fills != [1, 0]) or (bias is not None and fills[1] != 0):
        return None
    shape = (1, channels, *[1] * (x.rank - 2))
    if any(value is not None and value.facts.shape != shape for value in (scale, bias)):
        return None
    return [
        np.full(channels, fill, FLOAT32) if value is None else _vector(value)
        for fill, value in zip(fills, (scale, bias), strict=True)
    ]


def _fill(value: Value) -> Any:
    return (value.operands[0] if isinstance(value.op, ops.Broadcast) else value).splat


def _vector(value: Value) -> Value | Array:
    if value.constant:
        return value.array.reshape(-1)
    source = value.operands[0] if isinstance(value.op, ops.Reshape) else value
    return ops.reshape(source, [value.static_size(1)])
