"""Lowers TensorFlow's random ops. The distribution is kept; a seed's very samples are not."""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import Value, one_of, ops, rule, variables
from canon.dialects import tensorflow as tf

shape = variables("shape")


@rule(one_of(tf.RandomUniform, tf.RandomStandardNormal)(shape))
def lower_random(op: Any, shape: Value) -> Value:
    """RandomUniform and RandomStandardNormal = Random."""
    distribution = "uniform" if isinstance(op, tf.RandomUniform) else "normal"
    return ops.Random(ops.cast(shape, np.int64), distribution=distribution, dtype=op.dtype)
