"""What the lowerings of softmax and the normalizations share."""

from __future__ import annotations

import numpy as np

from canon import FLOATS, Value, ops


def widened(x: Value) -> Value:
    """A float in float32 at least: squares and sums overflow float16."""
    return ops.cast(x, np.float32) if x.dtype in FLOATS and x.dtype.itemsize == 2 else x


def log_softmax(x: Value, axis: int = -1) -> Value:
    """s - log(sum(exp(s))) along `axis`, where s = x - max(x)."""
    axes = [ops.positive_axis(axis, x.rank)]
    shifted = x - ops.ReduceMax(x, axes=axes)
    return shifted - ops.Log(ops.ReduceSum(ops.Exp(shifted), axes=axes))
