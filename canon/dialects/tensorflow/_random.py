"""TensorFlow's random ops. Their seeds are not kept: no other runtime gives the same samples."""

from __future__ import annotations

import numpy as np

from ...ir import Array, Draw, DType, Op
from ...ir.dtype import FLOATS, INDICES
from ...ir.interpret import random_generator
from ._base import TensorFlowOp


class _Random(TensorFlowOp):
    dtype: DType
    pure = False

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.parameter(draw.shape(), draw.choice(INDICES))
        return cls(dtype=draw.choice(FLOATS))


class RandomUniform(_Random):
    """Samples that are uniform on [0, 1)."""

    def evaluate(self, shape: Array) -> Array:
        samples = random_generator().random(shape.tolist())
        # Cut to the dtype's precision first, so that rounding cannot reach 1.
        return np.asarray(samples - samples % float(np.finfo(self.dtype).eps), self.dtype)


class RandomStandardNormal(_Random):
    """Normal samples, with mean 0 and deviation 1."""

    def evaluate(self, shape: Array) -> Array:
        return np.asarray(random_generator().standard_normal(shape.tolist()), self.dtype)
