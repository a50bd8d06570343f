"""TensorFlow's static lookup tables. The reader puts a table's contents in place of its handle."""

from __future__ import annotations

import numpy as np

from ....ir import Array, Draw, Op
from ....ir.dtype import DTYPES, INDICES

__all__ = ["Find"]


class Find(Op):
    """For each element of x, the value of the key that equals it, or else `default`."""

    dialect = "table"

    def evaluate(self, keys: Array, values: Array, x: Array, default: Array) -> Array:
        table = dict(zip(keys.tolist(), values, strict=True))
        found = [table.get(key, default) for key in x.ravel().tolist()]
        return np.array(found, values.dtype).reshape(x.shape)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        numbers = dict.fromkeys(draw.integer(-3, 6) for _ in range(draw.size(0, 9)))
        keys = draw.parameter(list(numbers), draw.choice(INDICES))
        values = draw.operand(DTYPES, keys.shape)
        draw.operand(keys.dtype, within=(-4, 7))
        draw.operand(values.dtype, ())
        return cls()
