"""TensorFlow's elementwise ops."""

from __future__ import annotations

import numpy as np

from ...ir import Array, Draw, Op
from ...ir.dtype import FLOATS, INDICES
from ._base import TensorFlowOp


class SquaredDifference(TensorFlowOp):
    """(x - y)², with broadcasting."""

    def evaluate(self, x: Array, y: Array) -> Array:
        return np.asarray(np.square(np.subtract(x, y)))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(FLOATS + INDICES)
        draw.operand(x.dtype, broadcasts=x.shape)
        return cls()
