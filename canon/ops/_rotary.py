"""Rotary position embedding."""

from __future__ import annotations

import numpy as np

from ..errors import require
from ..ir import Array, Draw, Facts, Op, Value
from ..ir.dtype import FLOATS, INT64
from ._build import broadcast, size, sizes, slice_axis
from ._checks import broadcast_shapes, one_dtype
from ._indexing import Gather
from ._layer import Layer
from ._shapes import Concat


class RotaryEmbedding(Layer):
    """Turns each pair (a, b) of the first `width` features into (a cos - b sin, b cos + a sin).

    The features are the last axis of x. A pair is feature i and i + width / 2, or if `interleaved`
    two neighbours. `cos` and `sin` have the rank of x and broadcast to it, but for their last axis,
    which has an entry for each pair or for each feature that is turned.
    """

    width: int
    interleaved: bool = False

    def infer(self, x: Facts, cos: Facts, sin: Facts) -> Facts:
        require(x.rank == cos.rank == sin.rank > 0, "the ranks differ")
        require(self.width > 0 and self.width % 2 == 0, "the width must be even and positive")
        features = x.dims[-1]
        require(not isinstance(features, int) or features >= self.width, "x has too few features")
        for entries in (cos.dims[-1], sin.dims[-1]):
            fits = not isinstance(entries, int) or entries in (self.width // 2, self.width)
            require(fits, "a table has an entry for each pair, or for each feature")
        rows = broadcast_shapes(*(each.dims[:-1] for each in (x, cos, sin))) or []
        return Facts(one_dtype([x, cos, sin], FLOATS), [*rows, features])

    def evaluate(self, x: Array, cos: Array, sin: Array) -> Array:
        shape = self.infer(*(Facts(each.dtype, each.shape) for each in (x, cos, sin))).dims
        half = self.width // 2
        first, second = slice(0, half), slice(half, self.width)
        if self.interleaved:
            first, second = slice(0, self.width, 2), slice(1, self.width, 2)

        def entries(table: Array, part: slice) -> Array:
            return table if table.shape[-1] == half else table[..., part]

        a, b, y = x[..., first], x[..., second], np.broadcast_to(x, shape).copy()
        y[..., first] = a * entries(cos, first) - b * entries(sin, first)
        y[..., second] = b * entries(cos, second) + a * entries(sin, second)
        return y

    def decompose(self, x: Value, cos: Value, sin: Value) -> Value:
        last, half = x.rank - 1, self.width // 2
        features = np.arange(self.width, dtype=INT64)

        def by_feature(table: Value) -> Value:
            if table.shape[last] == self.width:
                return table
            if table.shape[last] == half and not self.interleaved:
                return Concat(table, table, axis=last)
            pairs = features // 2 if self.interleaved else features % half
            whole = size(table, last) // self.width  # 1 or 0, whether or not the size is static.
            return Gather(table, whole * (features - pairs) + pairs, axis=last)

        if self.interleaved:
            signs = np.resize(np.array([-1, 1], x.dtype), self.width)
            partner, sin = Gather(x, features ^ 1, axis=last), by_feature(sin) * signs
        else:
            a, b = slice_axis(x, last, 0, half), slice_axis(x, last, half, self.width)
            partner, sin = Concat(-b, a, axis=last), by_feature(sin)
        y = slice_axis(x, last, 0, self.width) * by_feature(cos) + partner * sin
        if x.shape[last] == self.width:
            return y
        rest = slice_axis(x, last, self.width, size(x, last))
        if rest.shape[:last] != y.shape[:last]:
            rest = broadcast(rest, [*sizes(y)[:last], size(rest, last)])
        return Concat(y, rest, axis=last)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        width = 2 * draw.integer(1, 3)
        rows = [None] * draw.choice([3, 3, 1, 2])
        x = draw.operand(FLOATS, [*rows, width + draw.choice([0, 0, 2])], min_size=1)
        shape = [*(draw.choice([n, 1]) for n in x.shape[:-1]), draw.choice([width // 2, width])]
        for _ in range(2):
            draw.operand(x.dtype, shape)
        return cls(width=width, interleaved=draw.boolean())
