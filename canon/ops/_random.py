"""Random numbers. They are never folded or merged."""

from __future__ import annotations

from typing import Literal

import numpy as np

from ..errors import require
from ..ir import Array, CanonicalOp, Draw, DType, Facts, Op
from ..ir.dtype import FLOATS
from ..ir.interpret import random_generator
from ._checks import sizes_in


class Random(CanonicalOp):
    """Fresh samples: uniform on [0, 1), or normal with mean 0 and deviation 1."""

    distribution: Literal["uniform", "normal"]
    dtype: DType
    pure = False
    _draws = True

    def infer(self, shape: Facts) -> Facts:
        require(self.dtype in FLOATS, "it gives floats only")
        return Facts(self.dtype, sizes_in(shape))

    def evaluate(self, shape: Array) -> Array:
        generator, sizes = random_generator(), shape.tolist()
        if self.distribution == "normal":
            return np.asarray(generator.standard_normal(sizes), self.dtype)
        # On the grid of the dtype's mantissa, so that rounding cannot reach 1.
        steps = 2.0 ** np.finfo(self.dtype).nmant
        return np.asarray(np.floor(generator.random(sizes) * steps) / steps, self.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.parameter(draw.shape())
        return cls(distribution=draw.choice(["uniform", "normal"]), dtype=draw.choice(FLOATS))
