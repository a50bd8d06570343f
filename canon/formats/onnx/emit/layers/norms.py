"""Emitters of RMSNorm and GroupNorm. ONNX's instructions take their statistics in float32."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..... import ops
from .....ir import Absent, Value
from .....ir.dtype import FLOAT16, FLOAT32
from ...program import Wire
from ..scope import Scope, emits
from .parts import in_parts


@emits(ops.RMSNorm)
def rms_norm(s: Scope, op: ops.RMSNorm, x: Value, scale: Value) -> Wire | list[Wire]:
    sizes: Any = x.shape[op.axis :]
    static = all(isinstance(size, int) and size for size in sizes)
    unscaled = isinstance(scale.op, Absent)
    fits = (static and x.dtype in (FLOAT32, FLOAT16)) or (
        s.had("RMSNormalization") and not unscaled
    )
    if not (s.has("RMSNormalization") and fits):
        return in_parts(s)
    gain = np.ones(sizes, x.dtype) if unscaled else scale
    return s.RMSNormalization(x, gain, axis=op.axis - x.rank, epsilon=op.epsilon)


@emits(ops.GroupNorm)
def group_norm(
    s: Scope, op: ops.GroupNorm, x: Value, scale: Value, bias: Value
) -> Wire | list[Wire]:
    fits = x.dtype in (FLOAT32, FLOAT16)
    if s.has("GroupNormalization") and (fits or s.had("GroupNormalization")):
        return s.GroupNormalization(x, scale, bias, num_groups=op.groups, epsilon=op.epsilon)
    if not fits:
        return in_parts(s)
    # Each group as one channel: the form that runtimes know from before opset 21.
    ones, zeros = (np.full(op.groups, number, x.dtype) for number in (1, 0))
    y = s.InstanceNormalization(s.Reshape(x, [0, op.groups, -1]), ones, zeros, epsilon=op.epsilon)
    y = s.Reshape(y, x.facts.dims if x.facts.static else s.Shape(x))
    if x.dtype == FLOAT32 and scale.constant and bias.constant and scale.splat != 1:
        mean, variance = (np.full(scale.static_size(0), number, FLOAT32) for number in (0, 1))
        return s.BatchNormalization(y, scale, bias, mean, variance, epsilon=0.0)
    shape = [-1, *[1] * (x.rank - 2)]
    for kind, c, neutral in (("Mul", scale, 1), ("Add", bias, 0)):
        if c.splat != neutral:
            y = s.emit(kind, y, c.array.reshape(shape) if c.constant else s.Reshape(c, shape))
    return y
