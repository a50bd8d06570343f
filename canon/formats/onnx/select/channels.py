"""Selects InstanceNormalization: a LayerNorm of each channel, with a scale and a bias for each."""

from __future__ import annotations

import numpy as np

from .... import ops
from ....ir import Array, Value
from ....ir.dtype import FLOAT32
from ....rewrite import exclusive, named, variables
from ..emit.scope import Scope, selects
from ..program import Wire

x, norm, ones, zeros, scale, bias = variables("x norm ones zeros scale bias")
_NORM = named(norm, ops.LayerNorm(x, ones, zeros, axis=2))


@selects(exclusive(exclusive(_NORM) * scale) + bias, _NORM)
def instance_norm(
    s: Scope,
    norm: Value,
    x: Value,
    ones: Value,
    zeros: Value,
    scale: Value | None,
    bias: Value | None,
) -> Wire | None:
    """The scale and the bias may be computed, as in the adaptive norms of generative models."""
    if x.dtype != FLOAT32 or x.rank < 3 or not (_is_fill(ones, 1) and _is_fill(zeros, 0)):
        return None
    channels, epsilon = x.shape[1], norm.op.attributes["epsilon"]
    if not isinstance(channels, int) or not channels:
        return None
    if scale is None or bias is None:
        if ones.facts.static:  # A LayerNormalization then needs no fills of a dynamic shape.
            return None
        fills = (np.full(channels, n, FLOAT32) for n in (1, 0))
        return s.InstanceNormalization(x, *fills, epsilon=epsilon)
    if not scale.facts.shape == bias.facts.shape == (1, channels, *[1] * (x.rank - 2)):
        return None
    return s.InstanceNormalization(x, _vector(scale), _vector(bias), epsilon=epsilon)


def _is_fill(value: Value, number: int) -> bool:
    source = value.operands[0] if isinstance(value.op, ops.Broadcast) else value
    return bool(source.splat == number)


def _vector(value: Value) -> Value | Array:
    if value.constant:
        return value.array.reshape(-1)
    source = value.operands[0] if isinstance(value.op, ops.Reshape) else value
    return ops.reshape(source, [value.static_size(1)])
